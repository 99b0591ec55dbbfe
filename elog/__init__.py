"""Elog turns web pages into typed records. The names here are its whole public interface."""

from elog.builtins.registry import Registry
from elog.diagnostics import Diagnostic, ProgramError
from elog.dom.objects import WebObject
from elog.errors import ElogError, InputError, UsageError
from elog.limits import Limits
from elog.output.binding import ValidationError
from elog.output.places import Place
from elog.output.records import Problem
from elog.result import Result
from elog.wrapper import Wrapper, compile, load

__all__ = [
    "Diagnostic",
    "ElogError",
    "InputError",
    "Limits",
    "Place",
    "Problem",
    "ProgramError",
    "Registry",
    "Result",
    "UsageError",
    "ValidationError",
    "WebObject",
    "Wrapper",
    "compile",
    "load",
]
