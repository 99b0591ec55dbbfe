"""Why a value was extracted, and why one was not. Ordinary runs record nothing: all is rebuilt from a traced one."""

from elog.explain.explanation import Explanation, Line
from elog.explain.missing import why_not, why_not_path
from elog.explain.planning import plan
from elog.explain.problems import overview, reasons
from elog.explain.why import why, why_fact

__all__ = ["Explanation", "Line", "overview", "plan", "reasons", "why", "why_fact", "why_not", "why_not_path"]
