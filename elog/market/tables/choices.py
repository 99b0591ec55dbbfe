"""What the user says about a table that can be read in two ways, and where that is remembered."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_args

from elog.engine.diagnostics import did_you_mean
from elog.errors import InputError, UsageError
from elog.io.inputs.files import read_text, write_whole
from elog.io.settings import check_format
from elog.market.headers import Role
from elog.market.vocabulary import name_key
from elog.text import clean

Choices = Mapping[str, str]
"""A header for each role; the headers of `shops` or `ignored` columns, with commas; a `sheet`; and a `lang`."""
FILE = ".elog-columns.json"
FORMAT = 1
SETTINGS = ("sheet", "lang")
LISTS = ("shops", "variant", "ignored", "attribute")
_KEYS = (*get_args(Role), "shops", *SETTINGS)
_ALIASES = {"product": "name", "shop": "source", "sku": "id"}


def parse_choices(given: Choices) -> dict[str, str]:
    """Raises UsageError for an unknown role."""
    found = {}
    for name, value in given.items():
        key = clean(name.lower().replace("_", " ").replace("-", " "))
        key = _ALIASES.get(key, key)
        if key not in _KEYS:
            hint = did_you_mean(key, _KEYS) or f"there are: {', '.join(_KEYS)}"
            raise UsageError(f"a column cannot be the `{name}`; {hint}")
        found[key] = value.strip()
    return found


def columns_named(value: str, names: Sequence[str], *, several: bool = False) -> list[str] | None:
    """The headers that a choice names, whatever their case. None if the table lacks one."""
    by_key = {name_key(name): name for name in reversed(names)} | {name: name for name in names}
    is_one = not several or name_key(value) in by_key
    # A header may hold a comma itself, and then a line break parts them.
    parts = [value] if is_one else value.split("\n" if "\n" in value else ",")
    found = [by_key.get(part) or by_key.get(name_key(part)) for part in parts if part.strip()]
    return None if None in found else [*filter(None, found)]


def recall(table: Path) -> dict[str, str]:
    return _read(table.with_name(FILE)).get(name_key(table.stem), {})


def remember(table: Path, choices: Choices) -> None:
    """In a file beside the table, for the source of its name. A folder that cannot be written to keeps nothing."""
    file = table.with_name(FILE)
    sources = _read(file) | {name_key(table.stem): dict(choices)}
    saved = {"format": FORMAT, "sources": {name: own for name, own in sorted(sources.items()) if own}}
    with suppress(OSError):
        write_whole(file, f"{json.dumps(saved, indent=1, ensure_ascii=False)}\n".encode())


def _read(file: Path) -> dict[str, dict[str, str]]:
    if not file.is_file():
        return {}
    try:
        saved = json.loads(read_text(file))
        check_format(saved.get("format"), FORMAT, file)
        return {name: parse_choices(own) for name, own in saved["sources"].items()}
    except UsageError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{file} is damaged ({error}); mend it, or delete it and choose the columns again") from None
