"""The Market's routes."""

from starlette.routing import BaseRoute

from elog.ui.sections import Section, Site, calls


def _routes(site: Site) -> list[BaseRoute]:
    from elog.ui.market.reports import Reports, Stores

    return calls(site, Reports(Stores(site.workspace)))


SECTION = Section("market", "Market", _routes)
