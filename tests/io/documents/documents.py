"""Makes documents with the libraries that people use, and reads the converted HTML back."""

import io
import zipfile

import docx
import lxml.html
import openpyxl
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import SimpleDocTemplate

from elog.engine.page import RawPage
from elog.io.documents import convert
from elog.limits import Limits

STYLES = getSampleStyleSheet()
STOCK = [
    ["Code", "Item", "Qty", "Price"],
    ["007", "Brass cleat", "12", "4.50"],
    ["018", "Anchor chain", "3", "120.00"],
    ["204", "Oil lamp", "150", "19.99"],
]
GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]


def tree(data, name=None, content_type=None, **limits):
    return lxml.html.fromstring(convert(RawPage(data, None, content_type, name), Limits(**limits)).content)


def tables(root):
    return [[[cell.text_content() for cell in row] for row in table.xpath("*/tr")] for table in root.iter("table")]


def texts(root, path):
    return [element.text_content().strip() for element in root.xpath(path)]


def saved(save):
    stream = io.BytesIO()
    save(stream)
    return stream.getvalue()


def pdf(*story, **options):
    return saved(lambda stream: SimpleDocTemplate(stream, **options).build(list(story)))


def drawn(*pages, **options):
    def save(stream):
        canvas = Canvas(stream, **options)
        for draw in pages:
            draw(canvas)
            canvas.showPage()
        canvas.save()

    return saved(save)


def xlsx(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    return saved(book.save)


def word(write):
    document = docx.Document()
    write(document)
    return saved(document.save)


def word_table(document, rows):
    table = document.add_table(len(rows), len(rows[0]))
    for row, values in zip(table.rows, rows, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    return table


def patched(data, part, change):
    def save(stream):
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as new:
            for name in old.namelist():
                new.writestr(name, change(old.read(name)) if name == part else old.read(name))

    return saved(save)
