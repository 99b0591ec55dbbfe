"""What the sections' APIs share: methods as routes, and answers as JSON."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import MISSING, field, fields, is_dataclass, make_dataclass
from datetime import date
from itertools import islice
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from elog.errors import ElogError, UsageError
from elog.io.inputs.workspace import ConflictError, OutsideError, Workspace
from elog.wrappers.files import WRAPPER_SUFFIXES, is_companion
from elog.wrappers.output.serialization import to_json
from elog.wrappers.output.validator import bind


def api_routes(workspace: Workspace, api: object) -> list[BaseRoute]:
    """The route `POST api/NAME` for each public method, which runs in a thread.

    The body's keys are its arguments, checked against its annotations. An ElogError becomes `{"error": message}`.
    """
    return [_route(workspace, method) for name, method in inspect.getmembers(api, inspect.ismethod) if name[0] != "_"]


def _route(workspace: Workspace, function: Callable[..., object]) -> Route:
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
            return _json({"error": workspace.relative(str(error))}, status)

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(answer, await request.body())

    return Route(f"/api/{function.__name__}", endpoint, methods=["POST"])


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


def listed_wrappers(workspace: Workspace, limit: int) -> list[str]:
    names = (name for name in workspace.files(WRAPPER_SUFFIXES) if not is_companion(workspace.path(name)))
    return list(islice(names, limit))


def plain(value: Any) -> Any:
    """Dataclasses and dates as JSON can hold them."""
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.isoformat() if isinstance(value, date) else value
