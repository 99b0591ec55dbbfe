"""The Console's routes."""

from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Route

from elog.errors import UsageError
from elog.frontends.server.sections import Section, Site, call, calls


def _routes(site: Site) -> list[BaseRoute]:
    try:
        from elog.frontends.server.console.routes import Forms, Launcher, Monitoring, download_route
        from elog.frontends.server.job_files import JobFiles
    except UsageError as error:  # the extra is not installed
        answer = {"error": str(error)}
        return [Route("/api/{name}", lambda _: JSONResponse(answer, 501), methods=["POST"])]
    files = JobFiles(site.workspace)
    launcher = Launcher(files)
    controls = (call(site, action) for action in (launcher.start, launcher.cancel, launcher.log))
    return [download_route(files), *controls, *calls(site, Forms(files), Monitoring(files, launcher))]


SECTION = Section("console", "Console", _routes)
