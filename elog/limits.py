"""How much one page may cost."""

from dataclasses import dataclass, fields

from elog.errors import UsageError


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """Past any of these, a page gets the status `error`. A limit that is not above 0 raises UsageError."""

    max_bytes: int = 100_000_000
    """Size of a page, after decompression."""
    max_depth: int = 2_000
    """Nesting of a page's elements."""
    max_facts: int = 2_000_000
    """Facts derived from one input."""
    max_documents: int = 10_000
    """Documents that `getDocument` loads for one input."""
    max_pdf_pages: int = 2_000
    """Pages of one PDF file."""
    max_cells: int = 2_000_000
    """Table cells in one document."""
    regex_seconds: float = 2.0
    """Time for one regular expression on one text."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if not getattr(self, field.name) > 0:
                raise UsageError(f"the limit {field.name} must be above 0")
