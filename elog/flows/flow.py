"""A flow, as a wrapper."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from typing import Any

from elog.engine.diagnostics import Source
from elog.engine.page import RawPage, Tree
from elog.engine.values.urls import without_credentials
from elog.errors import ExtractionError, InputError, UsageError
from elog.flows.bundle import FlowBundle, read_bundle
from elog.flows.page import Page as LivePage
from elog.flows.run import FlowRun
from elog.flows.stepper import Stepper
from elog.io.browser.traffic import Traffic, is_secret_name
from elog.io.client import Client
from elog.io.http.urls import parse_url
from elog.io.web import LazyClient, PageLoader, Pages
from elog.wrappers.extraction import Options
from elog.wrappers.result import Result
from elog.wrappers.wrapper import Wrapper, build

_SHARED = ("registry", "parser", "limits")


def load_flow(path: Path, options: Options, load: Callable[..., Wrapper]) -> "Flow":
    shared: Any = {key: value for key, value in options.items() if key in _SHARED}
    plain = build(Source(str(path), ""), shared).extractor
    return Flow(read_bundle(path, lambda file: load(file, **shared), plain.program.catalog, plain.limits), options)


def stepped(flow: Wrapper, breakpoints: Sequence[str], *, step: bool) -> "Flow":
    assert isinstance(flow, Flow)
    return Flow(flow.bundle, flow.options, Stepper(flow.bundle.script, breakpoints, step=step))


class Flow(Wrapper):
    """From `elog.load` of a `.py` file. Its program holds only its parameters."""

    def __init__(self, bundle: FlowBundle, options: Options, stepper: Stepper | None = None) -> None:
        declarations = "\n".join(parameter.declaration for parameter in bundle.parameters)
        super().__init__(build(Source(bundle.script.source.name, declarations), options).extractor)
        self.bundle, self.model, self.start_url = bundle, bundle.model, bundle.url
        self._stepper = stepper
        # The declared defaults only stand in for Python's own.
        self._params = {name: self._params[name] for name in self.options["params"]}

    def __reduce__(self) -> tuple[Any, ...]:
        return Flow, (self.bundle, self.options)

    def bind_params(self, params: Mapping[str, object] | None = None) -> Mapping[str, object]:
        given = {name: value for name, value in {**self._params, **(params or {})}.items() if value is not None}
        values = self.extractor.program.directives.bind_params(given)
        return {p.name: p.type(values[p.name]) for p in self.bundle.parameters if p.name in given}

    def run(
        self, page: RawPage | Tree, source: str | None, params: Mapping[str, object], load: PageLoader, recover: bool
    ) -> Result:
        return self.error_result(InputError("a flow starts at a URL, not at a saved page"), source)

    def _crawl(self, url: str, pages: Pages | None, params: Mapping[str, object], recover: bool) -> Result:
        if not isinstance(pages, Client | LazyClient):
            raise UsageError("a flow cannot run on saved pages; record and replay it with --cache")
        source, limits = without_credentials(url), self.extractor.limits
        crawl = pages.crawl(url, limits)
        told = sorted((name, str(value)) for name, value in params.items() if not is_secret_name(name))
        trail = sha256(ascii((source, told)).encode()).hexdigest() if pages.web.cache or pages.web.offline else ""
        traffic = Traffic(crawl.client, crawl.session, crawl.first_permit(), limits, trail)
        for name, value in params.items():
            if is_secret_name(name):
                traffic.secrets.add(str(value))
        with ExitStack() as stack:
            try:
                parse_url(url)
                window = stack.enter_context(crawl.client.browsers().window(traffic))
                run = FlowRun(self.bundle, self.extractor, window, params, recover=recover, stepper=self._stepper)
                page = LivePage(run, window.new_tab().main_frame, source)
            except ExtractionError as error:
                return self.error_result(error, source)
            return run.result(page, source)
