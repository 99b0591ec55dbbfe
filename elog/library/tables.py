"""Reads a TOML file so that each mistake names its file and its key."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from elog.diagnostics import did_you_mean
from elog.errors import UsageError
from elog.sources.files import decode_text

FORMAT = 1
"""The version of each format that a library stores."""
T = TypeVar("T")
S = TypeVar("S", bound=str)
_KINDS = {str: "a string", bool: "true or false", int: "a whole number", float: "a number", dict: "a table"}


def check_format(found: object, name: object) -> None:
    if type(found) is not int or found < 1:
        raise UsageError(f"{name} does not state its format; this Elog writes `format = {FORMAT}`")
    if found > FORMAT:
        raise UsageError(f"{name} has format {found}, and this Elog reads format {FORMAT}; upgrade Elog")


class Table:
    """Messages never repeat a value, as a secret may have been put in the wrong place."""

    def __init__(self, values: Mapping[str, Any], file: Path, prefix: str = "") -> None:
        self.values, self._file, self._prefix = values, file, prefix

    @classmethod
    def parse(cls, data: bytes, file: Path) -> "Table":
        try:
            values = tomllib.loads(decode_text(data, file))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise UsageError(f"{file} is not valid TOML: {error}") from None
        check_format(values.pop("format", None), file)
        return cls(values, file)

    def fail(self, key: str, complaint: str) -> NoReturn:
        raise UsageError(f"{self._file}: `{self._prefix}{key}` {complaint}")

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if f"{key}_env" in keys:
                self.fail(key, f"is a secret; put it in an environment variable, and name that in `{key}_env`")
            if key not in keys:
                self.fail(key, f"is not a setting; {did_you_mean(key, keys) or 'there are: ' + ', '.join(keys)}")

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        """Without a default, the key is required."""
        value: Any = self.values.get(key, default)
        if value is None:
            self.fail(key, "is missing")
        if type(value) is not kind and (kind, type(value)) != (float, int):
            self.fail(key, f"must be {_KINDS[kind]}")
        found: T = value
        return found

    def number(self, key: str, kind: type[float], default: float, least: float, most: float) -> float:
        if not least <= (value := self.get(key, kind, default)) <= most:
            self.fail(key, f"must be from {least:,} to {most:,}")
        return value

    def choice(self, key: str, choices: Sequence[S], default: S | None = None) -> S:
        value = self.get(key, str, default)
        if value not in choices:
            self.fail(key, f"must be one of: {', '.join(choices)}")
        return next(choice for choice in choices if choice == value)

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key)
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            self.fail(key, "must be a list of strings")
        return tuple(items)

    def table(self, key: str) -> "Table":
        return Table(self.get(key, dict, {}), self._file, f"{self._prefix}{key}.")
