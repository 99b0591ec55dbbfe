"""What the shop answers at each path."""

import base64
import csv
import io
import json
import secrets
from dataclasses import dataclass, field
from http.cookies import SimpleCookie
from itertools import chain
from urllib.parse import urlencode

from . import pages
from .catalogue import Product

USER, PASSWORD = "demo", "open-sesame"
_JSON = {"Content-Type": "application/json"}
_PLAIN_PAGES = {
    "/": ("Welcome", pages.HOME),
    "/deals": ("Deals", pages.DEALS),
    "/contact": ("Contact", pages.CONTACT),
    "/help": ("Help", pages.HELP),
    "/terms": ("Terms", pages.TERMS),
    "/hours": ("Opening hours", pages.HOURS),
}


@dataclass
class Request:
    method: str
    target: str
    """The path with its query."""
    path: str
    fields: dict[str, str]
    """From the query and from a posted form."""
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes
    time: float
    """By `time.monotonic`."""

    def cookie(self, name: str) -> str:
        found = SimpleCookie(self.headers.get("cookie", "")).get(name)
        return found.value if found else ""


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Site:
    """Every attribute can be changed while the shop runs."""

    def __init__(self, products: list[Product], name: str, currency: str, per_page: int, layout: int) -> None:
        self.products, self.name, self.currency, self.per_page, self.layout = products, name, currency, per_page, layout
        self.robots = "User-agent: *\nDisallow: /private\n"
        self._sessions: set[str] = set()
        self._api_token = secrets.token_hex(16)

    def answer(self, request: Request) -> Reply:
        if request.path in _PLAIN_PAGES:
            return self._page(*_PLAIN_PAGES[request.path])
        try:
            return self._route(request)
        except ValueError:
            return self._page("Bad request", "", 400)

    def _route(self, request: Request) -> Reply:
        match request.path.split("/")[1:]:
            case ["products"]:
                return self._page("Products", self._listing(request, self.products))
            case ["product", number]:
                return self._detail(int(number))
            case ["search"]:
                return self._search(request)
            case ["login"]:
                return self._sign_in(request) if request.method == "POST" else self._login_form()
            case ["logout"]:
                self._sessions.discard(request.cookie("session"))
                return Reply(status=303, headers={"Location": "/"})
            case ["account"] if request.cookie("session") in self._sessions:
                return self._page("Your account", pages.account(USER, self.products[:3], self.currency))
            case ["account"]:
                return Reply(status=302, headers={"Location": "/login"})
            case ["trade"]:
                return self._trade(request)
            case ["private"]:
                return self._page("Not for robots", "")
            case ["api", "deals"]:
                return self._deals(int(request.fields.get("page", 1)))
            case ["api", "search"]:
                return self._api_search(request)
            case ["app"]:
                return Reply(pages.app(self.name, self._api_token))
            case ["api", "products"]:
                return self._query(request)
            case ["sitemap.xml"]:
                return self._sitemap(request)
            case ["prices.csv"]:
                return self._price_list()
            case ["robots.txt"]:
                return Reply(self.robots, headers={"Content-Type": "text/plain"})
            case ["logo.svg"]:
                return Reply(pages.LOGO, headers={"Content-Type": "image/svg+xml"})
        return self._page("Not found", "", 404)

    def _page(self, title: str, body: str, status: int = 200) -> Reply:
        return Reply(self._laid_out(pages.document(self.name, title, body)), status)

    def _laid_out(self, markup: str) -> str:
        return markup if self.layout == 1 else pages.relaid(markup)

    def _listing(self, request: Request, products: list[Product]) -> str:
        last = max(1, -(-len(products) // self.per_page))
        page = min(max(1, int(request.fields.get("page", 1))), last)

        def link(number: int) -> str | None:
            return f"{request.path}?{urlencode(request.fields | {'page': number})}" if 1 <= number <= last else None

        shown = products[(page - 1) * self.per_page : page * self.per_page]
        return pages.listing(shown, self.currency, len(products), link(page - 1), link(page + 1))

    def _detail(self, number: int) -> Reply:
        # A catalogue's products stand at their numbers, which spares a search through a large one.
        candidates = chain(self.products[number - 1 : number], self.products)
        found = next((product for product in candidates if product.id == number), None)
        return self._page(found.name, pages.detail(found, self.currency)) if found else self._page("Not found", "", 404)

    def _search(self, request: Request) -> Reply:
        fields = request.fields
        form = pages.search_form(fields, sorted({product.category for product in self.products}))
        if not fields:
            return self._page("Search", form)
        return self._page("Search results", form + self._listing(request, self._matching(fields)))

    def _api_search(self, request: Request) -> Reply:
        found, page = self._matching(request.fields), int(request.fields.get("page", 1))
        items = [
            {"name": one.name, "ean": one.ean, "price": float(one.price), "url": f"/product/{one.id}"}
            for one in found[(page - 1) * self.per_page : page * self.per_page]
        ]
        following = "/api/search?" + urlencode({**request.fields, "page": page + 1})
        answer = {"total": len(found), "items": items, "next": following if page * self.per_page < len(found) else None}
        return Reply(json.dumps(answer), headers=_JSON)

    def _matching(self, fields: dict[str, str]) -> list[Product]:
        words = fields.get("q", "").casefold().split()
        low, high = float(fields.get("min") or 0), float(fields.get("max") or "inf")
        found = [
            product
            for product in self.products
            if all(word in f"{product.name} {product.ean}".casefold() for word in words)
            and fields.get("category", "") in ("", product.category)
            and low <= float(product.price) <= high
            and (product.stock or "in_stock" not in fields)
        ]
        if fields.get("sort") in ("price", "name"):
            found.sort(key=lambda product: getattr(product, fields["sort"]))
        return found

    def _login_form(self, complaint: str = "", status: int = 200) -> Reply:
        token = secrets.token_hex(8)
        reply = self._page("Sign in", pages.login_form(token, complaint), status)
        reply.headers["Set-Cookie"] = f"csrf={token}; Path=/; HttpOnly"
        return reply

    def _sign_in(self, request: Request) -> Reply:
        if not request.cookie("csrf") or request.fields.get("csrf") != request.cookie("csrf"):
            return self._login_form("The form has expired.", 403)
        if (request.fields.get("user"), request.fields.get("password")) != (USER, PASSWORD):
            return self._login_form("Wrong user or password.", 403)
        self._sessions.add(session := secrets.token_hex(16))
        return Reply(status=303, headers={"Location": "/account", "Set-Cookie": f"session={session}; Path=/; HttpOnly"})

    def _trade(self, request: Request) -> Reply:
        if request.headers.get("authorization") != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            return Reply("Trade customers only", 401, {"WWW-Authenticate": 'Basic realm="trade"'})
        return self._page("Trade prices", self._listing(request, self.products))

    def _deals(self, page: int) -> Reply:
        deals = sorted(self.products, key=lambda product: product.price)[:12]
        cards = "".join(pages.card(product, self.currency) for product in deals[(page - 1) * 5 : page * 5])
        batch = {"html": self._laid_out(cards), "more": page * 5 < len(deals)}
        return Reply(json.dumps(batch), headers=_JSON)

    def _query(self, request: Request) -> Reply:
        if request.method != "POST" or request.headers.get("x-token") != self._api_token:
            return Reply('{"error": "post, with the token of /app"}', 403, _JSON)
        query = json.loads(request.body)
        after, size = int(base64.b64decode(query.get("after") or "MA==")), int(query.get("size", self.per_page))
        rest = [one for one in self.products if one.id > after and query.get("category", "") in ("", one.category)]
        items = [{"name": one.name, "price": float(one.price), "stock": one.stock} for one in rest[:size]]
        cursor = base64.b64encode(b"%d" % rest[size - 1].id).decode() if len(rest) > size else None
        return Reply(json.dumps({"items": items, "next": cursor}), headers=_JSON)

    def _sitemap(self, request: Request) -> Reply:
        paths = ["/help", *(f"/product/{product.id}" for product in self.products)]
        urls = "".join(f"<url><loc>http://{request.headers['host']}{path}</loc></url>" for path in paths)
        markup = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'
        return Reply(markup, headers={"Content-Type": "application/xml"})

    def _price_list(self) -> Reply:
        rows = csv.writer(text := io.StringIO())
        rows.writerow(("name", "ean", "price"))
        rows.writerows((product.name, product.ean, product.price) for product in self.products)
        headers = {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": "attachment; filename=prices.csv"}
        return Reply(text.getvalue(), headers=headers)
