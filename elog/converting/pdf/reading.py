"""Opens a PDF with PDFium, and says why where it cannot."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from elog.converting.pdf.geometry import Box, Drawing, Word
from elog.converting.pdf.glyphs import Upright, read_words
from elog.converting.pdf.paths import read_drawing
from elog.converting.pdf.streams import check_streams
from elog.errors import InputError, LimitError
from elog.limits import Limits

MAX_PAGE_CHARACTERS = 200_000
# PDFium may not be entered by two threads, even for different documents.
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def opened(data: bytes, limits: Limits) -> Iterator[Any]:
    check_streams(data, limits)
    with _ONE_AT_A_TIME:
        try:
            with closing(pypdfium2.PdfDocument(data)) as document:
                if len(document) > limits.max_pdf_pages:
                    what = f"the PDF has {len(document):,} pages, which is more than {limits.max_pdf_pages:,}"
                    raise LimitError(what, "max_pdf_pages")
                yield document
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
                raise InputError("the PDF is encrypted; save a copy without the password") from None
            raise InputError("the PDF is damaged or cut off") from None


def title_of(document: Any) -> str:
    try:
        return str(document.get_metadata_value("Title"))
    except UnicodeError:
        return ""


def read_page(document: Any, index: int) -> tuple[list[Word], Drawing]:
    with closing(document[index]) as page, closing(page.get_textpage()) as text:
        if text.count_chars() > MAX_PAGE_CHARACTERS:
            raise InputError(f"page {index + 1} of the PDF has more than {MAX_PAGE_CHARACTERS:,} characters")
        words, view = read_words(text.raw)
        for box, url in _links(document.raw, page.raw, view):
            for word in words:
                if box.holds(word):
                    word.link = url
        return words, read_drawing(page.raw, view)


def _links(document: Any, page: Any, view: Upright) -> Iterator[tuple[Box, str]]:
    position, link, area = ctypes.c_int(0), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
    while pdfium.FPDFLink_Enumerate(page, position, link):
        action = pdfium.FPDFLink_GetAction(link)
        size = pdfium.FPDFAction_GetURIPath(document, action, None, 0) if action else 0
        if size and pdfium.FPDFLink_GetAnnotRect(link, area):
            url = ctypes.create_string_buffer(size)
            pdfium.FPDFAction_GetURIPath(document, action, url, size)
            yield view.box(area.left, area.bottom, area.right, area.top), url.value.decode(errors="replace")
