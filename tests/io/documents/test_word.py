import io

import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image

from elog.errors import InputError, LimitError
from tests.io.documents.documents import STOCK, patched, saved, tables, texts, tree, word, word_table, xlsx


def add_raw(document, inner):
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'r')}>{inner}</w:p>"))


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
