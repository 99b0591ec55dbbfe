"""Selection by how a PDF looks."""

import pytest
from reportlab.platypus import Table

import elog
from elog.engine.page import RawPage
from elog.io.documents import markup_of
from tests.io.documents.documents import GRID, drawn, pdf
from tests.support import values


def invoice(canvas):
    canvas.setFont("Helvetica-Bold", 18)
    canvas.drawString(72, 780, "Invoice")
    canvas.setFont("Helvetica", 10)
    for left, top, text in [(430, 740, "A-17"), (72, 740, "Bill to"), (330, 740, "Number:"), (72, 728, "Ada Quay")]:
        canvas.drawString(left, top, text)
    for left, text in [(72, "Terms"), (140, ":"), (170, "net"), (330, "Order : B-2")]:
        canvas.drawString(left, 650, text)
    canvas.drawString(72, 500, "Account No:12345")
    canvas.drawString(330, 500, "Paid $7.50")
    canvas.drawString(72, 680, "Due date: 4 March 2031")
    for row, (item, count, price) in enumerate(
        [("Item", "Qty", "Amount"), ("Rope", "2", "8.00"), ("Oar", "10", "90.00")]
    ):
        canvas.drawString(72, 600 - 16 * row, item)
        canvas.drawRightString(330, 600 - 16 * row, count)
        canvas.drawRightString(500, 600 - 16 * row, price)
    canvas.drawString(330, 400, "Total")
    canvas.drawString(400, 400, "120.00")
    canvas.line(400, 403, 431, 403)
    canvas.setFillColorRGB(1, 0, 0)
    canvas.drawRightString(500, 400, "98.00")
    canvas.drawString(72, 300, "1. First term")
    canvas.drawString(72, 286, "2. Second term")


def second_page(canvas):
    canvas.drawString(530, 400, "Other")
    canvas.drawString(72, 100, "Last")


INVOICE = drawn(invoice, second_page)


def beside(page, side, label, **options):
    return values(f'subtext(S, re("{label}"), L), {side}(L, X)', page, **options)


@pytest.mark.parametrize(
    ("side", "label", "found"),
    [
        ("rightof", "Number", ["A-17"]),
        ("leftof", "A-17", ["Number:"]),
        ("beneath", "Bill to", ["Ada Quay"]),
        ("rightof", "Due date", ["4 March 2031"]),
        ("beneath", "Amount", ["8.00"]),
        ("above", "90.00", ["8.00"]),
        ("rightof", "Terms", ["net"]),
        ("rightof", "Order", ["B-2"]),
        ("rightof", "Account No", ["12345"]),
        ("leftof", "12345", ["Account No:"]),
        ("leftof", "7.50", ["Paid"]),
        ("rightof", "Rope", ["2"]),
        ("rightof", "Total", ["120.00"]),
        ("beneath", "First term", ["Second term"]),
        ("rightof", "98.00", []),
        ("beneath", "Second term", []),
        ("above", "Last", []),
    ],
)
def test_an_invoice_s_values_stand_beside_their_labels(side, label, found, parser):
    assert beside(INVOICE, side, label, parser=parser) == found


def test_boxes_are_in_css_pixels_from_their_own_page_s_corner():
    rule = 'subtext(S, re("{}"), E), box(E, L, T, _, H), X = concat(L, " ", round(T), " ", H)'
    assert values(rule.format("Invoice"), INVOICE) == ["96 63 24"]
    assert values(rule.format("Last"), INVOICE) == ["96 976 16"]
    assert values('subelem(S, "//body", X), box(X, _, _, _, _)', INVOICE) == []


def test_styles_come_from_the_fonts_and_the_lines():
    def style(text, name):
        return values(f'subtext(S, re("{text}"), E), style(E, "{name}", X)', INVOICE)[0]

    assert (style("Invoice", "font-size"), style("Invoice", "font-weight")) == ("24px", "700")
    assert (style("98.00", "color"), style("Total", "color")) == ("rgb(255, 0, 0)", "rgb(0, 0, 0)")
    assert [style(text, "text-decoration-line") for text in ("120.00", "98.00")] == ["line-through", "none"]


def test_a_cell_is_given_whole_and_its_column_is_in_line():
    rows = [["Name", "Sum"], ["Long\nrope", "1"], ["Oar", "12,345,678.00"]]
    page = pdf(Table(rows, colWidths=150, style=[*GRID, ("ALIGN", (1, 1), (1, -1), "RIGHT")]))
    assert values('subelem(S, "//th", L), beneath(L, X)', page) == ["Long rope", "1"]
    assert values('subelem(S, "//td", X), style(X, "text-decoration-line", "underline")', page) == []


def test_the_converted_page_keeps_its_layout_out_of_its_tree(parser):
    saved = markup_of(RawPage(INVOICE), elog.Limits()) + "\n"
    assert beside(saved, "rightof", "Number", parser=parser) == ["A-17"]
    assert values('subelem(S, "//comment()", X)', saved, parser=parser) == []


@pytest.mark.parametrize("text", ["A-17", "4 March 2031", "120.00"])
def test_find_goes_by_the_label_where_a_paragraph_holds_several_texts(text):
    (best,) = elog.find(INVOICE, text, limit=1)
    assert best.values == (text,) and best.path.endswith("/ rightof()")
