from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elog

BODY = elog.compile("@model { body?: text [lines = true] = content() }")
NAMES = elog.compile('@model { name*: text = css("#b") / byline() }')
LINES = [f"Paragraph {n} tells, at the length of an ordinary sentence, how the tide comes and goes." for n in range(12)]
ASIDE = "<p>Something else entirely is said here, and at no smaller length than in the text itself.</p>"


def paragraphs(lines):
    return "".join(f"<p>{line}</p>" for line in lines)


def body(page, parser):
    wrapper = elog.compile("@model { body?: text [lines = true] = content() }", parser=parser)
    return (wrapper.extract(page).data["body"] or "").splitlines()


@pytest.mark.parametrize(
    "clutter",
    [
        f"<nav>{ASIDE}</nav>",
        f"<aside>{ASIDE}</aside>",
        f'<div role="dialog">{ASIDE}</div>',
        f'<div class="relatedPosts">{ASIDE}</div>',
        f'<div class="c-newsletter__box">{ASIDE}</div>',
        f'<section id="comments">{ASIDE * 40}</section>',
        f"<form>{ASIDE}<input></form>",
        f"<div hidden>{ASIDE}</div>",
        '<style>.x { display: none }</style><p class="x">Copied!</p>',
        '<ul><li><a href="/a">Another story</a><li><a href="/b">And a third one</a></ul>',
        "<header><h1>Tides</h1><p>4 March</p></header>",
    ],
)
def test_clutter_within_the_text_is_left_out(clutter, parser):
    assert body(f"<div>{paragraphs(LINES[:6])}{clutter}{paragraphs(LINES[6:])}</div>", parser) == LINES


@pytest.mark.parametrize("names", ["sidebar-right", "has-comments", "post tag-social", "newsletter-issue"])
def test_a_misleading_class_does_not_lose_the_text(names, parser):
    assert body(f'<div class="{names}">{paragraphs(LINES)}</div><div>{ASIDE}</div>', parser) == LINES


def test_text_without_paragraphs_is_found_under_a_misleading_class(parser):
    assert body(f'<div class="sidebar-left">{"<br>".join(LINES)}</div>', parser) == LINES


@given(st.lists(st.integers(1, 11), min_size=1, max_size=4, unique=True))
def test_a_text_in_several_containers_stays_whole(cuts):
    edges = [0, *sorted(cuts), len(LINES)]
    parts = (f'<div class="part"><div>{paragraphs(LINES[a:b])}</div></div>' for a, b in pairwise(edges))
    page = '<div class="ad">Buy</div>'.join(parts)
    assert BODY.extract(page).data["body"].splitlines() == LINES


def test_code_keeps_its_comments_and_text_stays_text(parser):
    page = f'{paragraphs(LINES)}<pre><span class="comment"># &lt;b&gt;</span>\nx = 1</pre>'
    assert body(page, parser) == [*LINES, "# <b>", "x = 1"]


@pytest.mark.parametrize("page", ["<p></p>", '<nav><a href="/">Home</a></nav>', "<rss><item/></rss>"])
def test_no_text_is_no_content(page, parser):
    assert body(page, parser) == []


@pytest.mark.parametrize(
    ("markup", "names"),
    [
        ("By Ada Byron", ["Ada Byron"]),
        ("Written by: Ada Byron, Li Wei &amp; Jan van der Berg", ["Ada Byron", "Li Wei", "Jan van der Berg"]),
        ("Ada Byron, Senior Editor, Acme Tools and Li Wei", ["Ada Byron", "Li Wei"]),
        ("Ada Byron, PhD | Reviewed by Li Wei", ["Ada Byron"]),
        ("Posted on March 4, 2025 by Ada Byron in Science", ["Ada Byron"]),
        ("<b>Ada Byron</b><i>Staff Writer</i><i>March 4, 2025</i>", ["Ada Byron"]),
        ("<div>Ada Byron</div><div>5 min read</div>", ["Ada Byron"]),
        ("Ada Byron (@ada)", ["Ada Byron"]),
        ("Ann McDonald, April Jones", ["Ann McDonald", "April Jones"]),
        ("Byron, Ada", ["Byron, Ada"]),
        ("Von Ursula von Arx und Jörg Öz", ["Ursula von Arx", "Jörg Öz"]),
        ("Por José Ortega y Gasset", ["José Ortega y Gasset"]),
        ("Por Ana Ruiz y Luis Soto", ["Ana Ruiz", "Luis Soto"]),
        ("作者：王芳、李伟", ["王芳", "李伟"]),
        ("https://social.example/ada", []),
        ("admin", []),
        ("By the numbers", []),
        ("Ada Byron writes about the sea", []),
    ],
)
def test_byline(markup, names):
    assert NAMES.extract(f'<meta charset="utf-8"><div id="b">{markup}</div>').data["name"] == names


def test_notice():
    wrapper = elog.compile("@model { said?: text = notice() }")
    assert wrapper.extract("<title>Tides</title>").data["said"] is None
    assert wrapper.extract("<h1>Page not found</h1><nav><a href='/'>Home</a></nav>").data["said"] == "Page not found"
