"""Why a value was extracted, and why one was not. Ordinary runs record nothing: all is rebuilt from a traced one."""

from elog.wrappers.explain.absences import why_not, why_not_path
from elog.wrappers.explain.explanation import Explanation, Line
from elog.wrappers.explain.plans import plan
from elog.wrappers.explain.problems import overview, reasons
from elog.wrappers.explain.why import why, why_fact

__all__ = ["Explanation", "Line", "overview", "plan", "reasons", "why", "why_fact", "why_not", "why_not_path"]
