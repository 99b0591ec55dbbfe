"""One registry of predicates, functions, concepts and types: the built-in ones, and those that users add."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar, overload

from elog.engine.dom.objects import Element, lang_of, text_of
from elog.engine.dom.pieces import with_raised_text_resolved
from elog.engine.page import RawPage
from elog.engine.regexes import compile_regex
from elog.engine.values.concepts import Concept, Mention
from elog.errors import ElogError, ExtractionError, UsageError

F = TypeVar("F", bound=Callable[..., Any])

_USER_KINDS = ("text", "object", "any", "integer")
KINDS = (*_USER_KINDS, "part", "path", "regex", "jsonpath", "concept", "tokenizer", "context", "feature", "property")
"""How an argument is handed over. An output is a web object (`object`), a piece of the first argument, which is a web
object if that is one (`part`), or else a plain value."""

_NAME = r"[^\W\dA-Z_]\w*"
_SIGNATURE = re.compile(rf"\s*({_NAME})\s*\((.*)\)\s*")
_ARGUMENT = re.compile(r"\s*(?P<sign>[+-]?)(?P<name>\w+)(?:\.\.\.)?(?::\s*(?P<kind>\w+))?\s*")


@dataclass(frozen=True, slots=True)
class Argument:
    name: str
    kind: str


@dataclass(frozen=True, slots=True)
class Mode:
    """One way to run a predicate. Given the inputs, `run` returns a truth value or, where there are outputs, an
    iterable of solutions: bare values for one output, tuples for several."""

    inputs: tuple[int, ...]
    run: Callable[..., Any]
    single: bool = False
    """It has at most one solution."""
    ordered: bool = False
    """Its solutions come in document order."""
    fetches: bool = False
    """It asks for pages, and has no solutions from them until they are loaded."""
    needs_layout: bool = False


@dataclass(frozen=True, slots=True)
class Predicate:
    name: str
    arguments: tuple[Argument, ...]
    modes: tuple[Mode, ...]
    doc: str

    def __str__(self) -> str:
        return f"{self.name}({', '.join(argument.name for argument in self.arguments)})"

    def takes(self, position: int) -> bool:
        return any(position in mode.inputs for mode in self.modes)

    def gives(self, position: int) -> bool:
        return any(position not in mode.inputs for mode in self.modes)


@dataclass(frozen=True, slots=True)
class Function:
    """`run` returns a plain value, or None where there is none, which makes its literal false."""

    name: str
    arguments: tuple[Argument, ...]
    run: Callable[..., Any]
    doc: str
    variadic: bool = False

    def __str__(self) -> str:
        names = ", ".join(argument.name for argument in self.arguments)
        return f"{self.name}({names}, …)" if self.variadic else f"{self.name}({names})"


@dataclass(frozen=True, slots=True)
class Type:
    """`read(value, **options)` returns JSON data, or None where the value does not convert."""

    name: str
    read: Callable[..., Any]
    doc: str
    options: tuple[str, ...] = ()
    schema: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Converter:
    """A user's function from a document's bytes to HTML."""

    labels: frozenset[str]
    """Media types and suffixes."""
    signatures: tuple[bytes, ...]
    run: "_Guarded"

    def takes(self, page: RawPage) -> bool:
        starts_right = isinstance(page.content, bytes) and page.content.startswith(self.signatures)
        return starts_right or page.media_type in self.labels or page.suffix in self.labels

    def __call__(self, page: RawPage) -> str:
        markup = self.run(page.content if isinstance(page.content, bytes) else page.content.encode(errors="replace"))
        if not isinstance(markup, str):
            raise ExtractionError(f"`{self.run.name}` returned {type(markup).__name__}; a converter returns HTML text")
        return markup


class Registry:
    """Your own predicates, functions, concepts, types and converters, for `elog.load`. They win over built-in ones.

    An exception in registered code fails the one page, with a message that names the code.
    """

    def __init__(self) -> None:
        self._predicates: dict[str, dict[int, Predicate]] = {}
        self._functions: dict[str, dict[int, Function]] = {}
        self._concepts: dict[str, Concept] = {}
        self._types: dict[str, Type] = {}
        self._converters: list[Converter] = []

    @overload
    def predicate(self, signature: str, /) -> Callable[[F], F]: ...
    @overload
    def predicate(self, signature: F, /) -> F: ...
    def predicate(self, signature: Any, /) -> Any:
        """A decorator that registers a predicate.

        The function gets the inputs, and returns a truth value or, where there are outputs, yields the solutions.

        Args:
            signature: As in `"name(+In, -Out)"`. An input is a text, unless `:object`, `:any` or `:integer` follows
                it. Used bare, the decorator registers a test on texts under the function's own name.

        Raises:
            UsageError: The signature is malformed.
        """
        return _decorator(signature, partial(_add_predicate, self), is_predicate=True)

    @overload
    def function(self, signature: str, /) -> Callable[[F], F]: ...
    @overload
    def function(self, signature: F, /) -> F: ...
    def function(self, signature: Any, /) -> Any:
        """A decorator that registers a function. It returns a plain value, or None to make its literal false.

        Args:
            signature: As in `"name(A, B)"`. Used bare, the decorator registers a function of texts under its own name.

        Raises:
            UsageError: The signature is malformed.
        """
        return _decorator(signature, partial(_add_function, self), is_predicate=False)

    def concept(self, name: str, pattern: str, check: Callable[[str], object] | None = None) -> None:
        """Registers a concept, for `isName(X)` and `mention(S, name, X)`.

        Args:
            pattern: A regular expression. Its named groups are the concept's parts.
            check: A further test of each matching text.

        Raises:
            UsageError: The name or the pattern is invalid.
        """
        try:
            parts = tuple(compile_regex(pattern).compiled.groupindex)
        except ElogError as error:
            raise UsageError(str(error)) from None
        matcher = _PatternConcept(pattern, _Guarded(name, check) if check else None)
        add_concept(self, Concept(name, f"text that matches `{pattern}`", matcher.test, matcher.find, parts))

    def type(self, name: str, schema: Mapping[str, Any] | None = None) -> Callable[[F], F]:
        """A decorator that registers a model type: a function from a text to JSON data.

        The function returns None, or raises ValueError, for a text that is not of the type.

        Args:
            schema: The JSON Schema of its values. Without one, any value goes.
        """

        def register(read: F) -> F:
            reader = partial(_read_text, _Guarded(name, read, none_on=(ValueError,)))
            self._types[name] = Type(name, reader, inspect.getdoc(read) or "", schema=dict(schema or {}))
            return read

        return register

    def converter(self, *marks: str | bytes) -> Callable[[F], F]:
        """A decorator that registers a converter: a function from a document's bytes to HTML text.

        Args:
            marks: Which documents it converts: media types, suffixes such as `".vcf"`, or first bytes.

        Raises:
            UsageError: There is no mark, or one is none of these.
        """
        if not marks or not all(map(_is_mark, marks)):
            example = 'converter("text/vcard", ".vcf", b"BEGIN")'
            raise UsageError(f"name a media type, a suffix or first bytes, as in {example}")
        labels = frozenset(mark.lower() for mark in marks if isinstance(mark, str))
        signatures = tuple(mark for mark in marks if isinstance(mark, bytes))

        def register(run: F) -> F:
            self._converters.append(Converter(labels, signatures, _Guarded(getattr(run, "__name__", "converter"), run)))
            return run

        return register


def _is_mark(mark: object) -> bool:
    if isinstance(mark, str):
        return re.fullmatch(r"\.[\w+-]+|[\w.+-]+/[\w.+-]+", mark) is not None
    return isinstance(mark, bytes) and bool(mark)


BUILTINS = Registry()


class Catalog:
    """All that a program can name: the built-ins, overlaid with users' registries."""

    def __init__(self, *registries: Registry) -> None:
        layers = (BUILTINS, *registries)
        self.predicates = {name: entry for layer in layers for name, entry in layer._predicates.items()}
        self.functions = {name: entry for layer in layers for name, entry in layer._functions.items()}
        self.concepts = {name: entry for layer in layers for name, entry in layer._concepts.items()}
        self.types = {name: entry for layer in layers for name, entry in layer._types.items()}
        self.custom_types = {name: entry.schema for layer in registries for name, entry in layer._types.items()}
        self.converters = [entry for layer in registries for entry in layer._converters][::-1]


def predicate(signature: str, doc: str | None = None, **traits: bool) -> Callable[[F], F]:
    """Registers a built-in, with the `traits` of its Mode. Registering a name and arity again adds a mode."""
    return lambda run: _add_predicate(BUILTINS, signature, run, doc or inspect.getdoc(run) or "", **traits)


def function(signature: str, doc: str | None = None) -> Callable[[F], F]:
    return lambda run: _add_function(BUILTINS, signature, run, doc or inspect.getdoc(run) or "")


def model_type(name: str, *options: str) -> Callable[[F], F]:
    def register(read: F) -> F:
        BUILTINS._types[name] = Type(name, read, inspect.getdoc(read) or "", options)
        return read

    return register


def add_concept(registry: Registry, concept: Concept) -> None:
    registry._concepts[concept.name] = concept
    signature = f"is{concept.name[:1].upper()}{concept.name[1:]}(+X:any)"
    _add_predicate(registry, signature, partial(_is_concept, concept), f"The whole of X's text is: {concept.doc}")


def _is_concept(concept: Concept, value: object) -> bool:
    text = text_of(value)
    if concept.name in ("number", "quantity", "price") and len(text) <= 120 and isinstance(value, Element):
        text = with_raised_text_resolved(value, is_money=concept.name == "price")
    return concept.test(text, lang_of(value))


def _parse_signature(signature: str) -> tuple[str, tuple[Argument, ...], tuple[int, ...]]:
    """The name, the arguments, and the positions of the inputs."""
    whole = _SIGNATURE.fullmatch(signature)
    matches = [_ARGUMENT.fullmatch(part) for part in whole[2].split(",")] if whole and whole[2].strip() else []
    if whole is None or not all(matches):
        raise UsageError(f"bad signature `{signature}`: write it as in `name(+Input, -Output)`, with a small initial")
    parts = [match for match in matches if match]
    arguments = tuple(Argument(part["name"], part["kind"] or "text") for part in parts)
    for argument in arguments:
        if argument.kind not in KINDS:
            raise UsageError(f"unknown kind `{argument.kind}` in `{signature}`: use one of {', '.join(_USER_KINDS)}")
    return whole[1], arguments, tuple(position for position, part in enumerate(parts) if part["sign"] != "-")


def _add_predicate(registry: Registry, signature: str, run: F, doc: str, **traits: bool) -> F:
    name, arguments, inputs = _parse_signature(signature)
    arities = registry._predicates.setdefault(name, {})
    known = arities.get(len(arguments)) or Predicate(name, arguments, (), doc)
    others = [mode for mode in known.modes if mode.inputs != inputs]
    arities[len(arguments)] = replace(known, modes=(*others, Mode(inputs, run, **traits)))
    return run


def _add_function(registry: Registry, signature: str, run: F, doc: str) -> F:
    name, arguments, _ = _parse_signature(signature)
    registry._functions.setdefault(name, {})[len(arguments)] = Function(name, arguments, run, doc, "..." in signature)
    return run


def _decorator(signature: Any, add: Callable[[str, Callable[..., Any], str], object], *, is_predicate: bool) -> Any:
    """For a user's code, with a signature or bare."""

    def register(run: F) -> F:
        written = signature
        if not isinstance(written, str):
            parameters = inspect.signature(run).parameters.values()
            names = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
            written = f"{run.__name__}({', '.join(names)})"
        add(written, _Guarded(written, run, is_predicate and "-" in written), inspect.getdoc(run) or "")
        return run

    return register if isinstance(signature, str) else register(signature)


@dataclass(frozen=True, slots=True)
class _Guarded:
    """A user's code. Its exception fails one page, with a message that names it. A class, so that it pickles."""

    name: str
    run: Callable[..., Any]
    has_outputs: bool = False
    none_on: tuple[type[Exception], ...] = ()

    def __call__(self, *args: Any) -> Any:
        try:
            result = self.run(*args)
            if self.has_outputs and isinstance(result, str):
                raise TypeError("it returned a string; yield each solution, or return a list")
            return list(result or ()) if self.has_outputs else result
        except self.none_on:
            return None
        except Exception as error:
            raise ExtractionError(f"`{self.name}` raised {type(error).__name__}: {error}") from error


def _read_text(read: Callable[[str], Any], value: object) -> Any:
    return read(text_of(value))


@dataclass(frozen=True, slots=True)
class _PatternConcept:
    pattern: str
    check: Callable[[str], object] | None

    def test(self, text: str, lang: str | None) -> bool:
        return compile_regex(self.pattern).fullmatch(text) and (self.check is None or bool(self.check(text)))

    def find(self, text: str, lang: str | None) -> Iterator[Mention]:
        for match in compile_regex(self.pattern).matches(text):
            if match[0] and (self.check is None or self.check(match[0])):
                parts = {name: match.span(name) for name, part in match.groupdict().items() if part}
                yield Mention(match.start(), match.end(), parts)
