import random
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from reportlab.graphics.charts.barcharts import VerticalBarChart
from reportlab.graphics.shapes import Drawing
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate, Paragraph, Spacer, Table

from elog.errors import ExtractionError, InputError, LimitError
from tests.io.documents.documents import GRID, STOCK, STYLES, drawn, pdf, saved, tables, texts, tree

WORDS = [
    "the",
    "tide",
    "turns",
    "under",
    "a",
    "harbour",
    "wall",
    "while",
    "boats",
    "wait",
    "for",
    "morning",
    "and",
    "rope",
]
LOOKS = {
    "none": [],
    "grid": GRID,
    "rows": [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")],
    "columns": [
        ("BOX", (0, 0), (-1, -1), 0.5, "black"),
        ("LINEAFTER", (0, 0), (-1, -1), 0.5, "black"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.5, "black"),
    ],
    "header": [("GRID", (0, 0), (-1, 0), 0.5, "black")],
    "stripes": [("ROWBACKGROUNDS", (0, 0), (-1, -1), ["lightgrey", "white"])],
    "right": [("ALIGN", (2, 0), (-1, -1), "RIGHT")],
    "centred": [("ALIGN", (0, 0), (-1, -1), "CENTER")],
}


def prose(seed, length=60):
    return " ".join(random.Random(seed).choices(WORDS, k=length)).capitalize() + "."


def body(text, **style):
    return Paragraph(text, ParagraphStyle("", STYLES["BodyText"], **style))


def two_columns(*story):
    frames = [Frame(left, 450, 250, 330) for left in (45, 305)]
    return saved(lambda stream: BaseDocTemplate(stream, pageTemplates=[PageTemplate(frames=frames)]).build(list(story)))


@pytest.mark.parametrize("look", LOOKS)
def test_a_table_between_paragraphs(look):
    root = tree(pdf(body(prose(1)), Spacer(1, 8), Table(STOCK, style=LOOKS[look]), body(prose(2))))
    assert tables(root) == [STOCK]
    assert texts(root, "//th") == STOCK[0]
    assert [element.tag for element in root.find(".//section")] == ["p", "table", "p"]
    assert texts(root, "//p") == [prose(1), prose(2)]


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.integers(3, 12),
    st.integers(2, 6),
    st.sampled_from(list(LOOKS)),
    st.sampled_from(["Helvetica", "Times-Roman", "Courier"]),
)
def test_any_table_of_labels_and_numbers_comes_back(seed, height, width, look, font):
    chance = random.Random(seed)
    rows = [[chance.choice(WORDS).title() + "s" for _ in range(width)]]
    rows += [
        [
            prose(chance.random(), chance.randint(1, 2))[:-1],
            *(f"{chance.uniform(0, 10 ** chance.randint(1, 4)):,.2f}" for _ in range(width - 1)),
        ]
        for _ in range(height)
    ]
    assert tables(tree(pdf(Table(rows, style=[("FONT", (0, 0), (-1, -1), font, 9), *LOOKS[look]])))) == [rows]


@pytest.mark.parametrize("look", ["none", "grid", "rows", "stripes"])
@pytest.mark.parametrize("place", ["TOP", "MIDDLE", "BOTTOM"])
def test_cells_that_wrap(look, place):
    rows = [
        ["Item", "Description", "Price"],
        *([f"Part {n}", prose(n, length), f"{n}.50"] for n, length in enumerate((14, 3, 24, 12, 18))),
    ]
    table = Table(
        [[body(cell) for cell in row] for row in rows],
        [70, 230, 60],
        style=[("VALIGN", (0, 0), (-1, -1), place), *LOOKS[look]],
    )
    assert tables(tree(pdf(table))) == [rows]


@pytest.mark.parametrize("look", ["none", "grid"])
def test_empty_cells_keep_their_place(look):
    rows = [
        ["Date", "Details", "Paid out", "Paid in", "Balance"],
        ["1 May", "Rent", "700.00", "", "300.00"],
        ["2 May", "Wages", "", "900.00", "1,200.00"],
        ["4 May", "Fuel", "50.00", "", "1,150.00"],
    ]
    assert tables(tree(pdf(Table(rows, style=LOOKS[look] + LOOKS["right"])))) == [rows]


def test_drawn_spans():
    rows = [["Port", "Landings", ""], ["", "2023", "2024"], ["North", "1", "2"], ["", "3", "4"]]
    root = tree(
        pdf(Table(rows, style=[*GRID, ("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (2, 0)), ("SPAN", (0, 2), (0, 3))]))
    )
    assert texts(root, "//*[@rowspan=2]") == ["Port", "North"]
    assert texts(root, "//th[@colspan=2]") == ["Landings"]
    assert len(root.xpath("//thead/tr")) == 2


def test_a_heading_centred_over_columns_spans_them():
    rows = [
        ["", "Landings", "", "Exports", ""],
        ["Port", "Cod", "Hake", "Cod", "Hake"],
        *([port, "10", "20", "30", "40"] for port in ("North", "South", "West")),
    ]
    root = tree(
        pdf(
            Table(
                rows,
                60,
                style=[("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0)), ("ALIGN", (1, 0), (-1, -1), "CENTER")],
            )
        )
    )
    assert texts(root, "//th[@colspan=2]") == ["Landings", "Exports"]
    assert tables(root)[0][2:] == rows[2:]


def test_tables_above_each_other_stay_two():
    assert tables(tree(pdf(Table(STOCK), Spacer(1, 14), Table(STOCK)))) == [STOCK, STOCK]


def test_a_typewritten_table_with_leaders():
    lines = [
        "Port          Boats   Crew",
        "-" * 26,
        "North ......     12    140",
        "South ......      7     61",
        "West .......    103    988",
    ]
    data = drawn(
        lambda canvas: [
            (canvas.setFont("Courier", 10), canvas.drawString(72, 700 - 12 * n, line)) for n, line in enumerate(lines)
        ]
    )
    assert tables(tree(data)) == [
        [["Port", "Boats", "Crew"], ["North", "12", "140"], ["South", "7", "61"], ["West", "103", "988"]]
    ]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_page_on_its_side(angle):
    def draw(canvas):
        canvas.translate(300, 400)
        canvas.rotate(angle)
        table = Table(STOCK, style=GRID)
        table.wrapOn(canvas, 300, 300)
        table.drawOn(canvas, 0, 0)

    assert tables(tree(drawn(draw))) == [STOCK]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0, 4]), st.sampled_from([0, 6]))
def test_two_columns_of_prose_are_read_in_order_and_are_no_table(seed, alignment, space):
    paragraphs = [prose(seed + n, 30 + (seed + n * 17) % 40) for n in range(6)]
    root = tree(two_columns(*(body(text, alignment=alignment, spaceBefore=space) for text in paragraphs)))
    assert tables(root) == []
    assert " ".join(texts(root, "//p")) == " ".join(paragraphs)


def test_a_table_beside_a_column_of_prose():
    root = tree(two_columns(body(prose(1, 250)), Spacer(1, 10), Table(STOCK), Spacer(1, 10), body(prose(2))))
    assert tables(root) == [STOCK]
    assert " ".join(texts(root, "//p")) == f"{prose(1, 250)} {prose(2)}"


def test_a_chart_is_no_table():
    chart, figure = VerticalBarChart(), Drawing(300, 150)
    chart.data, chart.categoryAxis.categoryNames, chart.barLabelFormat = [(3, 9, 5, 7, 9, 5)], list("ABCDEF"), "%d"
    chart.valueAxis.visibleGrid = chart.categoryAxis.visibleGrid = True
    figure.add(chart)
    assert tables(tree(pdf(figure, body(prose(1))))) == []


def test_headings_lists_and_links():
    def item(text, bullet, indent=0):
        return Paragraph(
            text, ParagraphStyle("", STYLES["BodyText"], leftIndent=indent + 24, bulletIndent=indent), bullet
        )

    root = tree(
        pdf(
            Paragraph("Harbour report", STYLES["Title"]),
            body(prose(1)),
            Paragraph("Stores", STYLES["Heading2"]),
            item("Rope", "•"),
            item("Hemp", "•", 24),
            item(prose(3, 30), "•"),
            body(
                'See <a href="https://example.com/?a=1&amp;b=2">the list</a> or <a href="javascript:alert(1)">this</a> &lt;script&gt;.'
            ),
            item("Moor", "1."),
            item("Unload", "2."),
            item("Leave", "3."),
            title="Harbour <b>",
        )
    )
    assert (texts(root, "//h1"), texts(root, "//h2"), texts(root, "//title")) == (
        ["Harbour report"],
        ["Stores"],
        ["Harbour <b>"],
    )
    assert (texts(root, "//ul/li/ul/li"), texts(root, "//section/ul/li[2]")) == (["Hemp"], [prose(3, 30)])
    assert texts(root, "//ol/li") == ["Moor", "Unload", "Leave"]
    assert [(link.text, link.get("href")) for link in root.iter("a")] == [("the list", "https://example.com/?a=1&b=2")]
    assert texts(root, "//p")[-1] == "See the list or this <script>."
    assert tables(root) == []


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("angle", [0, 90, 180])
def test_only_what_is_within_the_crop_box(rotation, angle):
    def draw(canvas):
        canvas.setPageRotation(rotation)
        canvas.setCropBox((100, 300, 300, 2000))
        for x, y in [(200, 400), (50, 400), (400, 400), (200, 200), (200, 1000)]:
            canvas.saveState()
            canvas.translate(x, y)
            canvas.rotate(angle)
            canvas.drawString(0, 0, f"{x}/{y}")
            canvas.restoreState()

    assert texts(tree(drawn(draw)), "//section") == ["200/400"]


def inner_html(element):
    return lxml.html.tostring(element, encoding="unicode", with_tail=False).partition(">")[2].rpartition("<")[0]


@pytest.mark.parametrize("look", ["none", "grid"])
@pytest.mark.parametrize(
    "markup",
    [
        "120<sup>1</sup>",
        "120 <sup>1, 2</sup>",
        "<sup>a</sup> 120",
        "$19<sup>99</sup>",
        "3×10<sup>-4</sup> m<sup>2</sup>",
    ],
)
def test_raised_characters_are_marked(markup, look):
    rows = [["Item", "Count", "Bay"], ["Rope", body(markup), "1"], ["Oars", "45", "2"], ["Lamps", "7", "3"]]
    root = tree(pdf(body(f"We hold {markup} now."), Spacer(1, 20), Table(rows, 90, style=LOOKS[look])))
    assert list(map(inner_html, root.xpath("//p | //tr[*[1] = 'Rope']/*[2]"))) == [f"We hold {markup} now.", markup]


@pytest.mark.parametrize("markup", ["120<sup>1</sup>", "<sup>a</sup>120", "120<sup>a,b</sup>"])
def test_a_footnote_mark_makes_no_column_and_no_header(markup):
    root = tree(
        pdf(
            Table([["Item", "Count", "Bay"], ["Rope", body(markup), "A"], ["Oars", "45", "B"], ["Lamps", "7", "C"]], 90)
        )
    )
    assert list(map(inner_html, root.xpath("//tbody/tr[1]/td"))) == ["Rope", markup, "A"]


def test_small_or_lowered_characters_are_not_raised():
    def draw(canvas):
        for x, y, size, text in [(72, 700, 30, "O"), (97, 712, 10, "nce upon a time")]:
            canvas.setFont("Helvetica", size)
            canvas.drawString(x, y, text)

    assert not tree(drawn(draw)).xpath("//sup")
    assert not tree(pdf(body('CO<sub>2</sub> 12<font size="6">50</font>'))).xpath("//sup")


def scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (40, 60), 200)), 0, 0, 595, 842)


def hello(canvas):
    canvas.drawString(72, 700, "Hello")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: drawn(scan), "scanned.*OCR"),
        (lambda: drawn(lambda canvas: (scan(canvas), canvas.drawString(9, 9, "Page 1"))), "scanned.*OCR"),
        (lambda: drawn(hello, encrypt="secret"), "encrypted"),
        (lambda: drawn(hello)[:300], "damaged"),
        (lambda: drawn(lambda canvas: None), "no text"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(make, message):
    with pytest.raises(InputError, match=message):
        tree(make())


def test_a_scanned_page_among_others_is_marked():
    assert tree(drawn(hello, scan)).xpath("//section[@data-scanned]/@data-page") == ["2"]


def test_limits():
    with pytest.raises(LimitError, match=r"3 pages.*--max-pdf-pages"):
        tree(drawn(hello, hello, hello), max_pdf_pages=2)
    with pytest.raises(LimitError, match="--max-cells"):
        tree(pdf(Table(STOCK)), max_cells=15)
    twice = zlib.compress(zlib.compress(b" " * 5_000_000))
    with pytest.raises(LimitError, match="unpacks"):
        tree(
            b"%PDF-1.4\n1 0 obj <</Filter [/FlateDecode /FlateDecode]>> stream\n" + twice + b"\nendstream",
            max_bytes=10**6,
        )


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_damage_anywhere_gives_a_page_or_a_message(seed):
    data, chance = (
        bytearray(pdf(body(prose(1)), Table(STOCK, style=GRID), pageCompression=0, invariant=1)),
        random.Random(seed),
    )
    for _ in range(12):
        data[chance.randrange(9, len(data))] = chance.choice(b"0123456789-. /(")
    try:
        assert tree(bytes(data)).xpath("//section")
    except ExtractionError as error:
        assert "PDF" in str(error)


def test_threads():
    files = [pdf(Table([*STOCK, [str(n)] * 4])) for n in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert [tables(root)[0][-1][0] for root in pool.map(tree, files)] == [str(n) for n in range(12)]


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(InputError, match=r'pip install "\.\[documents\]"'):
        tree(b"%PDF-1.4 without the library")


def test_a_process_that_exits_lets_a_thread_leave_the_pdf_first():
    code = """import sys, threading, time
from contextlib import suppress
from elog.errors import StoppedError
from elog.io.pdf import pdf_html, reader
from elog.limits import Limits

is_inside, read_drawing = threading.Event(), reader._read_drawing

def slowly(*given):
    is_inside.set()
    time.sleep(0.5)
    print("page", flush=True)
    return read_drawing(*given)

def read():
    with suppress(StoppedError):
        pdf_html(sys.stdin.buffer.read(), Limits())

reader._read_drawing = slowly
threading.Thread(target=read, daemon=True).start()
is_inside.wait()
"""
    data = drawn(*[lambda canvas: canvas.drawString(50, 700, "Lamp")] * 50)
    done = subprocess.run([sys.executable, "-c", code], input=data, capture_output=True, timeout=60, check=True)
    assert 0 < done.stdout.count(b"page") < 50
    assert not done.stderr


def test_check_boxes_and_radio_buttons_are_read_with_their_captions():
    def form(canvas):
        canvas.acroForm.checkbox(name="paid", checked=True, x=72, y=694, size=18)
        canvas.drawString(94, 700, "Paid in full")
        canvas.drawString(72, 600, "Gift wrap")
        canvas.acroForm.checkbox(name="gift", x=126, y=598, size=10)
        canvas.acroForm.checkbox(name="unseen", checked=True, x=72, y=550, annotationFlags="hidden")
        canvas.acroForm.checkbox(name="off the page", checked=True, x=2000, y=550)
        for x, way in ((72, "Post"), (120, "Courier")):
            canvas.acroForm.radio(name="way", value=way, selected=way == "Courier", x=x, y=498, size=12)
            canvas.drawString(x + 16, 500, way)

    lines = [paragraph.text_content() for paragraph in tree(drawn(form)).xpath("//p")]
    assert lines == ["☒ Paid in full", "Gift wrap ☐", "☐ Post ☒ Courier"]


@pytest.mark.parametrize("has_appearances", [True, False])
def test_a_filled_form_has_its_values_and_keeps_its_links(has_appearances):
    def form(canvas):
        canvas.drawString(72, 700, "Name:")
        canvas.acroForm.textfield(name="name", value="Ada Quay", x=112, y=694, height=20, borderWidth=0)
        canvas.acroForm.textfield(name="id", value="unseen", x=112, y=594, height=20, annotationFlags="hidden")
        canvas.acroForm.checkbox(name="paid", checked=True, x=72, y=500)
        canvas.drawString(72, 400, "Terms")
        canvas.linkURL("https://quay.example/", (70, 395, 120, 412))

    data = drawn(form)
    page = tree(data if has_appearances else data.replace(b"/AP ", b"/XX "))
    assert page.xpath("normalize-space(//body)") == "Name: Ada Quay ☒ Terms"
    assert page.xpath("//a/@href") == ["https://quay.example/"]
