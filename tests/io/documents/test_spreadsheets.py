import csv
import io
from datetime import date, datetime, time, timedelta

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import elog
from elog.errors import InputError, LimitError
from elog.io.tables.reader import read_table
from tests.io.documents.documents import STOCK, patched, saved, tables, texts, tree, xlsx
from tests.support import data

SHEET = "xl/worksheets/sheet1.xml"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (4006381333931, "General", "4006381333931"),
        (1200, "General", "1200"),
        (True, "General", "TRUE"),
        ("007", "@", "007"),
        (7, "@", "7"),
        (42, "00000", "00042"),
        (5551234, "000-0000", "555-1234"),
        (0.256, "0.0%", "25.6%"),
        (0.07, "0%", "7%"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.##", ".5"),
        (-0.001, "0.00", "0.00"),
        (1234567.891, "#,##0.00", "1,234,567.89"),
        (-5, '"$"#,##0.00', "-$5.00"),
        (-1234, "#,##0_);[Red](#,##0)", "(1,234)"),
        (12.5, "#,##0.00\\ [$€-407]", "12.50 €"),
        (12.5, "#,##0.00 €", "12.50 €"),
        (2500000, '0.0,," m"', "2.5 m"),
        (3, '0 "days"', "3 days"),
        (0, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$-"),
        (12345, "0.00E+00", "1.23E+04"),
        (0.00099999, "0.0E+00", "1.0E-03"),
        (1.75, "# ?/?", "1 3/4"),
        (0.5, "?/8", "4/8"),
        (2125551234, "[<=9999999]###-####;(###) ###-####", "(212) 555-1234"),
        (date(2025, 3, 4), "mm-dd-yy", "2025-03-04"),
        (date(2025, 3, 4), "dd/mm/yyyy", "04/03/2025"),
        (date(1900, 2, 1), "yyyy-mm-dd", "1900-02-01"),
        (date(2025, 3, 4), "dddd, mmmm d, yy", "Tuesday, March 4, 25"),
        (datetime(2025, 3, 4, 15, 6, 7), "d mmm yyyy h:mm AM/PM", "4 Mar 2025 3:06 PM"),
        (time(9, 5), "hh:mm", "09:05"),
        (time(0, 1, 2, 500000), "mm:ss.0", "01:02.5"),
        (timedelta(hours=30, minutes=5), "[h]:mm:ss", "30:05:00"),
    ],
)
def test_a_cell_reads_as_it_is_shown(value, code, shown):
    book = xlsx([["x"], [value]], lambda sheet: setattr(sheet["A2"], "number_format", code))
    assert texts(tree(book), "//td") == [shown]


@settings(max_examples=60)
@given(
    st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300),
    st.text('0#?.,%/E+-;"[]hmsdy@\\_ <1', min_size=1, max_size=10),
)
def test_no_format_code_makes_a_workbook_unreadable(value, code):
    assert (
        texts(tree(xlsx([["x"], [value], ["y"]], lambda sheet: setattr(sheet["A2"], "number_format", code))), "//td")[
            -1
        ]
        == "y"
    )


def test_rules_get_the_exact_date_and_number():
    def change(sheet):
        sheet.parent.epoch = CALENDAR_MAC_1904
        sheet["A2"].number_format, sheet["B2"].number_format = "dd/mm/yy", "0%"

    rules = '@model { day: date  share: text } day(S, X) :- root(S), subelem(S, "//td[1]", X). share(S, X) :- root(S), subelem(S, "//td[2]/@data-value", X).'
    found = data(rules, xlsx([["Day", "Share"], [date(2025, 3, 4), 0.125]], change))
    assert (str(found["day"]), found["share"]) == ("2025-03-04", "0.125")


@pytest.mark.parametrize(
    ("value", "code", "kind", "expected"),
    [
        (12.49, "#,##0", "number", 12.49),
        (-7, "0.00;[Red]0.00", "int", -7),
        (-1200, "#,##0.00_);(#,##0.00)", "number", -1200),
        (1234567, '0.0,," M"', "int", 1234567),
        (0.12345, "0%", "number", 12.345),
        (12.345, '0"%"', "number", 12.345),
        (1.299, "General", "price", "1.299 None"),
        (12.499, '"$"0.00', "price", "12.499 USD"),
        (12.5, '"$"0.00', "price", "12.50 USD"),
        (datetime(2025, 3, 4, 15, 6), "hh:mm", "datetime", "2025-03-04T15:06:00"),
        (timedelta(hours=30, minutes=5), "[h]:mm", "number", None),
    ],
)
def test_a_type_reads_the_value_and_not_the_display(value, code, kind, expected):
    book = xlsx([["x"], [value]], lambda sheet: setattr(sheet["A2"], "number_format", code))
    found = elog.compile(f'@model {{ v: {kind} }} v(S, X) :- root(S), subelem(S, "//td", X).').extract(book).data["v"]
    assert (f"{found['amount']} {found['currency']}" if kind == "price" else found) == expected


def test_a_web_page_s_sort_key_is_no_value():
    assert data('@model { v: int } v(S, X) :- root(S), subelem(S, "//td", X).', "<td data-value=1>50") == {"v": 50}


@pytest.mark.parametrize(("area", "linked"), [("B2:C3", "efhi"), ("B2:XFD1048576", "efhikl"), ("C3", "i")])
def test_a_link_covers_its_range(area, linked):
    book = xlsx(
        map(list, ["abc", "def", "ghi", "jkl"]), lambda sheet: setattr(sheet["B2"], "hyperlink", "https://example.com/")
    )
    book = patched(book, SHEET, lambda xml: xml.replace(b'ref="B2"', f'ref="{area}"'.encode()))
    assert texts(tree(book), "//a") == list(linked)


def test_a_merged_range_hides_the_values_under_it():
    merges = b'</sheetData><mergeCells><mergeCell ref="A2:B2"/><mergeCell ref="A3:B3"/></mergeCells>'
    book = xlsx([["a", "b", "c"], [None, "old", 1], ["new", "old", 2]])
    book = patched(book, SHEET, lambda xml: xml.replace(b"</sheetData>", merges))
    assert tables(tree(book)) == [[["a", "b", "c"], ["", "", "1"], ["new", "2"]]]


def test_a_sheet_without_a_part():
    def with_sheet(attributes):
        entry = f'<sheet xmlns:r="{RELATIONSHIPS}" name="Macros" sheetId="9" {attributes}/></sheets>'.encode()
        return tree(patched(xlsx(STOCK), "xl/workbook.xml", lambda xml: xml.replace(b"</sheets>", entry)))

    for attributes in ('r:id="" state="veryHidden"', 'r:id="lost" state="hidden"', ""):
        assert tables(with_sheet(attributes)) == [STOCK]
    with pytest.raises(InputError, match="damaged"):
        with_sheet('r:id="lost"')


def test_titles_merged_cells_links_and_hidden_sheets():
    def change(sheet):
        for area in ("A1:C1", "A3:A4", "B3:C3", "A5:A6"):
            sheet.merge_cells(area)
        sheet["B5"].hyperlink, sheet["C5"].hyperlink = "https://example.com/a", "javascript:alert(1)"
        sheet.title = "<Ports>"
        sheet.parent.create_sheet("Secret").append(["hush"])
        sheet.parent["Secret"].sheet_state = "hidden"
        sheet.parent.create_sheet("Blank")

    root = tree(
        xlsx([["Catch"], [], ["Port", "Landings"], [None, "Cod", "Hake"], ["North", "<i>", 2], [None, 3, 4]], change)
    )
    assert (texts(root, "//h2"), texts(root, "//p")) == (["<Ports>", "Blank"], ["Catch"])
    assert tables(root) == [[["Port", "Landings"], ["Cod", "Hake"], ["North", "<i>", "2"], ["3", "4"]]]
    assert (texts(root, "//*[@rowspan=2]"), texts(root, "//thead//*[@colspan=2]")) == (["Port", "North"], ["Landings"])
    assert root.xpath("//a/@href") == ["https://example.com/a"]


def test_formulas(tmp_path):
    def save(stream):
        with xlsxwriter.Workbook(stream) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["n", "text", "error"])
            for column, (formula, value) in enumerate([("=2*3", 6), ('="a"&"b"', "ab"), ("=1/0", "#DIV/0!")]):
                sheet.write_formula(1, column, formula, None, value)

    assert texts(tree(saved(save)), "//td") == ["6", "ab", "#DIV/0!"]
    (tmp_path / "t.xlsx").write_bytes(uncalculated := xlsx([["a", "b"], [1, "=A2*2"]]))
    assert tree(uncalculated).xpath("//td[not(text())]/@data-formula") == ["A2*2"]
    assert read_table(tmp_path / "t.xlsx", ["a"]) == [("1",)]
    with pytest.raises(InputError, match=r":2: the formula in the column 'b' has never been calculated"):
        read_table(tmp_path / "t.xlsx", ["b"])


def test_a_far_cell_and_a_vast_merge_cost_nothing():
    book = xlsx([["a"]], lambda sheet: sheet.cell(1_048_576, 16_384, "z"))
    book = patched(
        book,
        SHEET,
        lambda xml: xml.replace(
            b"</sheetData>", b'</sheetData><mergeCells><mergeCell ref="A1:XFC1048575"/></mergeCells>'
        ),
    )
    assert tree(book).body.text_content().split() == ["Sheet", "a", "z"]


def test_limits():
    with pytest.raises(LimitError, match="--max-cells"):
        tree(xlsx(STOCK), max_cells=15)
    with pytest.raises(LimitError, match="--max-cells"):
        tree(xlsx([[None] * n + [1] for n in range(20)]), max_cells=100)
    with pytest.raises(LimitError, match="--max-cells"):
        tree(b"a,b\n1,2\n3,4\n", "t.csv", max_cells=5)
    with pytest.raises(LimitError, match=r"unpacks.*--max-bytes"):
        tree(patched(xlsx(STOCK), SHEET, lambda xml: xml + b" " * 2_000_000), max_bytes=1_000_000)
    with pytest.raises(LimitError, match="--max-bytes"):
        tree(xlsx([["x" * 30_000]] * 50), max_bytes=1_000_000)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda book: book[:-200], "damaged"),
        (lambda book: patched(book, SHEET, lambda xml: xml[:-50]), "damaged"),
        (lambda book: patched(book, SHEET, lambda xml: xml.replace(b'r="A2"', b'r="?"')), "damaged"),
        (lambda book: patched(book, "_rels/.rels", lambda xml: b"<none/>"), "zip archive, but not"),
        (lambda book: bytes.fromhex("d0cf11e0a1b11ae1") + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        (lambda book: bytes.fromhex("d0cf11e0a1b11ae1") + bytes(500), "save it as XLSX"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(spoil, message, tmp_path):
    (tmp_path / "t.xlsx").write_bytes(book := spoil(xlsx(STOCK)))
    for read in (lambda: tree(book), lambda: read_table(tmp_path / "t.xlsx", ["code"])):
        with pytest.raises(InputError, match=message):
            read()


def test_the_table_reader_takes_a_workbook_as_people_keep_it(tmp_path):
    def change(sheet):
        sheet["B4"].number_format = "000"
        sheet.merge_cells("D4:D5")
        sheet.parent.create_sheet("Read me", 0).append(["Prices are net"])

    header = [None, " PART code ", "Item", "Shelf"]
    (tmp_path / "t.xlsx").write_bytes(
        xlsx(
            [
                ["Stock list"],
                [],
                header,
                [None, 7, "Brass\xa0cleat ", "A"],
                [None, "018", "Chain"],
                [],
                header,
                [None, 204, "Lamp"],
            ],
            change,
        )
    )
    assert read_table(tmp_path / "t.xlsx", ["item", "part_code", "shelf"]) == [
        ("Brass cleat", "007", "A"),
        ("Chain", "018", "A"),
        ("Lamp", "204", ""),
    ]
    with pytest.raises(InputError, match=r"t.xlsx: \[Sheet\]:3: the header has no column 'price'"):
        read_table(tmp_path / "t.xlsx", ["item", "price"])
    assert data(
        "@model { v*: text } @relation r(item). v(S, X) :- root(S), r(X).", "<p>", relations={"r": tmp_path / "t.xlsx"}
    )["v"] == ["Brass cleat", "Chain", "Lamp"]


@settings(max_examples=60)
@given(
    st.lists(
        st.lists(st.text('ab1 ,;|"<&é', min_size=1).map(str.strip).filter(bool), min_size=3, max_size=3),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_csv_comes_back(body, delimiter, encoding):
    rows, text = [["x", "y", "z"], *body], io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    assert tables(tree(text.getvalue().encode(encoding), "t.csv")) == [rows]


@pytest.mark.parametrize(
    ("text", "titles", "rows"),
    [
        (
            '"Stock, May\n\nname;price\nRope;1,5\n\nLamp;2,0\n',
            ['"Stock, May'],
            [["name", "price"], ["Rope", "1,5"], ["Lamp", "2,0"]],
        ),
        ("name\nRope, tarred\nLamp\nOar\n", [], [["name"], ["Rope, tarred"], ["Lamp"], ["Oar"]]),
        ("a,b,c\n1\n1,2,3,4\n", [], [["a", "b", "c", ""], ["1", "", "", ""], ["1", "2", "3", "4"]]),
        ("<b>a</b>,b\n1,2\n", [], [["<b>a</b>", "b"], ["1", "2"]]),
        (",x\nRope,1\n", [], [["", "x"], ["Rope", "1"]]),
        (
            "a,b\n1,2,3,4,5\n6,7\n8,9\n",
            [],
            [["a", "b", "", "", ""], ["1", "2", "3", "4", "5"], ["6", "7", "", "", ""], ["8", "9", "", "", ""]],
        ),
    ],
)
def test_awkward_csv(text, titles, rows):
    root = tree(text.encode(), "t.csv")
    assert (texts(root, "//p"), tables(root)) == (titles, [rows])


def test_the_charset_of_a_response():
    assert texts(tree("a,b\nЯкорь,1\n".encode("koi8-r"), content_type="text/csv; charset=KOI8-R"), "//td") == [
        "Якорь",
        "1",
    ]


@pytest.mark.parametrize(
    ("encoding", "charset"),
    [("cp1251", ""), ("cp1251", "utf-8"), ("cp1251", "hex"), ("cp855", "cp855"), ("utf-8", "us-ascii"), ("utf-16", "koi8-r"), ("utf-16-le", "utf-16le")],
)  # fmt: skip
def test_a_charset_counts_unless_the_bytes_show_better(encoding, charset):
    data = "a,b\nлампа,1\n".encode(encoding)
    assert texts(tree(data, content_type=f"text/csv; charset={charset}"), "//td") == ["лампа", "1"]


def test_a_small_file_that_makes_too_much_html_is_told_so():
    with pytest.raises(LimitError, match=r"as HTML, the document is larger than 100 bytes.*--max-bytes"):
        tree(b"a,b\n1,2\n", "t.csv", max_bytes=100)
