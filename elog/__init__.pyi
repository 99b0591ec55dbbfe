# The whole public interface. `__init__.py` reads this file, and imports each name when it is first used.
from .engine.builtins.registry import Registry
from .engine.diagnostics import Diagnostic, ProgramError
from .engine.dom.objects import WebObject
from .engine.runtime.records import Problem
from .errors import ElogError, InputError, UsageError
from .flows.recorder import record
from .induction.learned_wrapper import LearnedWrapper
from .induction.learner.samples import learn
from .induction.rules.proposals import Proposal, find
from .induction.templates import Suggestion, suggest
from .io.web import Web
from .limits import Limits
from .maintenance.repair.companions import learn_companion
from .maintenance.repair.procedure import Repair, repair
from .maintenance.repair.versions import rollback
from .wrappers.explain import Explanation
from .wrappers.loader import compile, load
from .wrappers.output.places import Place
from .wrappers.output.validator import ValidationError
from .wrappers.result import Evidence, Result
from .wrappers.streams import StreamedRecord, StreamError
from .wrappers.wrapper import Wrapper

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
    "StreamError",
    "StreamedRecord",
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
