"""The shops' pages, each in its own words and markup, and a server for one shop on loopback."""

import threading
from contextlib import contextmanager
from datetime import date
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from stock import FINISHES, offers, week_of

REDESIGN_WEEK = 4
DOLLAR = 0.92
_WORDS = {
    "harbour": {"screen": '{}" screen', "ram": "{} GB RAM", "disk": "{} GB SSD", "hertz": "refresh rate {} Hz"},
    "bytebarn": {"screen": "{}-inch", "ram": "memory {}GB", "disk": "HD {}GB", "hertz": "{}Hz"},
    "technikhaus": {"screen": "{} Zoll", "ram": "{} GB Arbeitsspeicher", "disk": "Festplatte {} GB", "hertz": "{} Hz"},
}
_GERMAN = {"Notebooks": "Notebook", "Monitors": "Monitor", "Drives": "Laufwerk", "Headphones": "Kopfhörer"}


def _features(shop, article):
    words = ", ".join(_WORDS[shop].get(name, "{}").format(value) for name, value in article.features.items())
    return escape(words.replace("1000 GB", "1 TB").replace("2000 GB", "2 TB"))


def harbour(day):
    rows = "".join(
        f"<tr><td>H{article.number:03}</td><td>{article.line} {article.model}, {_features('harbour', article)}</td>"
        f"<td>{article.category}</td><td>{article.ean}</td><td>€{price:,.2f}</td></tr>\n"
        for article, price in offers("harbour", day)
    )
    head = "<tr><th>SKU</th><th>Product</th><th>Category</th><th>EAN</th><th>Price</th></tr>"
    return f'<html lang="en"><h1>Harbour</h1><table><thead>{head}</thead><tbody>\n{rows}</tbody></table></html>'


def _bytebarn_name(article):
    if article.line in FINISHES:
        return f"{article.line.upper()} {FINISHES[article.line][article.features['colour']]}"
    model = f" ({article.model.replace('-', '')})" * (article.number % 3 > 0)
    return f"{article.line.upper()} {_features('bytebarn', article)}{model}"


def bytebarn(day):
    """It sells in dollars, and is redesigned midway."""
    card = (
        '<li class="item"><h3><a href="{link}">{name}</a></h3><p class="kind">{category}</p>'
        '<b class="price">{price}</b></li>'
        if week_of(day) < REDESIGN_WEEK
        else '<li class="tile"><h2><a href="{link}">{name}</a></h2><p class="tag">{category}</p>'
        '<span class="amount">{price}</span><button>Add to cart</button></li>'
    )
    cards = "\n".join(
        card.format(
            link=f"/p/{7000 + article.number}",
            name=_bytebarn_name(article),
            category=article.category,
            price=f"${round(price / DOLLAR) - 0.05:,.2f}",
        )
        for article, price in offers("bytebarn", day)
    )
    return f'<html lang="en-US"><h1>ByteBarn</h1><ul>\n{cards}\n</ul><footer>Orders ship in two days.</footer></html>'


def technikhaus(day):
    """It writes German, and gives an EAN for every other article."""
    parts = []
    for article, price in offers("technikhaus", day):
        features = _features("technikhaus", article).replace("black", "schwarz").replace("white", "weiß")
        ean = f"<dt>EAN</dt><dd>{article.ean}</dd>" if article.number % 2 else ""
        euros = f"{price:.2f} €".replace(".", ",")
        parts.append(
            f'<article id="a{article.number}"><h2>{_GERMAN[article.category]} {article.line}, {features}</h2>'
            f"<dl><dt>Modell</dt><dd>{article.model}</dd>{ean}"
            f"<dt>Bereich</dt><dd>{article.category}</dd><dt>Preis</dt><dd>{euros}</dd></dl>"
            "</article>\n"
        )
    return f'<html lang="de"><h1>Technikhaus</h1>\n{"".join(parts)}</html>'


@contextmanager
def serving(page):
    """Gives the shop's address. `/?on=2025-09-01` is its list on that day."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            try:
                body = page(date.fromisoformat(parse_qs(urlsplit(self.path).query)["on"][0])).encode()
            except (KeyError, ValueError):
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
