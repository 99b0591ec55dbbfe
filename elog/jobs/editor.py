"""Changes one setting in a job file's text, and leaves its comments, its layout and all other keys alone."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from elog.errors import UsageError


def edited(text: str, keys: Sequence[str | int], value: Any) -> str:
    """`keys` lead to the setting, as `("source", 0, "url")` does. None removes it, and any table that this empties.

    The place after the last of some `[[tables]]` adds one. Raises UsageError if the text has no such place.
    """
    text = text.replace("\r\n", "\n")
    try:
        document = tomlkit.parse(text)
        _set(document, keys, value)
    except TOMLKitError as error:
        raise UsageError(f"this is not valid TOML: {error}") from None
    except (LookupError, TypeError, AttributeError, ValueError):
        raise UsageError(f"`{'.'.join(map(str, keys))}` cannot be set by the form; edit it in the text") from None
    changed = tomlkit.dumps(document)
    tidy = _with_headings_in_place(text, changed)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(tidy) == tomllib.loads(changed):
            return tidy
    return changed


def _set(holder: Any, keys: Sequence[str | int], value: Any) -> None:
    key, *rest = keys
    is_there = key in holder if isinstance(key, str) else key < len(holder)
    if rest and (is_there or value is not None):
        if not is_there:
            holder[key] = tomlkit.aot() if isinstance(rest[0], int) else tomlkit.table()
        _set(holder[key], rest, value)
        # An empty `[market]` still means something, and an empty table may still hold a comment.
        is_idle = isinstance(key, str) and key != "market" and not holder[key]
        if is_idle and "#" not in tomlkit.dumps({str(key): holder[key]}):
            del holder[key]
    elif value is None:
        if is_there:
            del holder[key]
    elif is_there or isinstance(key, str):
        holder[key] = value
    else:
        holder.append(value)


def _with_headings_in_place(old: str, new: str) -> str:
    """tomlkit takes the comments above a table for the end of the one before, and would drop or strand them."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    end = _common(before[::-1], after[::-1])
    start = _common(before[: len(before) - end], after[: len(after) - end])
    removed, added = before[start : len(before) - end], after[start : len(after) - end]
    head, tail = after[:start], after[len(after) - end :]
    if not tail or not tail[0].lstrip().startswith("["):
        return new
    if removed and not added:
        return "".join([*head, *_heading(removed), *tail])
    heading = _heading(head)
    if added and not removed and heading:
        above = "".join(head[: -len(heading)]).rstrip("\n")
        own = "".join(added).strip("\n")
        gap = "\n\n" if own.lstrip().startswith("[") else "\n"
        return "".join([above, gap, own, "\n\n", *heading, *tail])
    return new


def _common(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(first), len(second)))


def _heading(lines: Sequence[str]) -> Sequence[str]:
    """The comment lines with which these end."""
    count = next((n for n, line in enumerate(reversed(lines)) if not line.lstrip().startswith("#")), len(lines))
    return lines[len(lines) - count :]
