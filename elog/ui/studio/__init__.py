"""The Studio's routes."""

from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute, Route

from elog.ui.sections import Section, Site, calls
from elog.ui.studio.desk import Desk
from elog.ui.studio.files import Files
from elog.ui.studio.pointing import Pointing
from elog.ui.studio.running import Running
from elog.ui.studio.teaching import Teaching


def _frame(request: Request) -> HTMLResponse:
    """An empty document, for a page's tree to be built in. Only with `assets` may anything be loaded."""
    web = " http: https:" * ("assets" in request.query_params)
    policy = (
        f"sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'{web}; img-src data:{web}; "
        f"font-src data:{web}; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    )
    headers = {"Content-Security-Policy": policy, "X-DNS-Prefetch-Control": "off"}
    return HTMLResponse("<!DOCTYPE html>" * ("quirks" not in request.query_params) + "<html></html>", headers=headers)


def _routes(site: Site) -> list[BaseRoute]:
    desk = Desk(site)
    groups = (Files(desk), Running(desk), Pointing(desk), Teaching(desk))
    return [Route("/frame", _frame), *calls(site, *groups)]


SECTION = Section("studio", "Studio", _routes)
