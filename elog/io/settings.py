"""Reads a TOML file of settings so that each mistake names its file, its line and its key."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

from elog.engine.diagnostics import did_you_mean
from elog.errors import ElogError, UsageError
from elog.io.inputs.files import decode_text

T = TypeVar("T")
S = TypeVar("S", bound=str)
N = TypeVar("N", int, float)
Keys = tuple[str | int, ...]
"""The way to a value. A number is a place in a list, such as one of `[[tables]]`."""
_KINDS = {str: "a string", bool: "true or false", int: "a whole number", float: "a number", dict: "a table"}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_SPAN = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?(ms|s|m|h|d)")
_MAY_START_STATEMENT = re.compile(r"""\s*(?:\[.*\]\s*(?:#|$)|(?>[\w.\s-]|"(?:\\.|[^"\\])*"|'[^']*')++=)""")


class SettingError(UsageError):
    """A fault in one setting. `key` is as in `source[0].url`, and `complaint` is what follows it in the message."""

    key: str
    complaint: str


def check_format(found: object, newest: int, name: object) -> None:
    if type(found) is not int or found < 1:
        raise UsageError(f"{name} does not state its format; this Elog writes `format = {newest}`")
    if found > newest:
        raise UsageError(f"{name} has format {found}, and this Elog reads format {newest}; upgrade Elog")


@dataclass(frozen=True, slots=True)
class SettingsTable:
    """Messages never repeat a value, as a secret may have been put in the wrong place."""

    values: Mapping[str, Any]
    file: Path
    text: str
    keys: Keys = ()

    @classmethod
    def parse(cls, data: bytes, file: Path, newest: int, *, assumed: int | None = None) -> "SettingsTable":
        """`newest` is the highest `format` that is understood. Unless one is `assumed`, the file must state its own."""
        text = decode_text(data, file)
        try:
            values = tomllib.loads(text)
        except (ValueError, RecursionError) as error:  # a number of thousands of digits is a plain ValueError
            raise UsageError(f"{file} is not valid TOML: {error}") from None
        check_format(values.pop("format", assumed), newest, file)
        return cls(values, file, text)

    def fail(self, key: str, complaint: str) -> NoReturn:
        """For a key that is missing, the line is its table's."""
        keys = (*self.keys, key)
        line = _line_of(keys if key in self.values else self.keys, self.text)
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in keys)[1:]
        error = SettingError(f"{self.file}{f':{line}' if line else ''}: `{name}` {complaint}")
        error.key, error.complaint = name, complaint
        raise error

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if f"{key}_env" in keys and key not in keys:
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
        return cast(T, value)

    def optional(self, key: str, kind: type[T]) -> T | None:
        return self.get(key, kind) if key in self.values else None

    def number(self, key: str, kind: type[N], default: N, least: float, most: float) -> N:
        value = self.get(key, kind, default)
        if not least <= value <= most:
            self.fail(key, f"must be from {least:,} to {most:,}")
        return value

    def choice(self, key: str, choices: Sequence[S], default: S | None = None) -> S:
        value = self.get(key, str, default)
        if value not in choices:
            self.fail(key, f"must be one of: {', '.join(choices)}")
        return cast(S, value)

    def choices(self, key: str, choices: Sequence[str], default: Sequence[str]) -> tuple[str, ...]:
        chosen = self.texts(key, default)
        if not set(chosen) <= set(choices):
            self.fail(key, f"must be a list of some of: {', '.join(choices)}")
        return chosen

    def texts(self, key: str, default: Sequence[str] | None = None) -> tuple[str, ...]:
        """One string stands for a list of one. Without a default, the key is required."""
        value = self.values.get(key, None if default is None else list(default))
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            self.fail(key, "is missing" if value is None else "must be a list of strings")
        return tuple(items)

    def table(self, key: str) -> "SettingsTable":
        """Empty if it is not there."""
        return replace(self, values=self.get(key, dict, {}), keys=(*self.keys, key))

    def tables(self, key: str) -> list["SettingsTable"]:
        """Those of `[[key]]`."""
        items = self.values.get(key, [])
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            self.fail(key, f"must be a list of tables, each under [[{key}]]")
        return [replace(self, values=item, keys=(*self.keys, key, index)) for index, item in enumerate(items)]

    def scalar(self, key: str) -> str:
        """A string, number, date or truth value, as text."""
        if isinstance(self.values[key], dict | list):
            self.fail(key, "must be a single value")
        return scalar_text(self.values[key])

    def path(self, key: str) -> Path:
        """Relative to this file."""
        name = self.get(key, str)
        if not name or "\0" in name:
            self.fail(key, "must name a file")
        return self.file.parent / name

    def seconds(self, key: str, default: float) -> float:
        """A number of seconds, or a text such as `90s`, `15m`, `1h 30m` or `2d`."""
        value = self.values.get(key, default)
        if isinstance(value, str) and re.fullmatch(rf"(?:{_SPAN.pattern}\s*)+", value):
            value = sum(float(number) * _SECONDS[unit] for number, unit in _SPAN.findall(value))
        if type(value) not in (int, float) or not 0 <= value <= 366 * _SECONDS["d"]:
            self.fail(key, 'must be a time of up to a year, such as 90 (seconds), "15m", "1h 30m" or "2d"')
        return float(value)

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        """Puts an error that arises in using a key's value down to that key."""
        try:
            yield
        except ElogError as error:
            self.fail(key, f"cannot be used: {error}")


def scalar_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def _line_of(keys: Keys, text: str) -> int | None:
    """tomllib keeps no positions, so this looks for the line whose statement first brings the value in."""
    lines = [f"{line}\n" for line in text.split("\n")]

    # Trying every line of a long list as the end of a statement would take quadratic time.
    ends = [*(index for index, line in enumerate(lines) if _MAY_START_STATEMENT.match(line)), len(lines)]

    def is_defined_by(number: int) -> bool:
        for end in ends[bisect_left(ends, number) :]:
            try:
                reduce(getitem, keys, cast(Any, tomllib.loads("".join(lines[:end]))))
                return True
            except LookupError:
                return False
            except tomllib.TOMLDecodeError:
                continue  # the cut is inside a statement of several lines
        return False

    number = bisect_left(range(len(lines) + 1), True, key=is_defined_by)
    return number if 0 < number <= len(lines) else None
