"""Made-up sites, one for each shape of page. Each gives a page's markup and its labels."""

import json
from datetime import date
from html import escape

from tests.induction.learner.shop import Shop, each

SITES = {}
URL = "https://shop.example/books/index.html"
CARD = '<div class="book"><h3>{title}</h3><span class="by">{author}</span><p class="cost">{price}</p></div>'


def site(make):
    SITES[make.__name__] = make
    return make


def pages(name, numbers, seed=0):
    """As `elog.learn` takes them."""
    return [(*SITES[name](Shop(number, seed)), URL) for number in numbers]


@site
def detail(s):
    book = s.books()[0]
    return s.page(
        each(
            '<h1>{title}</h1><table class="facts"><tr><th>Author</th><td>{author}</td></tr><tr><th>Price</th><td>{price}</td></tr></table>',
            [book],
        )
    ), book


@site
def part_of_a_text(s):
    book = {"author": s.person(), "year": str(s.randint(1950, 2020)), "stock": str(s.randint(2, 400))}
    return s.page(
        each(
            '<p class="byline">Written by {author} in {year}.</p><p class="stock">In stock ({stock} available)</p>',
            [book],
        )
    ), book


@site
def across_inline_tags(s):
    a, b, c, author = s.word(), s.word(), s.word(), s.person()
    first, last = author.split()
    return s.page(
        f'<h1>The <em>{a}</em> of <b>{b}</b> {c}</h1><p class="by">Author: <i>{first}</i> {last} (editor)</p>'
    ), {"title": f"The {a} of {b} {c}", "author": author}


@site
def in_attributes(s):
    book = {
        "cover": f"/img/{s.word()}.jpg",
        "sku": f"SK{s.randint(1000, 9999)}",
        "rating": f"{s.randint(1, 4)}.{s.randint(0, 9)}",
        "brand": s.title(),
    }
    main = each(
        '<div class="product" data-sku="{sku}"><img class="cover" src="{cover}"><span class="stars" title="Rated {rating} of 5"></span></div>',
        [book],
    )
    return s.page(main, each('<meta property="brand" content="{brand}">', [book])), book


@site
def value_in_a_class(s):
    books = s.some(lambda: {"title": s.title(), "rating": s.choice(["One", "Two", "Three", "Four", "Five"])})
    return s.page(each('<article><p class="star-rating {rating}"></p><h3>{title}</h3></article>', books)), {
        "book": books
    }


@site
def value_several_times(s):
    book, *others = s.books()
    teasers = s.sample([book, *others], 3) if s.number < 2 else others
    main = each("<aside><b>{title}</b><i>{price}</i></aside>", teasers) + each(
        '<h1>{title}</h1><p class="now"><i>{price}</i></p>', [book]
    )
    return s.page(main), {"title": book["title"], "price": book["price"]}


@site
def repeated_values(s):
    book = {"title": s.title(), "tag": s.some(s.word, 1, 4), "author": s.some(s.person, 2, 3)}
    return s.page(
        f'<h1>{book["title"]}</h1><ul class="tags">{each("<li>{}</li>", book["tag"])}</ul><p class="by">{", ".join(book["author"])}</p>'
    ), book


@site
def optional_on_a_page(s):
    book = s.books()[0] | ({"author": None} if s.number % 2 else {})
    rows = [f"<dt>{key.title()}</dt><dd>{value}</dd>" for key, value in book.items() if value]
    return s.page(f'<dl class="facts">{"".join(rows)}</dl>'), book


@site
def cards(s):
    books = s.books()
    return s.page(each(CARD, books)), {"book": books}


@site
def optional_in_records(s):
    books = [book | ({"author": None} if s.random() < 0.4 else {}) for book in s.books(4)]
    return s.page(each(CARD, books).replace('<span class="by">None</span>', "")), {"book": books}


@site
def bare_table(s):
    books = [book | ({"author": None} if s.random() < 0.3 else {}) for book in s.books(4)]
    rows = each("<tr><td>{title}</td><td>{author}</td><td>{price}</td></tr>", books).replace("None", "")
    return s.page(f"<table><tr><td>Title</td><td>Author</td><td>Price</td></tr>{rows}</table>"), {"book": books}


@site
def equal_values(s):
    books = s.some(lambda: {"title": s.title(), "new": s.choice("12"), "used": s.choice("12")}, 4)
    return s.page(
        f'<table class="stock">{each("<tr><td>{title}</td><td>{new}</td><td>{used}</td></tr>", books)}</table>'
    ), {"book": books}


@site
def nested_lists(s):
    shelves = s.some(
        lambda: {"name": s.word(), "book": s.some(lambda: {"title": s.title(), "tag": s.some(s.word, 0, 2)}, 1, 3)},
        2,
        3,
    )

    def shelf(one):
        books = "".join(f"<li><b>{book['title']}</b>{each('<em>{}</em>', book['tag'])}</li>" for book in one["book"])
        return f'<section class="shelf"><h2>{one["name"]}</h2><ul>{books}</ul></section>'

    return s.page("".join(map(shelf, shelves))), {"shelf": shelves}


@site
def nested_without_containers(s):
    shelves = s.some(lambda: {"name": s.word(), "book": s.books(1, 3)}, 2, 3)
    return s.page("".join(f"<h2>{one['name']}</h2>{each(CARD, one['book'])}" for one in shelves)), {"shelf": shelves}


@site
def single_records(s):
    seller = (
        None
        if s.number % 3 == 1
        else {"name": s.person(), "address": {"city": s.word(), "code": str(s.randint(10000, 99999))}}
    )
    box = each(
        '<div class="seller"><b>{name}</b><span class="city">{address[city]}</span> <span class="zip">{address[code]}</span></div>',
        [seller] * bool(seller),
    )
    return s.page(f"<h1>{(title := s.title())}</h1>{box}"), {"title": title, "seller": seller}


@site
def single_record_in_a_list(s):
    books = s.books()
    return s.page(each(CARD, books)), {
        "book": [{"title": b["title"], "offer": {"by": b["author"], "price": b["price"]}} for b in books]
    }


@site
def without_containers(s):
    books = [book | ({"author": None} if s.random() < 0.3 else {}) for book in s.books(4)]
    return s.page(each("<h3>{title}</h3><i>{author}</i><p>{price}</p>", books).replace("<i>None</i>", "")), {
        "book": books
    }


@site
def definitions(s):
    terms = s.some(lambda: {"term": s.word(), "meaning": s.some(s.title, 1, 3)})
    return s.page(
        "<dl>" + "".join(f"<dt>{t['term']}</dt>{each('<dd>{}</dd>', t['meaning'])}" for t in terms) + "</dl>"
    ), {"entry": terms}


@site
def lines(s):
    books = s.books()
    return s.page(f'<p class="list">{each("{title} by {author}, {price}", books, "<br>")}</p>'), {"book": books}


@site
def a_line_for_each_field(s):
    books = s.books()
    return s.page(f'<div class="list">{each("<b>{title}</b><br>{author}<br>{price}<br><br>", books)}</div>'), {
        "book": books
    }


@site
def one_pre(s):
    books = s.books()
    return s.page("<pre>" + each("Title: {title}\nAuthor: {author}\nPrice: {price}\n", books, "\n") + "</pre>"), {
        "book": books
    }


@site
def columns_in_a_pre(s):
    books = s.books()
    return s.page("<pre>" + each("{title} | {author} | {price}\n", books) + "</pre>"), {"book": books}


@site
def odd_names(s):
    keys = [
        "Unit price",
        "größe",
        "名前",
        'say "hi"',
        "it's",
        "root",
        "subelem",
        "not",
        "text",
        "X",
        "2nd",
        "a.b",
        "$",
        "Éa",
        "none",
        "count",
        "forward_x",
        "feature",
        "unit_price",
        "a\nb",
    ]
    labels = {key: s.title() for key in keys}
    return s.page(
        "".join(f'<p class="{chr(97 + n) * 3}">{value}</p>' for n, value in enumerate(labels.values()))
    ), labels


@site
def one_name_at_each_level(s):
    books, name = s.books(), s.word()
    return s.page(f"<h1>{name}</h1>{each(CARD, books)}"), {
        "name": name,
        "Book list": [{"name": b["title"], "Book list": b["price"]} for b in books],
    }


@site
def first_page_differs(s):
    books, is_first = s.books(), s.number % 4 == 0
    intro = (
        '<div class="intro"><h3>Welcome</h3><p>Our newest books</p></div>'
        if is_first
        else f'<p class="back"><a href="?p={s.number}">Previous</a></p>'
    )
    lead = (
        '<div class="lead"><h2>{title}</h2><span class="by">{author}</span><p class="cost">{price}</p></div>'
        if is_first
        else CARD
    )
    return s.page(intro + each(lead, books[:1]) + each(CARD, books[1:])), {"book": books}


@site
def next_link(s):
    books, place = s.books(), s.number % 3
    link = f"page-{s.number + 2}.html" if place < 2 else None
    pager = f'<a href="page-{s.number}.html">Previous</a> ' * (place > 0) + f'<a href="{link}">Next</a>' * bool(link)
    return s.page(f'{each(CARD, books)}<div class="pager">{pager}</div>'), {"book": books, "next": link}


@site
def typed_labels(s):
    day, amount, count, slug = (
        date(2021, s.randint(1, 12), s.randint(1, 28)),
        s.amount(),
        s.randint(1000, 9000),
        s.word(),
    )
    main = f'<a class="more" href="../b/{slug}.html">More</a><p class="day">{day:%B} {day.day}, {day.year}</p><p class="cost">£{amount}</p><p class="sold">{count:,}</p>'
    return s.page(main), {
        "link": f"https://shop.example/b/{slug}.html",
        "day": str(day),
        "price": {"amount": amount, "currency": "GBP"},
        "sold": count,
    }


@site
def typed_parts_of_a_text(s):
    day, amount, count, score = (
        date(2021, s.randint(1, 12), s.randint(1, 28)),
        s.amount(),
        s.randint(1000, 9000),
        s.randint(11, 49),
    )
    main = f'<p class="facts">Rated {score / 10} by {count:,} readers</p><p class="cost">Was £{amount + 300}, now only £{amount} each</p><p class="day">Added 1 May 2019, updated {day.day} {day:%B} {day.year} by {s.person()}</p>'
    return s.page(main), {
        "score": score / 10,
        "readers": count,
        "price": {"amount": amount, "currency": "GBP"},
        "day": str(day),
    }


@site
def typed_records(s):
    books = s.some(
        lambda: {
            "title": s.title(),
            "link": f"https://shop.example/books/{s.word()}",
            "price": {"amount": s.amount(), "currency": "EUR"},
            "day": f"2020-0{s.randint(1, 9)}-{s.randint(10, 28)}",
            "sale": s.random() < 0.5,
        }
    )
    main = each(
        '<li><a href="{link}">{title}</a> <b>€{price[amount]}</b> <time datetime="{day}">lately</time> <i>{sale}</i></li>',
        books,
    )
    return s.page(f'<ol class="hits">{main.replace("https://shop.example/books/", "")}</ol>'), {"book": books}


@site
def feed(s):
    books = s.books()
    items = each(
        '<item><title><![CDATA[{title}]]></title><dc:creator>{author}</dc:creator><g:Price value="{price}"/></item>',
        books,
    )
    return (
        f'<?xml version="1.0" encoding="utf-8"?><rss xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:g="urn:g"><channel><title>{(name := s.word())}</title>{items}</channel></rss>',
        {"name": name, "book": books},
    )


@site
def feed_with_a_default_namespace(s):
    books = s.some(lambda: {"title": s.title(), "link": f"https://shop.example/{s.word()}", "author": s.person()})
    items = each(
        '<entry><title>{title}</title><link href="{link}"/><author><full.name>{author}</full.name></author></entry>',
        books,
    )
    return f'<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><title>News</title>{items}</feed>', {
        "book": books
    }


@site
def empty_lists(s):
    books, query = [] if s.number % 3 == 1 else s.books(), s.word()
    return s.page(
        f'<h1>Results for {query}</h1><div class="results">{each(CARD, books) or "<p>Nothing found</p>"}</div>'
    ), {"query": query, "book": books}


@site
def awkward_text(s):
    book = {
        "title": f'{s.title()} "{s.word()}" {{0}}',
        "author": f"O'{s.person()} \\1 %s",
        "price": s.price(),
        "code": s.word(),
    }
    main = (
        f'<p><b>It\'s {{the}} "title" -> % :</b> <span>{escape(book["title"])}</span></p><p><b>By \\ \x01 [who]\x7f:</b> <span>{book["author"]}</span></p>'
        f'<p>\'\'\'Cost""" (net*): {book["price"]} {{each}}</p><p><b>{{S}} \u2028 "code" -> x % y:</b> <span>{book["code"]}</span></p>'
    )
    return s.page(main), book


@site
def awkward_markup(s):
    book = s.books()[0]
    main = each(
        '<o:p class="md:w-1/2 a.b">{title}</o:p><my-tag x:y="1" @click="go" data-é="ü" class="größe">{author}</my-tag><svg><text id="a:b">{price}</text></svg>',
        [book],
    )
    return s.page(main), book


@site
def embedded_json(s):
    book = {"title": s.title(), "isbn": str(s.randint(10**12, 10**13))}
    script = json.dumps({"@type": "Book", "name": book["title"], "isbn": book["isbn"]})
    return s.page(f"<h1>{book['title']}</h1>", f'<script type="application/ld+json">{script}</script>'), book


@site
def heading_shared_by_records(s):
    groups = s.some(lambda: (s.word(), s.books(2, 3)), 2, 3)
    main = "".join(f"<h2>{name}</h2>{each(CARD, books)}" for name, books in groups)
    return s.page(main), {"book": [book | {"shelf": name} for name, books in groups for book in books]}
