"""The price dashboard: reports on a store of prices, the review of its matches, and the reading of tables."""

from starlette.routing import BaseRoute

from elog.frontends.server.api import api_routes
from elog.frontends.server.market.listing import ListingApi
from elog.frontends.server.market.mapping import MappingApi
from elog.frontends.server.market.matches import MatchesApi
from elog.frontends.server.market.reports import ReportsApi
from elog.frontends.server.market.stores import Stores
from elog.io.inputs.workspace import Workspace


def market_routes(workspace: Workspace) -> list[BaseRoute]:
    stores = Stores(workspace)
    apis = ListingApi(workspace), ReportsApi(stores), MatchesApi(stores), MappingApi(stores)
    return [route for api in apis for route in api_routes(workspace, api)]
