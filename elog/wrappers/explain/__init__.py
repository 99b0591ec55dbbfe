"""Why a value was extracted, and why one was not. Ordinary runs record nothing: all is rebuilt from a traced one."""

from elog.wrappers.explain.explanation import Explanation
from elog.wrappers.explain.questions import why, why_fact, why_not, why_not_path
from elog.wrappers.explain.reports import overview, plan, reasons

__all__ = ["Explanation", "overview", "plan", "reasons", "why", "why_fact", "why_not", "why_not_path"]
