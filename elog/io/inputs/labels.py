"""The `page.json` beside a page: its labels, and its expected output."""

import json
import re
from collections import Counter
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, NoReturn

from elog.errors import InputError
from elog.io.inputs.files import read_text

_STRING_OR_CONSTANT = re.compile(r'"(?:\\.|[^"\\])*"|(NaN|-?Infinity)')


def label_path(page: Path) -> Path:
    """`a.json` for `a.html` and for `a.html.gz`."""
    return (page.with_suffix("") if page.suffix.lower() == ".gz" else page).with_suffix(".json")


def read_labels(path: Path) -> dict[str, Any]:
    """Numbers with a fraction become Decimals. Raises InputError, with the line and column of a syntax error."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty")

    def refuse_constant(name: str) -> NoReturn:
        position = next(match.start() for match in _STRING_OR_CONSTANT.finditer(text) if match[1])
        raise json.JSONDecodeError(f"JSON has no {name}; write null", text, position)

    try:
        labels = json.loads(text, parse_float=Decimal, parse_constant=refuse_constant, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}:{error.colno}: not valid JSON: {_cause(error)}") from None
    except (RecursionError, InvalidOperation):
        raise InputError(f"{path}: it nests too deep, or a number in it is too large") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(labels, dict):
        raise InputError(f"{path}: it must hold one JSON object, in the shape that `elog run` prints")
    return labels


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two labels under one key, a JSON reader would drop the first in silence."""
    record = dict(pairs)
    if len(record) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f'the key "{key}" stands twice in one object')
    return record


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and after.startswith(("]", "}")):
        return f"remove the comma before `{after[0]}`"
    if after.startswith(("//", "/*", "#")):
        return 'it has no comments; use a key such as "_note"'
    if error.msg == "Extra data":
        return "more follows the first object, and a page has only one"
    message = error.msg.removesuffix(" at").removesuffix(" starting")
    return message if message.startswith("JSON") else message[0].lower() + message[1:]
