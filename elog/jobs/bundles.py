"""What travels between a runner and its workers: bundles and tasks go out, and outcomes come back."""

import hashlib
import io
import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from elog.engine.builtins.registry import Registry
from elog.errors import InputError
from elog.flows.flow import Flow
from elog.induction.learned_wrapper import LearnedWrapper
from elog.jobs.dataflow import ResultTable
from elog.maintenance.companions import AccompaniedWrapper
from elog.wrappers.ocer.file import dump
from elog.wrappers.plugins import load_plugin
from elog.wrappers.sites.adapter import Adapter
from elog.wrappers.wrapper import Wrapper

Plugins = Mapping[str, bytes | None]
"""The code of each file. An installed module has none, and must be installed on the workers too."""


@dataclass(frozen=True, slots=True)
class Bundle:
    """All that a worker needs to run a source, so that it needs no file. It is never stored."""

    version: str
    """A hash of the rules, imports, relations, companion and plugins, wherever their files lie."""
    plugins: Plugins = field(repr=False)
    content: bytes = field(repr=False)

    @classmethod
    def pack(
        cls, adapter: Adapter, tables: Sequence[ResultTable], plugins: Plugins, loaded: list[Registry]
    ) -> "Bundle":
        class Packer(pickle.Pickler):
            def persistent_id(self, value: Any) -> int | None:
                return loaded.index(value) if isinstance(value, Registry) else None

        stream = io.BytesIO()
        Packer(stream).dump((adapter, tables))
        parts = [*_content(adapter.wrapper), *(name if code is None else code for name, code in plugins.items())]
        return cls(hashlib.sha256(ascii(parts).encode()).hexdigest()[:16], plugins, stream.getvalue())

    def unpack(self) -> tuple[Adapter, Sequence[ResultTable]]:
        """Plugins are run again from their code, as their functions could not be found by name."""
        loaded = load_plugins(self.plugins)

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, index: int) -> Registry:
                return loaded[index]

        adapter, tables = Unpacker(io.BytesIO(self.content)).load()
        return adapter, tables


def load_plugins(plugins: Plugins) -> list[Registry]:
    return [registry for name, code in plugins.items() for registry in load_plugin(name, code)]


def _content(wrapper: Wrapper) -> Iterator[object]:
    yield from (module.span.source.text for module in wrapper.extractor.program.linked.modules.values())
    yield from ((name, sorted(map(repr, rows))) for name, rows in sorted(wrapper.extractor.rows.items()))
    if isinstance(wrapper, LearnedWrapper):
        yield dump(wrapper.learned)
    elif isinstance(wrapper, AccompaniedWrapper):
        with suppress(InputError):  # each page that needs it reports that
            yield wrapper.companion_text
    elif isinstance(wrapper, Flow):
        yield wrapper.bundle.script.source.text
        yield from (page.content for page in wrapper.bundle.samples.values())
        yield from (part for used in wrapper.bundle.wrappers.values() for part in _content(used))


class Task(NamedTuple):
    """One attempt at one tuple."""

    number: int
    attempt: int
    retried: int
    """The plan's retries that it has used."""
    inputs: dict[str, str]


@dataclass(frozen=True, slots=True)
class FailedPage:
    """The page that a tuple failed on, or what the site sent in its place."""

    url: str
    content_type: str | None
    body: bytes = field(repr=False)
    is_cut: bool


@dataclass(slots=True)
class TupleOutcome:
    task: Task
    status: str
    record: str
    """As `elog run` prints it."""
    started: float
    problem: str | None = None
    is_down: bool = False
    """The cause may pass: a site that is down, a browser that died, the time limit."""
    recovered: bool = False
    seconds: float = 0.0
    waited: float = 0.0
    """The part of `seconds` that was spent at the gate."""
    loads: int = 0
    worker: str | None = None
    rows: dict[str, list[dict[str, object]]] = field(default_factory=dict)
    """By table."""
    page: FailedPage | None = None


@dataclass(slots=True)
class BatchReport:
    """Tasks without an outcome were not started."""

    outcomes: list[TupleOutcome]
    stuck_worker: str | None = None
    """The address of a worker in which a thread runs on that nothing can stop."""
