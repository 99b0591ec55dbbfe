"""The shop's markup. It is written in layout 1, and `relaid` turns it into layout 2."""

import re
import zlib
from html import escape

from .catalogue import Product

_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£"}
_LINKS = {"products": "Products", "search": "Search", "deals": "Deals", "contact": "Contact", "account": "Account"}


def document(shop: str, title: str, body: str) -> str:
    links = " ".join(f'<a id="nav-{path}" href="/{path}">{text}</a>' for path, text in _LINKS.items())
    return f"""<!doctype html>
<html lang="en"><head><title>{escape(title)} | {escape(shop)}</title><link rel="icon" href="data:,"></head>
<body>
<header class="top"><img id="logo" src="/logo.svg" alt=""> <a class="home" href="/">{escape(shop)}</a>
<nav id="menu">{links}</nav></header>
<main id="content"><h1 class="title">{escape(title)}</h1>
{body}
</main>
</body></html>"""


def app(shop: str, token: str) -> str:
    page = document(shop, "Catalogue", "<p>Post your query to /api/products.</p>")
    return page.replace("</head>", f'<meta name="api-token" content="{token}"></head>')


def relaid(markup: str) -> str:
    """Other ids and classes, a banner and one more level of nesting. Texts, links and fields' names stay."""

    def renamed(found: re.Match[str]) -> str:
        return found[1] + " ".join(f"x{zlib.crc32(name.encode()):08x}" for name in found[2].split())

    markup = markup.replace("<main ", '<div class="banner"><p>Welcome to our new look</p></div><div><main ')
    markup = markup.replace("</main>", "</main></div>")
    return re.sub(r"""(\s(?:id|class|for)="|getElementById\(")([^"]+)""", renamed, markup)


def money(product: Product, currency: str) -> str:
    return f"{_SIGNS.get(currency, currency + ' ')}{product.price:,}"


def card(product: Product, currency: str) -> str:
    return f"""<li class="product"><h2 class="name"><a href="/product/{product.id}">{escape(product.name)}</a></h2>
<span class="brand">{escape(product.brand)}</span> <span class="price">{money(product, currency)}</span></li>"""


def listing(products: list[Product], currency: str, total: int, previous: str | None, following: str | None) -> str:
    cards = "\n".join(card(product, currency) for product in products)
    back = f'<a class="previous" rel="prev" href="{escape(previous)}">Previous</a>' if previous else ""
    on = f'<a class="next" rel="next" href="{escape(following)}">Next</a>' if following else ""
    return f"""<p id="count">{total} products</p>
<ul id="products">{cards}</ul>
<nav class="pager">{back} {on}</nav>"""


def detail(product: Product, currency: str) -> str:
    rows = {
        "Brand": product.brand,
        "Category": product.category,
        "Colour": product.colour,
        "EAN": product.ean,
        "Stock": str(product.stock),
    }
    facts = "".join(f"<tr><th>{name}</th><td>{escape(value)}</td></tr>" for name, value in rows.items())
    return f"""<p class="offer">Price: <span class="price">{money(product, currency)}</span></p>
<table id="facts">{facts}</table>
<button id="buy" type="button">Add to basket</button> <span id="basket">Basket is empty</span>
<button id="engrave" type="button">Engrave</button> <span id="engraving"></span>
<p><a class="back" href="/products">All products</a></p>
<script>
document.getElementById("buy").onclick = () => {{
  if (confirm("Add this to your basket?")) document.getElementById("basket").textContent = "1 item in basket";
}};
document.getElementById("engrave").onclick = () => {{
  document.getElementById("engraving").textContent = prompt("What shall we engrave?") ?? "";
}};
</script>"""


def search_form(fields: dict[str, str], categories: list[str]) -> str:
    def options(name: str, choices: dict[str, str]) -> str:
        return "".join(
            f'<option value="{escape(value)}"{" selected" * (fields.get(name) == value)}>{escape(text)}</option>'
            for value, text in choices.items()
        )

    def box(name: str, label: str, kind: str) -> str:
        value = escape(fields.get(name, ""))
        return f'<label for="{name}">{label}</label> <input id="{name}" name="{name}" type="{kind}" value="{value}">'

    kinds = options("category", {"": "All categories"} | {name: name.title() for name in categories})
    return f"""<form id="search" action="/search">
<input type="hidden" name="from" value="form">
{box("q", "Words", "search")} {box("min", "Lowest price", "number")} {box("max", "Highest price", "number")}
<label for="category">Category</label> <select id="category" name="category">{kinds}</select>
<label for="sort">Order</label>
<select id="sort" name="sort">{options("sort", {"id": "Newest", "price": "Cheapest", "name": "Name"})}</select>
<input id="in-stock" name="in_stock" type="checkbox" value="1"{" checked" * ("in_stock" in fields)}>
<label for="in-stock">In stock only</label>
<button id="find" class="button">Search</button>
</form>"""


def login_form(token: str, complaint: str = "") -> str:
    return f"""<p class="complaint">{complaint}</p>
<form id="login" method="post" action="/login">
<input type="hidden" name="csrf" value="{token}">
<label for="user">User</label> <input id="user" name="user">
<label for="password">Password</label> <input id="password" name="password" type="password">
<button id="sign-in" class="button">Sign in</button>
</form>"""


def account(user: str, products: list[Product], currency: str) -> str:
    rows = "".join(
        f'<tr class="order"><td>{escape(product.name)}</td><td>{money(product, currency)}</td></tr>'
        for product in products
    )
    return f"""<p>Signed in as <b id="who">{escape(user)}</b>. <a id="sign-out" href="/logout">Sign out</a></p>
<table id="orders"><tr><th>Product</th><th>Paid</th></tr>{rows}</table>"""


HOME = """<p class="intro">Things for the kitchen, the home and the workshop.</p>
<p><a id="download" href="/prices.csv">Download the price list</a></p>"""

DEALS = """<ul id="deals"></ul>
<button id="more" type="button">Show more</button>
<script>
let page = 0;
async function more() {
  const batch = await (await fetch("/api/deals?page=" + ++page)).json();
  document.getElementById("deals").insertAdjacentHTML("beforeend", batch.html);
  if (!batch.more) document.getElementById("more").remove();
}
document.getElementById("more").onclick = more;
more();
</script>"""

CONTACT = """<p><a id="help" href="/help" target="_blank">Help</a>
<button id="terms" type="button" onclick="window.open('/terms', 'terms', 'width=400,height=300')">Terms</button>
<button id="call" type="button" onclick="alert('Our lines are closed.')">Call us</button></p>
<iframe id="hours" name="hours" title="Opening hours" src="/hours"></iframe>"""

HELP = '<p class="answer">Orders leave the warehouse within two days.</p>'
TERMS = '<p class="answer">Goods can be returned for 30 days.</p>'
HOURS = """<table id="week">
<tr><th>Weekdays</th><td>9 to 18</td></tr><tr><th>Saturday</th><td>10 to 14</td></tr></table>
<a id="holidays" href="/help">Holidays</a>"""
LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16"><circle cx="8" cy="8" r="7" fill="teal"/></svg>'
