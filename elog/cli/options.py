"""The flags that commands share."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from elog.batch import BatchSetup
from elog.cli.helping import Grouped
from elog.dom.document import is_absolute
from elog.dom.parsing import PARSERS, Parser
from elog.limits import Limits
from elog.opening import load
from elog.plugins import load_plugin
from elog.sources.saved import SavedPages
from elog.web.loader import LazyClient
from elog.web.settings import Web
from elog.wrapper import Options

if TYPE_CHECKING:
    from elog.web.gate import Gate

_LIMITS = {
    "max_bytes": "Size of a page, after decompression.",
    "max_depth": "Nesting of a page's elements.",
    "max_facts": "Facts derived from one input.",
    "max_documents": "Documents loaded for one input.",
    "max_pdf_pages": "Pages of one PDF file.",
    "max_cells": "Table cells in one document.",
    "regex_seconds": "Time for one regular expression on one text.",
}


@dataclass(frozen=True)
class Setup:
    """How to load and run a wrapper. It is plain data, so a worker process can do the same."""

    params: dict[str, str]
    relations: dict[str, str]
    plugins: tuple[str, ...]
    parser: Parser
    limits: Limits
    base_url: str | None
    pages: Path | None
    no_recover: bool
    web: Web

    def options(self) -> Options:
        registries = [registry for name in self.plugins for registry in load_plugin(name)]
        return Options(
            params=self.params, relations=self.relations, registry=registries, parser=self.parser, limits=self.limits
        )

    def source(self, gate: "Gate | None" = None) -> SavedPages | LazyClient:
        """Where the pages at URLs come from."""
        if self.pages and self.web.cache:
            raise click.UsageError("--pages and --cache do not go together")
        return SavedPages(self.pages, self.limits, self.base_url) if self.pages else LazyClient(self.web, gate)

    def files(self, wrapper_path: Path) -> list[Path]:
        """Those that the wrapper is made of, its relations included."""
        from elog.watching import wrapper_files

        return [*wrapper_files(wrapper_path), *map(Path, self.relations.values())]

    def job(self, wrapper_path: Path, gate: "Gate | None" = None) -> BatchSetup:
        wrapper = load(wrapper_path, **self.options())
        wrapper._bound()  # a missing parameter is a wrong call, not an error of each page
        return BatchSetup(wrapper, self.base_url, self.source(gate), not self.no_recover)


def _pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if wrong := [value for value in values if "=" not in value]:
        raise click.BadParameter(f"write {option.metavar}, not `{wrong[0]}`")
    return dict(value.split("=", 1) for value in values)


def _absolute(_: click.Context, __: click.Parameter, url: str | None) -> str | None:
    if url is not None and not is_absolute(url):
        raise click.BadParameter(f"write an absolute URL, as in https://example.com/list, not `{url}`")
    return url


def limit_option(name: str) -> Callable[[Any], Any]:
    return click.option(
        f"--{name.replace('_', '-')}",
        cls=Grouped,
        heading="Limits",
        default=getattr(Limits(), name),
        show_default=True,
        metavar="SECONDS" if name.endswith("seconds") else "N",
        help=_LIMITS[name],
    )


_option = partial(click.option, cls=Grouped, heading="Wrapper")
plugin_option = _option(
    "--plugin", "plugins", multiple=True, metavar="FILE.py", help="Python file or module with an elog.Registry."
)
base_url_option = _option("--base-url", metavar="URL", callback=_absolute, help="The address of pages that have none.")
parser_option = _option(
    "--parser", type=click.Choice(PARSERS), default=PARSERS[0], show_default=True, help="The HTML parser."
)
_SETUP = [
    base_url_option,
    _option("--param", "params", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="Set a @param."),
    _option(
        "--relation",
        "relations",
        multiple=True,
        metavar="NAME=FILE",
        callback=_pairs,
        help="Fill a @relation from a CSV or XLSX file.",
    ),
    _option(
        "--pages",
        type=click.Path(exists=True, path_type=Path),
        help="Folder or WARC file of saved pages, to use in place of fetching.",
    ),
    parser_option,
    _option("--no-recover", is_flag=True, help="Run the basic scan alone, even on a page that has changed."),
    plugin_option,
    *(limit_option(limit.name) for limit in fields(Limits)),
]


def with_setup(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the shared flags, and hands them to the command as `setup`. It fetches only under `with_web`."""

    @wraps(command)
    def gather(**flags: Any) -> None:
        limits = Limits(**{name: flags.pop(name) for name in _LIMITS})
        flags.setdefault("web", Web(offline=True))
        shared = {field.name: flags.pop(field.name) for field in fields(Setup) if field.name != "limits"}
        command(setup=Setup(limits=limits, **shared), **flags)

    for option in reversed(_SETUP):
        gather = option(gather)
    return gather


wrapper_argument = click.argument("wrapper", type=click.Path(path_type=Path))
