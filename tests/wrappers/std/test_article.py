import json
from functools import cache

import pytest

import elog

URL = "https://courier.example/science/tides"
LINES = [
    f"Paragraph {n} tells, at the length of an ordinary sentence, how the tide comes and goes again." for n in range(6)
]
TEXT = "".join(f"<p>{line}</p>" for line in LINES)
H1 = "<h1>Why the tide turns</h1>"


@cache
def wrapper(parser):
    return elog.load("std:article", parser=parser)


@pytest.fixture
def read(parser):
    def read(top=H1, head="", text=TEXT, url=URL):
        page = f"""<html lang="en"><head><title>Why the tide turns | The Courier</title>{head}</head><body>
            <nav><a href="/">The Courier</a></nav><main>{top}<div>{text}</div></main><footer>© 2031</footer>"""
        return wrapper(parser).extract(page, url)

    return read


def linked(*others, **keys):
    graph = [{"@type": "NewsArticle", "headline": "Why the tide turns", **keys}, *others]
    return f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>'


def meta(name, content):
    return f'<meta name="{name}" content="{content}">'


def test_all_fields(read):
    head = linked(
        {"@type": "Person", "@id": "#li", "name": "Li Wei"},
        author=[{"@id": "#li"}, {"@type": "Person", "name": "Ada Byron"}],
        datePublished="2025-03-04T09:30:00+01:00",
        dateModified="2025-03-05T10:00:00+01:00",
        image={"@type": "ImageObject", "url": "/moon.jpg"},
    )
    result = read(head=head, text=f'{TEXT}<h2>Springs</h2><p>See <a href="neaps">neaps</a> for the rest.</p>')
    assert result.status == "success"
    assert result.data == {
        "title": "Why the tide turns",
        "author": ["Li Wei", "Ada Byron"],
        "published": "2025-03-04T09:30:00+01:00",
        "modified": "2025-03-05T10:00:00+01:00",
        "language": "en",
        "image": "https://courier.example/moon.jpg",
        "body": "\n".join([*LINES, "Springs", "See neaps for the rest."]),
        "markdown": "\n\n".join(
            [*LINES, "## Springs", "See [neaps](https://courier.example/science/neaps) for the rest."]
        ),
    }


@pytest.mark.parametrize(
    "top", ["", "<h1>Science</h1><h2>Why the tide turns</h2>", '<h1><a href="/">Courier</a></h1>', f"<h1>Blog</h1>{H1}"]
)
def test_title(read, top):
    assert read(top).data["title"] == "Why the tide turns"


@pytest.mark.parametrize(
    ("top", "head", "names"),
    [
        ("", "", []),
        ("<p>By <a href='/a'>Ada Byron</a> and Li Wei</p>", "", ["Ada Byron", "Li Wei"]),
        ("<p>By Ada Byron</p>", linked(author={"name": "Web Team"}), ["Ada Byron"]),
        ("<p>By Ada Byron</p>", linked(author=["Ada Byron", "Li Wei"]), ["Ada Byron", "Li Wei"]),
        (
            '<a rel="author" href="/a">Ada Byron</a>',
            meta("author", "Courier") + meta("og:site_name", "Courier"),
            ["Ada Byron"],
        ),
        ("", meta("author", "Courier") + meta("og:site_name", "Courier"), ["Courier"]),
        ("", meta("author", "Ada Byron") + meta("parsely-author", "Ada Byron"), ["Ada Byron"]),
        ("", meta("citation_author", "Wei, Li") + meta("citation_author", "Byron, Ada"), ["Wei, Li", "Byron, Ada"]),
        ("", meta("article:author", "https://social.example/ada"), []),
        ('<div id="comments"><b class="author">Bob Reader</b></div>', "", []),
    ],
)
def test_author(read, top, head, names):
    assert read(H1 + top, head).data["author"] == names


def test_microdata(read):
    page = f"""<article itemscope itemtype="https://schema.org/BlogPosting">{H1}
        <span itemprop="author" itemscope><b itemprop="name">Ada Byron</b></span>
        <meta itemprop="datePublished" content="2025-03-04"><div itemprop="articleBody">{TEXT}</div></article>"""
    data = read(page, text="").data
    assert (data["author"], data["published"][:10], data["body"]) == (["Ada Byron"], "2025-03-04", "\n".join(LINES))


@pytest.mark.parametrize(
    ("top", "head", "published", "modified"),
    [
        ("", "", "", ""),
        ("<p>March 4, 2025</p>", "", "2025-03-04", ""),
        ("<p>Updated <time datetime='2025-04-01'>today</time></p><p>4 March 2025</p>", "", "2025-03-04", "2025-04-01"),
        ("<p>March 4, 2025</p>", linked(datePublished="2025-03-05T02:00:00Z"), "2025-03-04", ""),
        ("<p>April 1, 2025</p>", linked(datePublished="2025-03-04"), "2025-03-04", ""),
        ("", linked(datePublished="0001-01-01T00:00:00Z") + meta("DC.date", "2025-03-04"), "2025-03-04", ""),
        ("", linked(datePublished="soon"), "", ""),
    ],
)
def test_dates(read, top, head, published, modified):
    result = read(H1 + top, head)
    assert result.status == "success"
    assert [(result.data[key] or "")[:10] for key in ("published", "modified")] == [published, modified]


def test_date_in_the_url(read):
    assert read(url="https://courier.example/2025/03/04/tides").data["published"][:10] == "2025-03-04"


def test_japanese(parser):
    lines = [f"{n}番目の段落では、月の引力によって潮が満ちたり引いたりする仕組みを説明します。" for n in range(4)]
    page = f"""<html lang="ja"><title>潮の満ち引き｜海の新聞</title><div><h1>潮の満ち引き</h1><p>文：山田花子</p>
        <p>2025年3月4日</p></div><div>{"<br>".join(lines)}</div>"""
    result = wrapper(parser).extract(page, URL)
    assert result.status == "success"
    assert [result.data[key] for key in ("title", "author", "body")] == ["潮の満ち引き", ["山田花子"], "\n".join(lines)]
    assert result.data["published"][:10] == "2025-03-04"


def test_text_that_only_the_data_has(read):
    posts = [
        {"title": "Another", "content": TEXT.replace("tide", "wind")},
        {"title": "Why the tide turns", "content": TEXT},
    ]
    state = f'<script id="__NEXT_DATA__" type="application/json">{json.dumps({"props": posts})}</script>'
    for head in (state, linked(articleBody="\n".join(LINES))):
        result = read(head=head, text="Loading")
        assert (result.status, result.data["body"]) == ("success", "\n".join(LINES))


TEASERS = "".join(f'<div><h2><a href="/{n}">Story {n}</a></h2><p>{line}</p></div>' for n, line in enumerate(LINES))


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ({"top": "<h1>Page not found</h1>"}, "Page not found"),
        ({"top": "<h1>Just a moment...</h1>", "text": ""}, "Just a moment"),
        ({"text": "<form><input type=password></form>"}, "login"),
        ({"text": TEXT.replace("tide", "cookie")}, "consent"),
        ({"url": "https://courier.example/"}, "home page"),
        ({"text": f"{TEXT}<button>Add to basket</button>"}, "product"),
        ({"text": TEASERS}, "list"),
        ({"text": "<table>" + "<tr><td>Dover<td>6.1 m" * 50 + "</table>"}, "no running text"),
        ({"head": linked(isAccessibleForFree=False)}, "paywall"),
        ({"head": linked(), "text": "Loading"}, "next to no text"),
    ],
)
def test_what_is_no_article_is_a_failure(read, page, reason):
    result = read(**page)
    assert result.status == "failure"
    assert any(reason in problem.message for problem in result.problems)


@pytest.mark.parametrize(
    "page",
    [
        {"head": '<link rel="next" href="?page=2">'},
        {"text": f'{TEXT}<a href="tides/2/">2</a>'},
        {"text": f'{TEXT}<a href="?page=2">Next page</a>'},
        {"text": f'{TEXT}<a href="?page=2">2</a>', "url": f"{URL}?page=1"},
        {"text": f'{TEXT}<a rel="next" href="tides/page/2#top">More</a>'},
        {"text": f'{TEXT}<a href="tides_2.html">2</a>', "url": f"{URL}.html"},
        {"head": f'<link rel="canonical" href="{URL}"><link rel="next" href="{URL}/seite-2">', "url": None},
    ],
)
def test_the_first_of_several_pages_is_a_failure_that_keeps_its_part(read, page):
    result = read(**page)
    assert [(problem.field, problem.message.partition(URL)[0]) for problem in result.problems] == [
        ("body", "the text goes on at ")
    ]
    assert result.status == "failure" and result.data["body"].splitlines()[:6] == LINES


@pytest.mark.parametrize(
    "page",
    [
        {"head": '<link rel="next" href="tides-2">'},
        {"head": '<link rel="next" href="/posts/2">', "url": "https://courier.example/posts/1"},
        {"head": '<link rel="prev" href="/posts/1">', "url": "https://courier.example/posts/2"},
        {"text": f'{TEXT}<div id="comments"><a href="?page=1">1</a></div>', "url": f"{URL}?page=2"},
        {"text": f'{TEXT}<a href="/science?page=2">2</a>'},
        {"text": f'{TEXT}<a href="#note_2">2</a>'},
        {"text": f'{TEXT}<a href="?page=2#comments">2</a>'},
        {"text": f'{TEXT}<div id="comments"><a rel="next" href="?page=2">2</a></div>'},
    ],
)
def test_the_next_article_a_footnote_and_more_comments_are_no_second_page(read, page):
    assert read(**page).status == "success"


@pytest.mark.parametrize(
    "page",
    [
        {"text": f'{TEXT}<a href="{URL}/">1</a>', "url": f"{URL}/2/"},
        {"text": f'{TEXT}<a href="?page=1">1</a>', "url": f"{URL}?page=12"},
        {"head": f'<link rel="prev" href="{URL}/page/2">', "url": f"{URL}/page/3"},
    ],
)
def test_a_later_page_is_a_failure_that_names_the_first(read, page):
    result = read(**page)
    assert [(problem.field, problem.message) for problem in result.problems] == [("body", f"the text starts at {URL}")]


RECIPE = (
    '<script type="application/ld+json">{"@type": "Recipe", "recipeIngredient": ["200 g flour", "2 eggs"]}</script>'
)
INGREDIENTS = (
    "<ul><li><label><input type=checkbox>200 g flour</label><li><input type=checkbox><label>2 eggs</label></ul>"
)


def test_a_recipe_keeps_the_ingredients_that_are_ticked_off(read):
    result = read(head=RECIPE, text=TEXT + INGREDIENTS)
    assert result.status == "success" and "200 g flour\n2 eggs" in result.data["body"]


def test_a_recipe_whose_text_lacks_its_ingredients_is_a_failure(read):
    result = read(head=RECIPE, text=f"{TEXT}<aside>{INGREDIENTS}</aside>")
    assert [problem.message for problem in result.problems] == ["the text lacks ingredients of the page's recipe"]


def test_a_field_is_overridden_in_two_lines():
    own = elog.compile('@import "std:article"\nauthor(S, X) :- root(S), subelem(S, css(".who"), X).')
    result = own.extract(f'{H1}<p>By Ada Byron</p><i class="who">Li Wei</i>{TEXT}', URL)
    assert (result.status, result.data["title"], result.data["author"]) == ("success", "Why the tide turns", ["Li Wei"])
