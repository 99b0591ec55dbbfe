"""EAN and UPC codes."""

import re

_IN_TEXT = re.compile(r"(?<![\w.,-])\d{12,14}(?![\w-]|[.,]\d)")
_IN_CELL = re.compile(r"'?(\d{7,14})(?:\.0)?")


def barcode(cell: str) -> str | None:
    """As 13 digits, or 14 if it needs them, so that a UPC equals its EAN. A spreadsheet may have dropped its zeros."""
    match = _IN_CELL.fullmatch(re.sub(r"[ -]", "", cell))
    if match is None:
        return None
    digits = match[1].lstrip("0").zfill(13)
    checked = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(reversed(digits))) % 10 == 0
    # Shops fill the column with zeros or nines when they have no code.
    return digits if checked and len(set(digits[:-1].lstrip("0"))) > 1 else None


def barcodes_in(text: str) -> list[str]:
    return [code for digits in _IN_TEXT.findall(text) if (code := barcode(digits))]
