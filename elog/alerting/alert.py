"""What all channels share."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from elog.errors import ElogError
from elog.sources.settings import SettingsTable

FORMAT = 1
"""Of a webhook's body, and of an alert that waits in a file."""


@dataclass(frozen=True, slots=True)
class Alert:
    kind: str
    """Tells a receiver what `data` holds."""
    time: str
    headline: str
    """One line with no text from a page, since chat services act on markup in it."""
    details: Sequence[str] = ()
    data: Mapping[str, Any] = field(default_factory=dict)


class DeliveryError(ElogError):
    """Its message holds no secret, and no words of the other side, which might repeat one."""


def variable_named(table: SettingsTable, key: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name := table.get(key, str)):
        table.fail(key, "must be the name of an environment variable, in capitals, and not the secret itself")
    return name


def secret_in(variable: str) -> str:
    if not (value := os.environ.get(variable)):
        raise DeliveryError(f"the environment variable {variable} is not set")
    return value
