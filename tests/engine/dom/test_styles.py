import pytest

import elog
from elog.engine.dom.styles import StyleSheet
from tests.support import selected

BODY = '<div id=v class=box>a<span id=i class="x md:y" data-k=on><b>X</b></span>b</div>'
HIDE = ".x{display:none}"


@pytest.mark.parametrize(
    "css",
    [
        HIDE,
        "p, #i { color: red; VISIBILITY : Hidden }",
        "SPAN{DISPLAY:NONE}",
        ".box>span.x{display:none}",
        "body .box [data-k='on']{display:none}",
        "@charset 'utf-8'; /* a, { */ .x /* b */ { content: '}'; display: none }",
        "<!-- .x{display:none} -->",
        "@media screen{.x{display:none}}",
        "@media (min-width:1px){p{color:red}}" + HIDE,
        ".x{display:block}" + HIDE,
        HIDE + "span{display:block} .x.open{display:block} .other .x{display:block} .x::after{display:block}",
        HIDE + "@media print{.x{display:block}}",
        ".x{display:none!important} #i{display:block}",
    ],
)
def test_a_simple_rule_hides_text(css, parser):
    assert selected("//div", f"<style>{css}</style>{BODY}", parser=parser) == ["ab"]


@pytest.mark.parametrize(
    "head",
    [
        "<style>/* .x{display:none} */</style>",
        "<style>p{content:'.x{display:none}'}</style>",
        "<style>@media (max-width:600px){p{color:red} .x{display:none}}</style>",
        "<style>@supports (display:grid){.x{display:none}}</style>",
        "<style>.X, .xx, .other .x, body>.x, .x:hover, .x:not(.x), .x::before, p+.x{display:none}</style>",
        "<style>.other{.x{display:none}}</style>",
        "<style>.x{backface-visibility:hidden; overflow-y:hidden}</style>",
        "<style>.x{display:none;display:inline}</style>",
        "<style>.x{visibility:hidden} b{visibility:visible}</style>",
        f"<style media=print>{HIDE}</style>",
        f"<style media='(max-width:600px)'>{HIDE}</style>",
        f"<noscript><style>{HIDE}</style></noscript>",
        f"<template><style>{HIDE}</style></template>",
        f"<style>{HIDE}</style><style>.x{{display:inline}}</style>",
        f"<style>.box .x{{display:inline}}{HIDE}</style>",
        f"<style>{HIDE} .box:hover .x{{display:inline}}</style>",
        f"<style>{HIDE} @media (min-width:9px){{.md\\:y{{display:inline}}}}</style>",
        "<html class=no-js><style>.no-js .x{display:none}</style>",
    ],
)
def test_in_doubt_text_is_visible(head, parser):
    assert selected("//div", head + BODY, parser=parser) == ["aXb"]


def test_two_hiding_declarations_in_a_block_make_no_suspects_of_the_sheet_before_it():
    css = "a,b{color:rgb(0,0,0)} .x{display:none;visibility:hidden} .y{display:none}"
    assert StyleSheet(((css, True),)).filter == ".x,.y"


def test_an_inline_style_shows_it_again(parser):
    page = f"<style>{HIDE}</style><p>a<i class=x style='display:inline'>X</i><p>b<i class=x>Y</i>"
    assert selected("//p", page, parser=parser) == ["aX", "b"]


def test_a_selected_element_and_those_in_it_keep_their_text(parser):
    assert selected("//span | //b", f"<style>{HIDE}</style>{BODY}", parser=parser) == ["X", "X"]


@pytest.mark.parametrize(
    "page",
    [
        "<style>body{display:none}</style>a b",
        f"<style>{HIDE}</style><div><div class=x>a b</div></div>",
        f"<style>{HIDE}</style><div class=x><p>a<p>b</div>",
        f"<style>{HIDE}</style><div>a</div><div class=x role=tabpanel>b</div>",
    ],
)
def test_a_container_is_hidden_only_for_now(page, parser):
    assert selected("/html", page, parser=parser) == ["a b"]


def test_a_hidden_amount_is_no_price(parser):
    (price,) = selected("//p", f"<style>{HIDE}</style><p><i class=x>$0.00</i>$20.00", "price", parser=parser)
    assert price["amount"] == 20


def test_the_learner_finds_a_text_as_a_reader_sees_it():
    def page(first, last):
        return f"<style>{HIDE}</style><p>Shop</p><h1>{first} <i class=x>7</i> {last}</h1><p>End</p>"

    wrapper = elog.learn([(page("Red", "kettle"), {"name": "Red kettle"}), (page("Big", "pan"), {"name": "Big pan"})])
    assert wrapper.extract(page("Old", "cup")).data == {"name": "Old cup"}


@pytest.mark.parametrize(
    ("css", "amount"),
    [
        (".x{text-decoration:line-through}", 20),
        ("p > .x { TEXT-DECORATION-LINE: LINE-THROUGH }", 20),
        ("span{text-decoration:none} .x{text-decoration:red line-through 2px}", 20),
        (".x{text-decoration:line-through} .y{text-decoration-color:red}", 20),
        ("span{text-decoration:line-through} .x{text-decoration:none}", 30),
        (".x{text-decoration:line-through} p .x{text-decoration:underline}", None),
        (".x:hover{text-decoration:line-through}", None),
        ("@media print{.x{text-decoration:line-through}}", None),
        (".x{color:red} .line-through{text-decoration:line-through}", None),
    ],
)
def test_a_simple_rule_strikes_a_price_through(css, amount, parser):
    page = f"<style>{css}</style><h1>Lamp</h1><p><span class=x>$30</span> <span class=y>$20</span></p>"
    price = elog.compile('@model { v: price = "//p" }', parser=parser).extract(page).data["v"]
    assert (price and price["amount"]) == amount


def test_a_price_that_a_rule_strikes_through_is_a_product_s_former_one():
    page = "<style>.x{text-decoration:line-through}</style><h1>Lamp</h1><div class=x>$30</div><div>$20</div>"
    result = elog.load("std:product").extract(page + "<button>Add to cart</button>")
    assert (result.status, result.data["price"]["amount"], result.data["regular_price"]["amount"]) == (
        "success",
        20,
        30,
    )
