"""What a section of the application is made of.

A section named N is served at /N. Its routes lie under /N/, and static/N holds its style.css and its main.js, which
exports `mount(root)`.
"""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, is_dataclass, make_dataclass
from datetime import date
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from elog.engine.builtins.registry import Registry
from elog.errors import ElogError, UsageError
from elog.io.inputs.workspace import ConflictError, OutsideError, Workspace
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.validator import bind


@dataclass(frozen=True, slots=True)
class Site:
    """What the server was started with."""

    workspace: Workspace
    registries: Sequence[Registry] = ()


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    title: str
    routes: Callable[[Site], Sequence[BaseRoute]]


def call(site: Site, function: Callable[..., object]) -> Route:
    """The route `POST api/NAME` for a function, which runs in a thread.

    The body's keys are its arguments, checked against its annotations. An ElogError becomes `{"error": message}`.
    """
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    fields = [(p.name, p.annotation, field(default=MISSING if p.default is p.empty else p.default)) for p in parameters]
    arguments = make_dataclass(function.__name__, fields, kw_only=True)

    def answer(body: bytes) -> Response:
        try:
            return _json(function(**vars(bind(_object_in(body), arguments))))
        except ConflictError as error:
            return _json({"error": str(error), "version": error.version}, 409)
        except (ElogError, OSError) as error:
            status = 403 if isinstance(error, OutsideError) else 400
            return _json({"error": site.workspace.relative(str(error))}, status)

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(answer, await request.body())

    return Route(f"/api/{function.__name__}", endpoint, methods=["POST"])


def calls(site: Site, *groups: object) -> list[BaseRoute]:
    """A `call` for each public method of these objects."""
    methods = (found for group in groups for found in inspect.getmembers(group, inspect.ismethod))
    return [call(site, method) for name, method in methods if name[0] != "_"]


def _object_in(body: bytes) -> dict[str, Any]:
    try:
        given = json.loads(body)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise UsageError("the request's body must be a JSON object")
    return given


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, media_type="application/json")


# The library's answers as JSON can hold them.


def plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.isoformat() if isinstance(value, date) else value
