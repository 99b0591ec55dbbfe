"""A `[[source]]` of a job or a search: a wrapper, the URL that it starts from, and how it fetches."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from elog.engine.builtins.registry import Registry
from elog.engine.diagnostics import did_you_mean, is_standard
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import ExtractionError, UsageError
from elog.io.http.urls import check_url
from elog.io.settings import SettingsTable
from elog.io.web import Pages, Web
from elog.limits import Limits
from elog.wrappers.files import is_flow
from elog.wrappers.loader import load
from elog.wrappers.output.writers import Record
from elog.wrappers.plugins import load_plugins
from elog.wrappers.result import Result
from elog.wrappers.sites.params import (
    DISTINCT,
    EnvironmentSecrets,
    MappingError,
    SourceParam,
    Template,
    parse_param,
    plain_name,
)
from elog.wrappers.wrapper import Wrapper

# The keys that say how to fetch are those of `Web`, with its secrets taken from the environment.
_SECRET = ("auth", "proxy", "cookies")
_NEEDS_A_DISK = ("cache", "offline", "refresh", "screenshots")
_PLAIN = [field.name for field in fields(Web) if field.name not in (*_SECRET, *_NEEDS_A_DISK)]
FETCH_KEYS = (*_PLAIN, "headers_env", *(f"{name}_env" for name in _SECRET))
KEYS = ("name", "wrapper", "url", "params", "relations", "recover", "limits", *FETCH_KEYS)
_NAME = re.compile(r"\w(?:[\w .-]{0,58}\w)?")
REFUSAL = "_refusal"
"""Among the inputs, the reason why nothing may be sent for them. No input's own name starts with `_`."""


def parse_web(source: SettingsTable, web: Web, secrets: EnvironmentSecrets) -> Web:
    """`web` holds the defaults. The keys are applied one by one, so that a complaint names the right one."""
    for key in FETCH_KEYS:
        if key in source.values:
            change = {key.removesuffix("_env"): _setting(source, key, web, secrets)}
            with source.blaming(key):
                web = replace(web, **change)
    return web


def _setting(source: SettingsTable, key: str, web: Web, secrets: EnvironmentSecrets) -> Any:
    if key in ("headers_env", "cookies_env"):
        table = source.table(key)
        return getattr(web, key.removesuffix("_env")) | {name: secrets.read(table, name) for name in table.values}
    if key in ("auth_env", "proxy_env"):
        value = secrets.read(source, key)
        secrets.add(value.partition(":")[2] if key == "auth_env" else "")
        return value
    if key == "headers":
        return {name: source.table(key).scalar(name) for name in source.table(key).values}
    if isinstance(getattr(web, key), tuple):
        return source.texts(key)
    usual = getattr(web, key)
    return source.get(key, type(usual) if usual is not None else int if key.startswith("max_") else str)


@dataclass(frozen=True, slots=True)
class Adapter:
    """Runs a wrapper for named values. It pickles, secrets included."""

    name: str
    wrapper: Wrapper
    url: Template
    params: Mapping[str, SourceParam]
    web: Web
    recover: bool
    secrets: EnvironmentSecrets

    def run(self, inputs: Mapping[str, str], pages: Web | Pages) -> Result:
        """Values that do not fit the source give a result with the status `error`, as a bad page does."""
        try:
            url, params = self.request(inputs)
            return self.wrapper.crawl(url, pages, params=params, recover=self.recover)
        except MappingError as error:
            return self.failed(inputs, error)
        except UsageError as error:
            return self.failed(inputs, MappingError(str(error)))

    def failed(self, inputs: Mapping[str, str], error: ExtractionError) -> Result:
        try:
            url = self.request(inputs)[0]
        except MappingError:
            url = self.url.fill_url({name: f"{{{name}}}" for name in self.url.names} | dict(inputs))
        return self.wrapper.error_result(error, without_credentials(url) if is_url(url) else url.rpartition("@")[2])

    def record(self, result: Result) -> Record:
        """What `elog run` would print, without the secrets."""
        record = result.to_dict()
        if not self.secrets:
            return record
        return {key: self._hidden(value, 1 if key[0] == "_" else DISTINCT) for key, value in record.items()} | {
            "_status": result.status
        }

    def _hidden(self, value: object, shortest: int) -> object:
        if isinstance(value, dict):
            return {key: item if key == "code" else self._hidden(item, shortest) for key, item in value.items()}
        if isinstance(value, list):
            return [self._hidden(item, shortest) for item in value]
        return self.secrets.hidden(value, shortest) if isinstance(value, str) else value

    def request(self, inputs: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """The URL and the wrapper's parameters. An empty value leaves one at its default. Raises MappingError."""
        if REFUSAL in inputs:
            raise MappingError(inputs[REFUSAL])
        values = {**inputs, **{name: param(inputs) for name, param in self.params.items()}}
        given = ((name, values.get(plain_name(name), ""), has_default) for name, has_default in self.declared.items())
        return self.url.fill_url(values), {
            name: value for name, value, has_default in given if value or not has_default
        }

    @property
    def declared(self) -> dict[str, bool]:
        """The wrapper's parameters, and whether each has a default."""
        params = self.wrapper.extractor.program.directives.params
        return {name: node.default is not None for name, node in params.items()}

    @property
    def reads(self) -> list[str]:
        """The inputs that it cannot do without."""
        required = [plain_name(name) for name, has_default in self.declared.items() if not has_default]
        direct = [name for name in (*self.url.names, *required) if name not in self.params]
        return list(dict.fromkeys([*direct, *(name for param in self.params.values() for name in param.value.names)]))

    @property
    def uses(self) -> dict[str, str | None]:
        """The inputs that reach the URL or the wrapper. One that may not be blank has the parameter that needs it."""
        needs = {plain_name(name): not has_default for name, has_default in self.declared.items()}
        found: dict[str, str | None] = {}
        needs = dict.fromkeys(self.url.names, False) | needs | dict.fromkeys(self.url.subjects, True)
        for name, is_needed in needs.items():
            param = self.params.get(name, SourceParam(name, Template.of(name)))
            for used in param.value.names:
                found[used] = found.get(used) or (name if is_needed and param.default is None else None)
        return found

    def check_inputs(self, source: SettingsTable, names: Collection[str], what: str) -> None:
        """Raises UsageError at the key that asks for a name which is not among them."""
        for name in self.reads:
            if name in names:
                continue
            complaint = f"needs `{name}`, which is not among {what}; {hint(name, names)}"
            params = source.table("params")
            for key in params.values:
                if name in self.params[plain_name(key)].value.names:
                    params.fail(key, complaint)
            source.fail("url" if name in self.url.names else "wrapper", complaint)


def hint(name: str, known: Collection[str]) -> str:
    return did_you_mean(name, known) or f"there are: {', '.join(known) or 'none'}"


def parse_name(table: SettingsTable) -> str:
    name = normalize("NFC", table.get("name", str))
    if not _NAME.fullmatch(name):
        table.fail("name", "must be up to 60 letters and digits, with `-`, `_`, `.` or spaces between them")
    return name


def source_tables(top: SettingsTable, *more_keys: str) -> dict[str, SettingsTable]:
    """Each `[[source]]` by its name. No file is opened yet, and no secret is read."""
    sources: dict[str, SettingsTable] = {}
    for table in top.tables("source"):
        table.allow(*KEYS, *more_keys)
        if sources.setdefault(parse_name(table), table) is not table:
            table.fail("name", "is that of an earlier source")
    return sources


def plugin_names(top: SettingsTable) -> list[str]:
    """Files are relative to the settings file."""
    return [str(top.file.parent / name) if name.endswith(".py") else name for name in top.texts("plugins", ())]


def load_registries(top: SettingsTable) -> list[Registry]:
    names = plugin_names(top)
    with top.blaming("plugins"):
        return load_plugins(names)


def wrapper_path(source: SettingsTable) -> Path:
    name = source.get("wrapper", str)
    return Path(name) if is_standard(name) else source.path("wrapper")


def load_adapter(source: SettingsTable, registries: Sequence[Registry], usual: Web) -> Adapter:
    secrets, given, relations = EnvironmentSecrets(), source.table("params"), source.table("relations")
    web = parse_web(source, usual, secrets)
    path, files, limits = wrapper_path(source), {n: relations.path(n) for n in relations.values}, parse_limits(source)
    with source.blaming("wrapper"):
        wrapper = load(path, relations=files, registry=list(registries), limits=limits)
    url, web = _url(source, wrapper.start_url), replace(web, browser=web.browser or is_flow(path))
    params = {plain_name(name): parse_param(given, name, secrets) for name in given.values}
    adapter = Adapter(parse_name(source), wrapper, url, params, web, source.get("recover", bool, True), secrets)
    used = [*url.names, *map(plain_name, adapter.declared)]
    for name in given.values:
        if plain_name(name) not in used:
            given.fail(name, f"is neither in the URL nor a @param of the wrapper; {hint(name, used)}")
    return adapter


def _url(source: SettingsTable, own: str | None) -> Template:
    """A flow may have a URL of its own."""
    if own and "url" not in source.values:
        return Template((own,))
    url = Template.parse(source, "url")
    if url.parts and not isinstance(url.parts[0], str):
        return url  # each tuple brings its own site
    try:
        check_url(url.fill_url(dict.fromkeys(url.names, "1")))
    except UsageError as error:
        advice = "; credentials go in `auth_env`" if "password" in str(error) else ""
        source.fail("url", f"must be a valid URL that starts with http:// or https://{advice}")
    return url


def parse_limits(source: SettingsTable) -> Limits:
    table, limits = source.table("limits"), Limits()
    table.allow(*(limit.name for limit in fields(Limits)))
    for key in table.values:
        value = table.get(key, type(getattr(limits, key)))
        with table.blaming(key):
            limits = replace(limits, **{key: value})
    return limits
