"""What one extraction shares with every built-in that it calls, without passing it through each of them."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from elog.limits import Limits

T = TypeVar("T")


@dataclass(slots=True)
class Context:
    limits: Limits = field(default_factory=Limits)
    locale: str | None = None
    """The wrapper's `@locale`, which wins over a page's `lang`."""
    document: Any = None
    """The input. Computed values belong to no document, so they are read in its language and against its URL."""
    params: Mapping[str, object] = field(default_factory=dict)
    get_document: Callable[..., Any] = lambda url, may_be_missing=False: None
    namespaces: tuple[tuple[str, str], ...] = ()
    instances: Callable[[], Iterable[object]] | None = None
    """While a field is read: gives all its instances, which show how it is written."""
    miscalculations: dict[str, None] = field(default_factory=dict)
    """Why totals or comparisons cannot be trusted, in order. Each becomes a problem of the result."""
    without_layout: set[Any] = field(default_factory=set)
    """The linked documents that rules have asked about a layout which they lack. Each becomes a problem."""
    met_broken_json: bool = False
    json_read: dict[Any, str | None] | None = None
    """While the cause of an empty field is sought: each object that is read as JSON, with its fault if it is broken."""
    parsed: dict[Any, Any] = field(default_factory=dict)
    """What `parse` has read, by its origin. An explanation runs the rules again, and must meet the same documents."""
    secrets: dict[str, set[str]] = field(default_factory=dict)
    """The tokens and keys that rules have put in requests, by their names. No explanation may show them."""
    headers_read: set[str] = field(default_factory=set)
    """Two answers that differ in one of these are two pages, however alike their bodies."""
    memo: dict[Hashable, Any] = field(default_factory=dict)
    """Results that hold web objects live here, not in their document: that would be a cycle that delays its release."""


_CURRENT: ContextVar[Context] = ContextVar("elog_context")


def current_context() -> Context:
    return _CURRENT.get(None) or Context()


class entered:
    """Makes a Context the current one, for a `with` block. A class, because @contextmanager is slow."""

    __slots__ = ("_token",)

    def __init__(self, shared: Context) -> None:
        self._token = _CURRENT.set(shared)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        _CURRENT.reset(self._token)


def remember(compute: Callable[..., T], *args: Hashable) -> T:
    """`compute(*args)`, worked out once an extraction."""
    memo, key = current_context().memo, (compute, *args)
    if key not in memo:
        memo[key] = compute(*args)
    result: T = memo[key]
    return result
