"""The flags of commands that fetch: one for each setting of `Web`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import partial, wraps
from typing import Any

import click

from elog.cli.helping import Grouped
from elog.errors import ExtractionError, InputError
from elog.limits import Limits
from elog.page import RawPage
from elog.sources.files import read_one
from elog.terminal import printable
from elog.values.urls import is_url, without_credentials
from elog.web.settings import Web

_USUAL = Web()
_fetching = partial(click.option, cls=Grouped, heading="Fetching")
_browsing = partial(click.option, cls=Grouped, heading="Browser")


def _split_at(separator: str) -> Callable[[click.Context, click.Parameter, tuple[str, ...]], dict[str, str]]:
    def split(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
        if separator == "=":  # as a browser's tools copy them
            values = tuple(part for value in values for part in value.split(";") if part.strip())
        if any(separator not in value for value in values):
            raise click.BadParameter(f"write {option.metavar}")  # without the value, which may be a secret
        return {name.strip(): text.strip() for name, _, text in (value.partition(separator) for value in values)}

    return split


def _number(name: str, metavar: str, help: str) -> Callable[[Any], Any]:
    default, kind = getattr(_USUAL, name), float if metavar == "SECONDS" else int
    return _fetching(
        f"--{name.replace('_', '-')}", type=kind, default=default, show_default=True, metavar=metavar, help=help
    )


_FLAGS = [
    _fetching("--user-agent", metavar="TEXT", help="The User-Agent header.  [default: Elog/VERSION]"),
    _fetching(
        "--header", "headers", multiple=True, metavar="NAME:VALUE", callback=_split_at(":"), help="Send a header."
    ),
    _fetching(
        "--cookie", "cookies", multiple=True, metavar="NAME=VALUE", callback=_split_at("="), help="Send a cookie."
    ),
    _fetching("--auth", envvar="ELOG_AUTH", show_envvar=True, metavar="USER:PASSWORD", help="Basic authentication."),
    _fetching("--proxy", metavar="URL", help="An HTTP proxy.  [default: by HTTP_PROXY and HTTPS_PROXY]"),
    _number("timeout", "SECONDS", "Time for one request."),
    _number("retries", "N", "Further attempts at a site that is down."),
    _number("retry_delay", "SECONDS", "Wait before the first retry; it doubles."),
    _number("max_redirects", "N", "Redirects for one page."),
    _fetching("--no-robots", "robots", flag_value=False, default=True, help="Do not read robots.txt."),
    _number("delay", "SECONDS", "Time between two requests to one host."),
    _number("concurrency", "N", "Requests to one host at a time."),
    _number("max_pages", "N", "Pages fetched for one input."),
    _number("max_hops", "N", "Links followed in a row from one input."),
    _number("max_download", "BYTES", "Bytes fetched for one input."),
    _fetching("--allow-host", "allow_hosts", multiple=True, metavar="HOST", help="Let links reach this private host."),
    _fetching("--allow-private", is_flag=True, help="Let links reach any private address."),
    _fetching("--cache", type=click.Path(dir_okay=False), metavar="FILE.warc", help="Record and replay pages."),
    _fetching("--offline", is_flag=True, help="Fetch nothing; use only --cache."),
    _fetching("--refresh", is_flag=True, help="Fetch again what --cache holds."),
    _browsing("--browser", is_flag=True, help="Render pages in Chromium, with their scripts."),
    _browsing("--chromium", metavar="PATH", help="The browser.  [default: by ELOG_CHROMIUM, or on PATH]"),
    _browsing("--headed", is_flag=True, help="Show the browser's window."),
    _browsing("--block", multiple=True, metavar="WHAT", help="Load no images, scripts, styles, fonts or *URL*."),
    _browsing(
        "--screenshots", type=click.Path(file_okay=False), metavar="FOLDER", help="For pictures of failed flows."
    ),
]


def with_web(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and hands them to the command as `web`. Above `with_setup`, they become `setup.web`."""

    @wraps(command)
    def gather(**flags: Any) -> None:
        web = Web(**{field.name: flags.pop(field.name) for field in fields(Web)})
        command(web=web, **flags)

    for option in reversed(_FLAGS):
        gather = option(gather)
    return gather


@contextmanager
def one_page(argument: str, web: Web, limits: Limits | None = None) -> Iterator[RawPage]:
    """For a command that takes one page, and follows no link. As in `elog run`, a bad page ends it with 1."""
    name = without_credentials(argument)
    try:
        yield fetched(argument, web, limits) if is_url(argument) else read_one(argument, limits or Limits())
    except ExtractionError as error:
        click.echo(printable(f"elog: {error}" if str(error).startswith(name) else f"elog: {name}: {error}"), err=True)
        sys.exit(1)


def fetched(url: str, web: Web, limits: Limits | None = None) -> RawPage:
    try:
        with web.open() as client:
            return client.get(url, limits)
    except ExtractionError as error:
        raise InputError(f"{without_credentials(url)}: {error}") from None
