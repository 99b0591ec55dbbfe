"""Elog turns web pages into typed records. The names here are its whole public interface."""

from typing import TYPE_CHECKING

from elog.builtins.registry import Registry
from elog.diagnostics import Diagnostic, ProgramError
from elog.dom.objects import WebObject
from elog.errors import ElogError, InputError, UsageError
from elog.finding import Proposal
from elog.learned_wrapper import LearnedWrapper
from elog.limits import Limits
from elog.opening import compile, load
from elog.output.binding import ValidationError
from elog.output.places import Place
from elog.output.records import Problem
from elog.repairing import Repair, learn_companion, repair, rollback
from elog.result import Evidence, Result
from elog.searching import find
from elog.teaching import learn
from elog.web.settings import Web
from elog.wrapper import Wrapper

if TYPE_CHECKING:
    from elog.explain import Explanation
    from elog.flows.recording.session import record

__all__ = [
    "Diagnostic",
    "ElogError",
    "Evidence",
    "Explanation",
    "InputError",
    "LearnedWrapper",
    "Limits",
    "Place",
    "Problem",
    "ProgramError",
    "Proposal",
    "Registry",
    "Repair",
    "Result",
    "UsageError",
    "ValidationError",
    "Web",
    "WebObject",
    "Wrapper",
    "compile",
    "find",
    "learn",
    "learn_companion",
    "load",
    "record",
    "repair",
    "rollback",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Loaded on demand, so that a run that explains and records nothing starts no slower.
        if name == "record":
            from elog.flows.recording.session import record

            return record
        if name != "Explanation":
            raise AttributeError(f"module 'elog' has no attribute '{name}'")
        from elog.explain import Explanation

        return Explanation
