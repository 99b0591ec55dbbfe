"""A run's records, as a file for the browser to save."""

import tempfile

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from elog.errors import ElogError
from elog.jobs import export, open_ledger
from elog.output.writers import FORMATS
from elog.ui.job_files import JobFiles

_CHUNK = 1 << 16


def download_route(files: JobFiles) -> Route:
    def download(request: Request) -> Response:
        run, format = request.path_params["run"], request.path_params["format"]
        if format not in FORMATS:
            return PlainTextResponse(f"The formats are: {', '.join(FORMATS)}.", 404)
        # Written whole first, so that a fault is an error and never half a file.
        stream = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            with open_ledger(files.read(request.query_params.get("file", ""))) as ledger:
                export(ledger, run, stream, format, with_inputs=format == "json")
        except (ElogError, OSError) as error:
            stream.close()
            return PlainTextResponse(files.workspace.relative(str(error)), 400)
        stream.seek(0)
        return StreamingResponse(
            iter(lambda: stream.read(_CHUNK), b""),
            headers={"Content-Disposition": "attachment"},
            media_type="application/octet-stream",
            background=BackgroundTask(stream.close),
        )

    return Route("/records/{run:int}.{format}", download)
