"""PDF files as HTML. A PDF holds only characters and lines at places, so all structure is inferred from geometry."""

from collections import Counter
from importlib.util import find_spec

from elog.engine.dom.parser import with_layout
from elog.errors import InputError
from elog.io.markup import document, joined
from elog.io.pdf.boxes import PdfPage, layout_comment
from elog.io.pdf.geometry import Drawing, Word
from elog.io.pdf.layout import blocks_of
from elog.io.pdf.lines import DocumentStyle, Paragraph
from elog.io.pdf.tables import PdfTable
from elog.io.tables.sheets import check_cells
from elog.limits import Limits

_STAMP_WORDS = 5
_PAGE_SIDE = 400


def pdf_html(data: bytes, limits: Limits) -> str:
    if find_spec("pypdfium2") is None:
        raise InputError('PDF files need pypdfium2: pip install ".[documents]"')
    from elog.io.pdf.reader import opened, read_page, title_of

    pages: list[list[str | Paragraph]] = []
    drawn: list[PdfPage] = []
    scanned, table_sizes, cells = set[int](), Counter[float](), 0
    with opened(data, limits) as pdf:
        title = title_of(pdf)
        for index in range(len(pdf)):
            words, drawing, box = read_page(pdf, index)
            if _is_scanned(words, drawing):
                scanned.add(index)
            pages.append([])
            drawn.append(PdfPage(box, Drawing(drawing.horizontals), list(blocks_of(words, drawing))))
            for block in drawn[-1].blocks:
                if isinstance(block, PdfTable):
                    cells += len(block.rows) * len(block.columns)
                    check_cells(cells, limits)
                    table_sizes.update(word.size for word in block.words)
                pages[-1].append(block.html() if isinstance(block, PdfTable) else block)
    if not any(page for index, page in enumerate(pages) if index not in scanned):
        if scanned:
            raise InputError("the PDF is scanned: its pages are pictures, not text; run OCR on it first")
        raise InputError("the PDF holds no text: it is blank, scanned or damaged")
    outline = DocumentStyle([block for page in pages for block in page if isinstance(block, Paragraph)], table_sizes)
    sections = (
        f'<section class="page" data-page="{index + 1}"{" data-scanned" * (index in scanned)}>\n'
        f"{joined(block if isinstance(block, str) else outline.block(block) for block in page)}\n</section>"
        for index, page in enumerate(pages)
    )
    markup = document(joined(sections), title)
    return with_layout(markup, layout_comment(markup, drawn), limits.max_bytes)


def _is_scanned(words: list[Word], drawing: Drawing) -> bool:
    """A scanner may add a stamp or a page number as text."""
    if not words:
        return bool(drawing.pictures or drawing.shapes)
    return len(words) <= _STAMP_WORDS and any(min(box.width, box.height) > _PAGE_SIDE for box in drawing.pictures)
