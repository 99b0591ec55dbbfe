"""The LALR parser. Its tables take longer to compute than a small run takes, so a build stores them.

The build imports this file on its own, so it imports nothing of Elog.
"""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

STORED = Path(__file__).with_name("tables.json")


def grammar_text() -> str:
    packaged = Path(__file__).with_name("elog.lark")
    checkout = Path(__file__).parents[3] / "grammar" / "elog.lark"
    return (packaged if packaged.exists() else checkout).read_text(encoding="utf-8")


def computed() -> lark.Lark:
    return lark.Lark(grammar_text(), parser="lalr", propagate_positions=True, maybe_placeholders=False)


@cache
def parser(file: Path = STORED) -> lark.Lark:
    """Stored tables count only if they are for this grammar and this version of Lark."""
    with suppress(OSError, ValueError):
        stored = json.loads(file.read_bytes(), object_hook=_with_numbers_as_keys)
        if stored["made from"] == [lark.__version__, grammar_text()]:
            return lark.Lark.load({"data": stored["data"], "memo": stored["memo"]})
    return computed()


def store(file: Path = STORED) -> None:
    data, memo = computed().memo_serialize([TerminalDef, Rule])
    stored = {"made from": [lark.__version__, grammar_text()], "data": data, "memo": memo}
    file.write_text(json.dumps(stored, default=sorted), encoding="utf-8")


def _with_numbers_as_keys(mapping: dict[str, Any]) -> dict[Any, Any]:
    return {int(key) if key.isdigit() else key: value for key, value in mapping.items()}
