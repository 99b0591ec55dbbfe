# The whole public interface. `__init__.py` reads this file, and imports each name when it is first used.
from .builtins.registry import Registry
from .diagnostics import Diagnostic, ProgramError
from .dom.objects import WebObject
from .errors import ElogError, InputError, UsageError
from .explain import Explanation
from .finding import Proposal
from .flows.recording.recorder import record
from .learned_wrapper import LearnedWrapper
from .limits import Limits
from .opening import compile, load
from .output.binding import ValidationError
from .output.places import Place
from .output.records import Problem
from .repairing import Repair, learn_companion, repair, rollback
from .result import Evidence, Result
from .searching import find
from .suggesting import Suggestion, suggest
from .teaching import learn
from .web.settings import Web
from .wrapper import Wrapper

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
    "Suggestion",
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
    "suggest",
]
