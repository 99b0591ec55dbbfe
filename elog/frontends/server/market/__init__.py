"""The Market's routes."""

from starlette.routing import BaseRoute

from elog.frontends.server.sections import Section, Site, calls


def _routes(site: Site) -> list[BaseRoute]:
    from elog.frontends.server.market.routes import Reports, Stores

    return calls(site, Reports(Stores(site.workspace)))


SECTION = Section("market", "Market", _routes)
