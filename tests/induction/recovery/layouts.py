"""One shop's list and detail pages, before and after changes of many kinds."""

import json
from functools import cache

import elog
from tests.induction.learner.shop import Shop, each

LIST = (
    '<div class="book"><h3 class="title">{title}</h3><span class="by">{author}</span><p class="cost">{price}</p></div>'
)
LISTS = {
    "classes renamed": '<div class="q1"><h3 class="q2">{title}</h3><span class="q3">{author}</span><p class="q4">{price}</p></div>',
    "tags swapped": '<section class="book"><h2 class="title">{title}</h2><em class="by">{author}</em><div class="cost">{price}</div></section>',
    "wrapped": '<div class="book"><div class="top"><h3 class="title">{title}</h3></div><div class="rest"><span class="by">{author}</span><p class="cost">{price}</p></div></div>',
    "reordered": '<div class="item"><p class="amount">{price}</p><h3>{title}</h3><span class="author">{author}</span></div>',
    "captions added": '<li class="tile"><h4>{title}</h4><div><b>Author</b> <i>{author}</i></div><div><b>Price</b> <i>{price}</i></div><button>Buy now</button></li>',
    "without containers": "<h2>{title}</h2><p><i>{author}</i></p><p><b>{price}</b></p><hr>",
    "table": "<tr><td>{title}</td><td>{author}</td><td>{price}</td></tr>",
}
DETAIL = '<h1>{title}</h1><table class="facts"><tr><th>Author</th><td>{author}</td></tr><tr><th>Price</th><td>{price}</td></tr><tr><th>ISBN</th><td>{isbn}</td></tr></table>'
DETAILS = {
    "rows reordered": '<h1>{title}</h1><table class="facts"><tr><th>ISBN</th><td>{isbn}</td></tr><tr><th>Price</th><td>{price}</td></tr><tr><th>Author</th><td>{author}</td></tr></table>',
    "row added": DETAIL.replace("<tr>", "<tr><th>Translator</th><td>Rui Tavares</td></tr><tr>", 1),
    "table to divs": '<h2 class="name">{title}</h2><div class="specs"><div><div>Author</div><div>{author}</div></div><div><div>Price</div><div>{price}</div></div><div><div>ISBN</div><div>{isbn}</div></div></div>',
    "table to list": "<header><h1>{title}</h1></header><dl><dt>ISBN:</dt><dd>{isbn}</dd><dt>Author:</dt><dd>{author}</dd><dt>Price:</dt><dd>{price}</dd></dl>",
    "captions gone": '<div class="product"><h1 class="product-title">{title}</h1><a class="product-author">{author}</a><div class="buy"><span class="price">{price}</span></div><small class="isbn">{isbn}</small></div>',
    "captions inline": "<h1>{title}</h1><p>Author: {author}</p><p>Price: {price}</p><p>ISBN: {isbn}</p>",
}
OTHER_PAGES = {
    "block page": "<h1>Access denied</h1><p>Please prove that you are a person.</p>",
    "empty result": "<h1>Search</h1><p>No books match your search.</p>",
    "login": '<h1>Sign in</h1><form><label>Name <input name="user"></label><button>Continue</button></form>',
    "article": "<h1>Our story</h1><p>We opened in a shed by the harbour.</p><h3>Opening hours</h3><p>Every day from nine.</p><h3>Delivery</h3><p>Free from $30.00</p>",
}


def list_page(number, layout=LIST):
    shop = Shop(number)
    books = shop.books(5, 9)
    main = each(layout, books)
    if layout.startswith("<tr>"):
        main = f"<table><tr><th>Title</th><th>Author</th><th>Price</th></tr>{main}</table>"
    return shop.page(main), {"book": books}


def detail_page(number, layout=DETAIL, declared=False):
    shop = Shop(number)
    book = shop.books()[0] | {"isbn": f"978-{shop.randint(10**9, 10**10 - 1)}"}
    item = {"@type": "Book", "name": book["title"], "author": {"name": book["author"]}, "isbn": book["isbn"]}
    head = f'<script type="application/ld+json">{json.dumps(item)}</script>' * declared
    return shop.page(layout.format(**book), head), book


@cache
def learned(make, views=("structural", "forward", "backward")):
    return elog.learn([make(number) for number in range(3)], views=views)
