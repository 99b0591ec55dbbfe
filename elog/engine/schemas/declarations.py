"""What the readers of both kinds of schema give, and what they share."""

import json
import os
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from typing import Any
from urllib.parse import unquote

from elog.engine.diagnostics import Diagnostic, ProgramError, Source, Span
from elog.engine.model import Constraints, Form, WhenEmpty, XmlDocument, XmlName
from elog.engine.regexes import PathError, compile_regex
from elog.errors import InputError

_RESERVED = ("root", "not", "as", "else")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


class SchemaError(ProgramError):
    """A schema that cannot be read, or a part of one that no model can express."""

    def __init__(self, message: str, span: Span, hint: str | None = None) -> None:
        super().__init__([Diagnostic("schema", message, span, hint)])


def inexpressible(construct: str, span: Span, hint: str | None = None) -> SchemaError:
    return SchemaError(f"a model cannot express {construct}", span, hint)


@dataclass(frozen=True, slots=True)
class DeclaredRecord:
    identity: Hashable
    """The same wherever the schema uses one type."""
    fields: Callable[[], list["Declared"]]
    """Read on demand: written out whole, a large schema has millions. Raises SchemaError."""


@dataclass(frozen=True, slots=True)
class Declared:
    """A property, an element or an attribute. It has a `type`, a `record` or an `obstacle`."""

    key: str
    """Empty for a wildcard, or for any other part that has no name."""
    span: Span
    may_be_absent: bool = False
    least: int = 1
    most: int | None = 1
    repeats: bool = False
    type: str | None = None
    record: DeclaredRecord | None = None
    obstacle: Diagnostic | None = None
    constraints: Constraints = field(default_factory=Constraints)
    default: Any = None
    options: Mapping[str, Any] = field(default_factory=dict)
    pattern: str | None = None
    """Where the schema says what its rules are called."""
    xml: XmlName | None = None
    when_empty: WhenEmpty = "kept"
    branch: "ChoiceBranch | None" = None
    """Set where its obstacle is a choice."""


@dataclass(frozen=True, slots=True)
class ChoiceBranch:
    """A choice is no obstacle if rules fill only one of its branches."""

    choice: object
    index: int
    chosen: Declared
    """What the field then is."""


@dataclass(frozen=True, slots=True)
class Schema:
    record: DeclaredRecord
    xml: XmlDocument | None = None
    inferred: bool = False


@dataclass
class SchemaFiles:
    """A schema and the files that it refers to. The importer, given the schema, keeps to the schema's folder."""

    main: Source
    importer: Callable[[str, Source], Source]
    read: dict[str, Source] = field(default_factory=dict)

    def open(self, location: str, span: Span) -> Source:
        """The file that the text at `span` names."""
        if re.match(r"[A-Za-z][\w+.-]*:|//|\\\\", location):
            hint = "save that file in the schema's folder, and name it by a relative path"
            raise SchemaError(f"a schema reaches no URL, and `{location}` is one", span, hint)
        name = os.path.join(os.path.dirname(span.source.name), unquote(location).replace("\\", "/"))
        path = os.path.relpath(name, os.path.dirname(self.main.name) or ".")
        if path.split(os.sep)[0] == os.pardir:
            raise SchemaError(f"`{location}` is outside the schema's folder", span, "copy it into that folder")
        if path not in self.read:
            try:
                self.read[path] = self.importer(path, self.main)
            except InputError as error:
                raise SchemaError(str(error), span) from None
        return self.read[path]


def pattern_name(key: str) -> str:
    """A key that is a name of the language stays. `ProductName` is `product_name`, and `unit-price` `unit_price`."""
    if not re.fullmatch(r"[^\W\dA-Z_]\w*", key):
        key = re.sub(r"[\W_]+", "_", _WORD_START.sub("_", key).lower()).strip("_")
    if not key or key[0].isdecimal():
        return f"field_{key}".rstrip("_")
    return f"{key}_" if key in _RESERVED else key


def checked_form(written: str, regex: str, span: Span) -> Form:
    try:
        compile_regex(regex)
    except PathError as error:
        raise SchemaError(str(error).replace(regex, written), span) from None
    return Form(written, regex)


def narrowed(constraints: Constraints, **more: Any) -> Constraints:
    """What meets both these constraints and those."""
    for name, new in more.items():
        old = getattr(constraints, name)
        if name in ("forms", "multiples"):
            new = tuple(dict.fromkeys((*old, *new)))
        elif old is not None and name == "choices":
            new = tuple(one for one in old if one in new)
        elif old is not None and name.startswith(("min", "above", "max", "below")):
            new = (max if name.startswith(("min", "above")) else min)(old, new)
        constraints = replace(constraints, **{name: new})
    return constraints


def with_note(declared: Declared, note: Any) -> Declared:
    """With what `elog schema` has noted of a field."""
    try:
        note = json.loads(note, parse_float=Decimal) if isinstance(note, str) else note
        key, name, kind, options = (note.get(word) for word in ("key", "name", "type", "options"))
        if not all(isinstance(word, str | None) for word in (key, name, kind)):
            raise ValueError
        kind, limits = kind or declared.type, declared.constraints
        bounds = {word: str(note[word]) for word in ("min", "max", "above", "below") if word in note}
        is_numeric = kind in ("int", "number", "price")
        is_textual = kind in ("text", "url", "html", "markdown", "date", "datetime", "duration")
        if (bounds and not is_numeric and kind not in ("date", "datetime")) or ("pattern" in note and not is_textual):
            raise ValueError
        as_bound = str if kind in ("date", "datetime") else Decimal
        limits = replace(limits, **{word: as_bound(bound) for word, bound in bounds.items()})  # type: ignore[arg-type]
        if "pattern" in note:
            forms = tuple(form for form in limits.forms if form.written != note.get("facet"))
            limits = replace(limits, pattern=checked_form(note["pattern"], note["pattern"], declared.span).regex)
            limits = replace(limits, forms=forms)
        limits = narrowed(
            limits,
            forms=[checked_form(written, regex, declared.span) for written, regex in note.get("forms", ())],
            multiples=[Decimal(step) for step in note.get("multiples", ())],
            unique=limits.unique or bool(note.get("unique")),
            **({"max_digits": int(note["max_digits"])} if "max_digits" in note else {}),
        )
        return replace(
            declared,
            key=key or declared.key,
            pattern=name,
            repeats=declared.repeats or bool(note.get("list")),
            least=1 if note.get("required") else declared.least,
            type=kind,
            record=None if kind else declared.record,
            constraints=limits,
            options=dict(options or {}),
            default=note.get("default", declared.default),
        )
    except (AttributeError, TypeError, ValueError, InvalidOperation):
        raise SchemaError("Elog's note on this field is damaged", declared.span, "print the schema again") from None
