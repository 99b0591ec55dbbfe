import io
from email.message import EmailMessage

import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image

from elog.errors import InputError, LimitError
from tests.io.documents.documents import STOCK, patched, saved, tables, texts, tree, word, word_table, xlsx


def add_raw(document, inner):
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'r', 'm')}>{inner}</w:p>"))


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(code, result, data=""):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{mark}">{inner}</w:fldChar></w:r>'
        for mark, inner in [("begin", data), ("separate", ""), ("end", "")]
    )
    return begin + code + separate + result + end


def math(**parts):
    return "".join(f"<m:{tag}><m:r><m:t>{text}</m:t></m:r></m:{tag}>" for tag, text in parts.items())


def add_part(document, name, media_type, data, kind):
    return document.part.relate_to(Part(PackURI(f"/word/{name}"), media_type, data, document.part.package), kind)


def add_notes(document, kind, notes):
    inner = "".join(f'<w:{kind} w:id="{key}"><w:p>{run(text)}</w:p></w:{kind}>' for key, text in notes.items())
    data = f"<w:{kind}s {nsdecls('w')}>{inner}</w:{kind}s>".encode()
    add_part(document, f"{kind}s.xml", "application/xml", data, getattr(RELATIONSHIP_TYPE, f"{kind.upper()}S"))


def reference(key, kind="footnote"):
    return f'<w:r><w:{kind}Reference w:id="{key}"/></w:r>'


def embedding(data, media_type, write=lambda document: None):
    def write_all(document):
        document.add_paragraph("Before")
        key = add_part(document, "chunk.dat", media_type, data, RELATIONSHIP_TYPE.A_F_CHUNK)
        document.add_paragraph("After")._p.addprevious(parse_xml(f'<w:altChunk {nsdecls("w", "r")} r:id="{key}"/>'))
        write(document)

    return word(write_all)


def mht(markup):
    message = EmailMessage()
    message.set_content(markup, "html", "koi8-r", "quoted-printable")
    message.add_related(b"GIF89a", "image", "gif")
    return message.as_bytes()


def test_structure():
    def write(document):
        document.add_heading("Report", 1)
        document.add_heading("Stores", 2)
        paragraph = document.add_paragraph("<script> & ")
        paragraph.add_run("bo").bold = paragraph.add_run("ld").bold = True
        paragraph.add_run("unseen").font.hidden = True
        for text, style in [
            ("Rope", "List Bullet"),
            ("Hemp", "List Bullet 2"),
            ("Oars", "List Bullet"),
            ("Moor", "List Number"),
            ("Unload", "List Number"),
            ("Then", None),
            ("Leave", "List Number"),
        ]:
            document.add_paragraph(text, style)
        word_table(document, STOCK)
        document.sections[0].footer.paragraphs[0].text = "Harbour office"

    root = tree(word(write))
    assert [element.tag for element in root.body] == ["h1", "h2", "p", "ul", "ol", "p", "ol", "table", "footer"]
    assert (texts(root, "//p")[0], texts(root, "//strong")) == ("<script> & bold", ["bold"])
    assert (texts(root, "//ul/li/ul/li"), texts(root, "//ol[@start=3]/li")) == (["Hemp"], ["Leave"])
    assert (tables(root), texts(root, "//th")) == ([STOCK], STOCK[0])


def test_merged_and_nested_cells():
    def write(document):
        table = word_table(document, [["Port", "Landings", ""], ["", "Cod", "Hake"], ["North", "1", ""]])
        table.cell(0, 0).merge(table.cell(1, 0))
        table.cell(0, 1).merge(table.cell(0, 2))
        table.cell(2, 2).add_table(1, 1).cell(0, 0).text = "inner"

    root = tree(word(write))
    assert (texts(root, "//th[@rowspan=2]"), texts(root, "//th[@colspan=2]")) == (["Port"], ["Landings"])
    assert (texts(root, "//thead/tr[2]/th"), texts(root, "//td//td")) == (["Cod", "Hake"], ["inner"])


def test_links_fields_and_tracked_changes():
    def write(document):
        good, bad = (
            document.part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, True)
            for url in ('https://example.com/"a', " java\tscript:alert(1)")
        )
        begin, separate, end = (
            f'<w:r><w:fldChar w:fldCharType="{mark}"/></w:r>' for mark in ("begin", "separate", "end")
        )
        add_raw(
            document,
            f"""
            <w:hyperlink r:id="{good}"><w:r><w:t>1</w:t></w:r></w:hyperlink><w:hyperlink r:id="{bad}"><w:r><w:t>2</w:t></w:r></w:hyperlink>
            {begin}<w:r><w:instrText>HYPERLINK "https://example.com/b"</w:instrText></w:r>{separate}<w:r><w:t>3</w:t></w:r>{end}
            <w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins><w:r><w:t>4</w:t></w:r></w:ins>
            <w:sdt><w:sdtContent><w:r><w:t>5</w:t></w:r></w:sdtContent></w:sdt>""",
        )

    root = tree(word(write))
    assert texts(root, "//p") == ["12345"]
    assert [(link.text, link.get("href")) for link in root.iter("a")] == [
        ("1", 'https://example.com/"a'),
        ("3", "https://example.com/b"),
    ]


BOX = f"<w:pict><w:txbxContent><w:p>{run('boxed')}</w:p></w:txbxContent></w:pict>"


@pytest.mark.parametrize(
    ("inner", "shown"),
    [
        (f'<w:r><w:sym w:font="Symbol" w:char="F0B1"/></w:r>{run(5)}', ["±5"]),
        ('<w:r><w:sym w:font="Wingdings" w:char="00FC"/><w:sym w:font="Arial" w:char="20AC"/></w:r>', ["✓€"]),
        (run("m\uf057", '<w:rFonts w:ascii="Symbol"/>') + run("m"), ["μΩm"]),
        ('<w:r xmlns:c="c"><c:AlternateContent><c:Choice><c:symEx c:char="1F60A"/></c:Choice><c:Fallback><w:t>?</w:t></c:Fallback></c:AlternateContent></w:r>', ["😊"]),
        (f"<w:r><w:ruby><w:rt>{run('おおさか')}</w:rt><w:rubyBase>{run('大阪')}</w:rubyBase></w:ruby></w:r>{run('港')}", ["大阪港"]),
        (field("", "", '<w:ffData><w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox></w:ffData>'), ["☒"]),
        (field("", "", '<w:ffData><w:checkBox><w:default/><w:checked w:val="0"/></w:checkBox></w:ffData>'), ["☐"]),
        (field("", "", '<w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="S"/><w:listEntry w:val="M"/></w:ddList></w:ffData>'), ["M"]),
        (field(field("", run("condition")), run("outcome")), ["outcome"]),
        (f"{run(1)}<m:oMath><m:f>{math(num=1, den='n+1')}</m:f></m:oMath>", ["1 1/(n+1)"]),
        (f"<m:oMath><m:rad><m:deg/>{math(e=2)}</m:rad><m:d>{math(e='x')}</m:d><w:del>{math(e=9)}</w:del></m:oMath>", ["√2(x)"]),
        (f"<w:r>{BOX}</w:r>{run('text')}", ["text", "boxed"]),
        (f"<w:del><w:r>{BOX}</w:r></w:del><w:r><w:rPr><w:vanish/></w:rPr>{BOX}</w:r>", []),
    ],
)  # fmt: skip
def test_a_paragraph_reads_as_word_shows_it(inner, shown):
    assert texts(tree(word(lambda document: add_raw(document, inner))), "//p") == shown


def test_styles_hide_strike_and_raise():
    def write(document):
        document.styles.add_style("Draft", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
        document.styles.add_style("Old", WD_STYLE_TYPE.CHARACTER).font.double_strike = True
        document.styles.add_style("Cents", WD_STYLE_TYPE.CHARACTER).font.superscript = True
        paragraph = document.add_paragraph("unseen", "Draft")
        paragraph.add_run("30", "Old").font.hidden = paragraph.add_run("99", "Cents").font.hidden = False
        add_raw(document, f"<m:oMath><m:sSup>{math(e=10, sup=3)}</m:sSup></m:oMath>")

    root = tree(word(write))
    assert (texts(root, "//p"), texts(root, "//del"), texts(root, "//sup")) == (["103", "3099"], ["30"], ["3", "99"])


def test_deleted_paragraph_marks_and_cells():
    def write(document):
        document.add_paragraph("bour")
        add_raw(document, f"<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{run('Har')}")
        cell = word_table(document, [["old", "new"]]).cell(0, 0)
        cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:cellDel {nsdecls('w')}/>"))

    assert texts(tree(word(write)), "//p | //td") == ["Harbour", "new"]


@pytest.mark.parametrize("used", [False, True])
def test_headers_that_are_switched_off(used):
    def write(document):
        section = document.sections[0]
        for name in ("header", "first_page_header", "even_page_footer"):
            getattr(section, name).paragraphs[0].text = name
        section.different_first_page_header_footer = document.settings.odd_and_even_pages_header_footer = used

    assert set(texts(tree(word(write)), "//p")) == {"header", *["first_page_header", "even_page_footer"] * used}


def test_notes_are_numbered_in_the_order_of_their_references():
    def write(document):
        add_notes(document, "footnote", {1: "continued", 2: "Last", 3: "Deleted", 4: "Starred", 7: "First"})
        add_notes(document, "endnote", {2: "End"})
        starred = '<w:r><w:footnoteReference w:customMarkFollows="1" w:id="4"/><w:t>*</w:t></w:r>'
        add_raw(
            document, f"{reference(7)}<w:del>{reference(3)}</w:del>{starred}{reference(2, 'endnote')}{reference(2)}"
        )

    root = tree(word(write))
    notes = [
        (link.findtext("sup"), root.get_element_by_id(link.get("href")[1:]).text_content()) for link in root.iter("a")
    ]
    assert notes == [("[1]", "First"), ("*", "Starred"), ("[i]", "End"), ("[2]", "Last")]
    assert texts(root, "//aside/div") == ["First", "Starred", "Last", "End"]


@pytest.mark.parametrize(
    ("settings", "marks"),
    [
        ('<w:numRestart w:val="eachSect"/>', "[1] [2] [1]"),
        ('<w:numFmt w:val="upperRoman"/><w:numStart w:val="48"/>', "[XLVIII] [XLIX] [L]"),
        ('<w:numFmt w:val="lowerLetter"/><w:numStart w:val="25"/>', "[y] [z] [aa]"),
        ('<w:numFmt w:val="chicago"/>', "[*] [†] [‡]"),
    ],
)
def test_sections_say_how_notes_are_numbered(settings, marks):
    def write(document):
        properties = f"<w:footnotePr {nsdecls('w')}>{settings}</w:footnotePr>"
        document.element.body.sectPr.append(parse_xml(properties))
        add_raw(document, reference(3))
        add_raw(document, f"<w:pPr><w:sectPr>{properties}</w:sectPr></w:pPr>{reference(1)}{reference(2)}")

    assert texts(tree(word(write)), "//sup") == marks.split()


@pytest.mark.parametrize(
    ("data", "media_type"),
    [
        ('<!DOCTYPE html><meta charset="koi8-r"><title>No</title><p>Якорь&nbsp;7'.encode("koi8-r"), "text/html"),
        (mht("<p>Якорь&nbsp;7</p>"), "message/rfc822"),
        ("Якорь\xa07\r\n\r\n".encode("utf-16"), "text/plain"),
        (word(lambda document: document.add_paragraph("Якорь\xa07")), "application/octet-stream"),
    ],
    ids=["html", "mht", "text", "docx"],
)
def test_an_embedded_file_is_read_in_its_place(data, media_type):
    assert texts(tree(embedding(data, media_type)), "//body/*") == ["Before", "Якорь\xa07", "After"]


def test_embedded_html_keeps_its_structure_and_nothing_that_runs_or_loads():
    markup = b"""<body onload="a()"><script>a()</script><style>p {}</style><base href="/x"><img src="a.png">
        <table><tr><td colspan="2" onclick="a()"><a href="javascript:a()">1</a><a href="/b">2</a>
        <s style="display: none; background: url(a.png)">3</s>"""
    root = tree(embedding(markup, "text/html"))
    assert [element.tag for element in root.body.iterdescendants()] == [
        "p",
        "table",
        "tbody",
        "tr",
        "td",
        "a",
        "a",
        "s",
        "p",
    ]
    assert root.body.xpath("(. | .//*)/@*") == ["2", "/b", "display: none"]


def test_the_notes_of_an_embedded_document_count_on():
    def with_note(text):
        return lambda document: (add_notes(document, "footnote", {1: text}), add_raw(document, reference(1)))

    root = tree(embedding(word(with_note("Inner")), "application/zip", with_note("Outer")))
    notes = [root.get_element_by_id(href[1:]).text_content() for href in root.xpath("//a/@href")]
    assert (texts(root, "//sup"), notes) == (["[1]", "[2]"], ["Outer", "Inner"])


def test_an_embedded_file_that_cannot_be_read_is_named():
    with pytest.raises(InputError, match=r"word/chunk\.dat.*application/rtf"):
        tree(embedding(rb"{\rtf1 Rope}", "application/rtf"))
    with pytest.raises(InputError, match=r"word/chunk\.dat.*workbook"):
        tree(embedding(xlsx(STOCK), "application/zip"))


def test_embedded_documents_share_the_limits():
    data = word(lambda document: word_table(document, STOCK))
    with pytest.raises(LimitError, match="--max-cells"):
        tree(embedding(data, "application/zip", lambda document: word_table(document, STOCK)), max_cells=20)
    for _ in range(11):
        data = embedding(data, "application/zip")
    with pytest.raises(LimitError, match="unpacks"):
        tree(data, max_bytes=2_000_000)
    with pytest.raises(InputError, match="more than 10 deep"):
        tree(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("kind", ["docx", "xlsx"])
def test_entities_stay_text(tmp_path, kind, encoding):
    (tmp_path / "private").write_text("private")
    doctype = f'<!DOCTYPE d [<!ENTITY file SYSTEM "{(tmp_path / "private").as_uri()}"><!ENTITY many "haha">]>'

    def change(xml):
        return (doctype + xml.decode().rpartition("?>")[2].replace("HERE", "&file; &many;")).encode(encoding)

    if kind == "docx":
        data = patched(word(lambda document: document.add_paragraph("HERE")), "word/document.xml", change)
    else:
        data = patched(xlsx([["HERE"]]), "xl/worksheets/sheet1.xml", change)
    assert texts(tree(data), "//p | //th") == ["&file; &many;"]


def test_only_pictures():
    picture = saved(lambda stream: Image.new("L", (9, 9)).save(stream, "PNG"))
    with pytest.raises(InputError, match="scanned"):
        tree(word(lambda document: document.add_picture(io.BytesIO(picture))))


def test_too_many_cells():
    with pytest.raises(LimitError, match="--max-cells"):
        tree(word(lambda document: word_table(document, STOCK)), max_cells=15)


def test_too_many_cells_are_refused_before_any_is_converted(monkeypatch):
    monkeypatch.delattr("elog.io.documents.word._WordConverter")
    with pytest.raises(LimitError, match="--max-cells"):
        tree(word(lambda document: word_table(document, STOCK)), max_cells=3)
