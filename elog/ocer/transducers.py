"""OCER transducers, and their notation: one rule a line, as in `<td>:name [<td>] </td> -> price`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from elog.dom.stream import Tokenizer
from elog.dom.symbols import ANY, LABEL, TEXT, Context, parse_context, show_context
from elog.errors import InputError
from elog.regexes import PathError

Direction = Literal["forward", "backward"]
DIRECTIONS: tuple[Direction, ...] = ("forward", "backward")
NONE = "none"
"""The label of a token that holds no data. One that holds several values has their labels joined by `+`."""
_RESERVED = ("stuck", "labelled")
"""The bridge has its own use for these."""
_RULE = re.compile(rf"(.*?)->\s*({LABEL})\s*(?:%.*)?")


@dataclass(frozen=True, slots=True)
class TransducerRule:
    context: Context
    label: str

    def __str__(self) -> str:
        return f"{show_context(self.context)} -> {self.label}"

    def overlaps(self, other: "TransducerRule") -> bool:
        """Whether one token can match both."""
        shift = self.context[0].offset - other.context[0].offset
        pairs = zip(self.context[max(0, -shift) :], other.context[max(0, shift) :], strict=False)
        return all(a.symbol.overlaps(b.symbol) and a.label.overlaps(b.label) for a, b in pairs)


def parse_rules(text: str, direction: Direction) -> tuple[TransducerRule, ...]:
    """Raises InputError, naming the rule."""
    rules = []
    for line in map(str.strip, text.split("\n")):
        if not line or line.startswith("%"):
            continue
        try:
            if (match := _RULE.fullmatch(line)) is None:
                raise PathError("a rule ends in `-> label`")
            rules.append(rule := TransducerRule(parse_context(match[1]), match[2]))
            if rule.label in _RESERVED:
                raise PathError(f"the label `{rule.label}` is reserved")
            if any(item.label != ANY and (item.offset > 0) == (direction == "forward") for item in rule.context):
                side = "before" if direction == "forward" else "after"
                raise PathError(f"only the tokens {side} the one in brackets have labels yet")
        except PathError as error:
            raise InputError(f"in the {direction} rule `{line}`: {error}") from None
    _check_exclusive(rules, direction)
    return tuple(rules)


def check_tokens(rules: Iterable[TransducerRule], direction: Direction, tokenizer: Tokenizer) -> None:
    """A rule that names a token which is never made would fail in silence."""
    for rule in rules:
        for item, symbol in ((one, name) for one in rule.context for name in sorted(one.symbol.names)):
            if not tokenizer.makes(symbol):
                cure = f"add `{symbol}` to the tokenizer"
            elif not (item.offset or item.symbol.inverted or tokenizer.labels(symbol)):
                cure = f"add `[{symbol if symbol.startswith('<') else TEXT}]` to the tokenizer, so that it takes labels"
            else:
                continue
            raise InputError(f"in the {direction} rule `{rule}`: {cure}")


def _check_exclusive(rules: list[TransducerRule], direction: Direction) -> None:
    targets = [(rule, rule.context[-rule.context[0].offset].symbol) for rule in rules]
    for (first, a), (second, b) in combinations(targets, 2):
        if first.label != second.label and a.overlaps(b) and first.overlaps(second):
            raise InputError(f"the {direction} rules `{first}` and `{second}` can match one token; lengthen a context")
