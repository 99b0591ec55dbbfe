"""The flags that commands share, and what they stand for: how to load a wrapper, and how to fetch a page."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from elog.engine.dom.document import is_absolute
from elog.engine.dom.parser import PARSERS, Parser
from elog.engine.page import RawPage
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import ExtractionError, InputError
from elog.frontends.cli import Grouped
from elog.frontends.cli.output import fail
from elog.io.inputs.files import read_one
from elog.io.inputs.saved import SavedPages
from elog.io.web import LazyClient, Web
from elog.limits import Limits
from elog.wrappers.batch import BatchSetup
from elog.wrappers.extraction import Options
from elog.wrappers.loader import load
from elog.wrappers.plugins import load_plugins

if TYPE_CHECKING:
    from elog.io.http.gate import Gate

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)
_option = partial(click.option, cls=Grouped, heading="Wrapper")
_fetching = partial(click.option, cls=Grouped, heading="Fetching")
_browsing = partial(click.option, cls=Grouped, heading="Browser")
wrapper_argument = click.argument("wrapper", type=PATH)
_OFFLINE = Web(offline=True)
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
    pages: Path | None = None
    no_recover: bool = False
    web: Web = _OFFLINE

    def options(self) -> Options:
        registries = load_plugins(self.plugins)
        return Options(
            params=self.params, relations=self.relations, registry=registries, parser=self.parser, limits=self.limits
        )

    def source(self, gate: "Gate | None" = None) -> SavedPages | LazyClient:
        """Where the pages at URLs come from."""
        if self.pages and self.web.cache:
            raise click.UsageError("--pages and --cache do not go together")
        return SavedPages(self.pages, self.limits, self.base_url) if self.pages else LazyClient(self.web, gate)

    def files(self, wrapper_path: Path) -> list[Path]:
        """The files that a wrapper reads: itself, its imports and its relations."""
        from elog.frontends.watcher import wrapper_files

        return [*wrapper_files(wrapper_path), *map(Path, self.relations.values())]

    def batch(self, wrapper_path: Path, gate: "Gate | None" = None) -> BatchSetup:
        wrapper = load(wrapper_path, **self.options())
        wrapper.bind_params()  # a missing parameter is a wrong call, not an error of each page
        return BatchSetup(wrapper, self.base_url, self.source(gate), not self.no_recover)


def decorated(command: Callable[..., Any], options: Sequence[Decorator]) -> Callable[..., Any]:
    """Apply options as if they were written above the command, in this order."""
    for option in reversed(options):
        command = option(command)
    return command


def pairs_option(*names: str, metavar: str = "NAME=VALUE", **settings: Any) -> Decorator:
    """A repeatable flag whose values are gathered in a dict."""

    def parse(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
        for value in values:
            if "=" not in value:
                raise click.BadParameter(f"write {metavar}, not `{value}`")
        return dict(value.split("=", 1) for value in values)

    return click.option(*names, multiple=True, metavar=metavar, callback=parse, **settings)


def _absolute(_: click.Context, __: click.Parameter, url: str | None) -> str | None:
    if url is not None and not is_absolute(url):
        raise click.BadParameter(f"write an absolute URL, as in https://example.com/list, not `{url}`")
    return url


def limit_option(name: str) -> Decorator:
    return click.option(
        f"--{name.replace('_', '-')}",
        cls=Grouped,
        heading="Limits",
        default=getattr(Limits(), name),
        show_default=True,
        metavar="SECONDS" if name.endswith("seconds") else "N",
        help=_LIMITS[name],
    )


plugin_option = _option(
    "--plugin", "plugins", multiple=True, metavar="FILE.py", help="Python file or module with an elog.Registry."
)
base_url_option = _option("--base-url", metavar="URL", callback=_absolute, help="The address of pages that have none.")
parser_option = _option(
    "--parser", type=click.Choice(PARSERS), default=PARSERS[0], show_default=True, help="The HTML parser."
)
_pairs = partial(pairs_option, cls=Grouped, heading="Wrapper")
_pages_option = _option(
    "--pages",
    type=click.Path(exists=True, path_type=Path),
    help="Folder or WARC file of saved pages, to use in place of fetching.",
)
_no_recover_option = _option("--no-recover", is_flag=True, help="Skip recovery, even on a page that has changed.")
_SETUP_OPTIONS = [
    base_url_option,
    _pairs("--param", "params", help="Set a @param."),
    _pairs("--relation", "relations", metavar="NAME=FILE", help="Fill a @relation from a CSV or XLSX file."),
    _pages_option,
    parser_option,
    _no_recover_option,
    plugin_option,
    *(limit_option(limit.name) for limit in fields(Limits)),
]


def with_setup(command: Callable[..., None], options: Sequence[Decorator] = _SETUP_OPTIONS) -> Callable[..., None]:
    """Add the wrapper's flags, and pass them to the command as `setup`. It fetches only under `with_web`."""

    @wraps(command)
    def gather(**flags: Any) -> None:
        limits = Limits(**{name: flags.pop(name) for name in _LIMITS})
        shared = {field.name: flags.pop(field.name) for field in fields(Setup) if field.name in flags}
        command(setup=Setup(limits=limits, **shared), **flags)

    return decorated(gather, options)


def with_recovery_setup(command: Callable[..., None]) -> Callable[..., None]:
    """Like `with_setup`, for a command that always recovers and follows no link."""
    return with_setup(command, [one for one in _SETUP_OPTIONS if one not in (_pages_option, _no_recover_option)])


def _split_at(separator: str) -> Callable[[click.Context, click.Parameter, tuple[str, ...]], dict[str, str]]:
    """Like `pairs_option`, but it strips spaces, and its error shows no value, which may be a secret."""

    def split(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
        if separator == "=":  # as a browser's tools copy them
            values = tuple(part for value in values for part in value.split(";") if part.strip())
        if any(separator not in value for value in values):
            raise click.BadParameter(f"write {option.metavar}")
        return {name.strip(): text.strip() for name, _, text in (value.partition(separator) for value in values)}

    return split


def _number_option(name: str, metavar: str, help: str) -> Decorator:
    default = getattr(Web(), name)
    kind = float if metavar == "SECONDS" else int
    return _fetching(
        f"--{name.replace('_', '-')}", type=kind, default=default, show_default=True, metavar=metavar, help=help
    )


# One for each setting of `Web`.
_WEB_OPTIONS = [
    _fetching("--user-agent", metavar="TEXT", help="The User-Agent header.  [default: Elog/VERSION]"),
    _fetching(
        "--header", "headers", multiple=True, metavar="NAME:VALUE", callback=_split_at(":"), help="Send a header."
    ),
    _fetching(
        "--cookie", "cookies", multiple=True, metavar="NAME=VALUE", callback=_split_at("="), help="Send a cookie."
    ),
    _fetching("--auth", envvar="ELOG_AUTH", show_envvar=True, metavar="USER:PASSWORD", help="Basic authentication."),
    _fetching("--proxy", metavar="URL", help="An HTTP or SOCKS 5 proxy.  [default: from the environment]"),
    _number_option("timeout", "SECONDS", "Time for one request."),
    _number_option("retries", "N", "Further attempts at a site that is down."),
    _number_option("retry_delay", "SECONDS", "Wait before the first retry; it doubles."),
    _number_option("max_redirects", "N", "Redirects for one page."),
    _fetching("--no-robots", "robots", flag_value=False, default=True, help="Do not read robots.txt."),
    _number_option("delay", "SECONDS", "Time between two requests to one host."),
    _number_option("concurrency", "N", "Requests to one host at a time."),
    _number_option("max_pages", "N", "Pages fetched for one input."),
    _number_option("max_hops", "N", "Links followed in a row from one input."),
    _number_option("max_download", "BYTES", "Bytes fetched for one input."),
    _fetching("--allow-host", "allow_hosts", multiple=True, metavar="HOST", help="Let links reach this private host."),
    _fetching("--allow-private", is_flag=True, help="Let links reach any private address."),
    _fetching("--cache", type=click.Path(dir_okay=False), metavar="FILE.warc", help="Record and replay pages."),
    _fetching("--offline", is_flag=True, help="Fetch nothing; use only --cache."),
    _fetching("--refresh", is_flag=True, help="Ask again for what --cache holds; download what has changed."),
    _browsing("--browser", is_flag=True, help="Render pages in Chromium, with their scripts."),
    _browsing("--chromium", metavar="PATH", help="The browser.  [default: by ELOG_CHROMIUM, or on PATH]"),
    _browsing("--headed", is_flag=True, help="Show the browser's window."),
    _browsing("--block", multiple=True, metavar="WHAT", help="Load no images, scripts, styles, fonts or *URL*."),
    _browsing(
        "--screenshots", type=click.Path(file_okay=False), metavar="FOLDER", help="For pictures of failed flows."
    ),
]


def with_web(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags for fetching, and pass them on as `web`. Above `with_setup`, they become `setup.web`."""

    @wraps(command)
    def gather(**flags: Any) -> None:
        web = Web(**{field.name: flags.pop(field.name) for field in fields(Web)})
        command(web=web, **flags)

    return decorated(gather, _WEB_OPTIONS)


@contextmanager
def one_page(argument: str, web: Web, limits: Limits | None = None) -> Iterator[RawPage]:
    """For a command that takes one page, and follows no link. As in `elog run`, a bad page ends it with 1."""
    name = without_credentials(argument)
    try:
        yield fetch_page(argument, web, limits) if is_url(argument) else read_one(argument, limits or Limits())
    except ExtractionError as error:
        fail(str(error) if str(error).startswith(name) else f"{name}: {error}")


def fetch_page(url: str, web: Web, limits: Limits | None = None) -> RawPage:
    try:
        with web.open() as client:
            return client.get(url, limits)
    except ExtractionError as error:
        raise InputError(f"{without_credentials(url)}: {error}") from None
