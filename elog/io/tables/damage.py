"""What a spreadsheet leaves in a cell in place of its value."""

import re

# An error value is a word in capitals between `#` and `!` or `?`, in the language of the program that saved it.
_ERROR = re.compile(r"#[¡¿]?(?:[^\W\d]|[ ./]|(?<=/)0){2,30}[!?]|#[^\W\d][/.][^\W\d]\.?")
_UNMARKED_ERRORS = re.compile(
    r"#(?:NV|YOK|HIÁNYZIK|NENÍ_K_DISPOZICI|NEDOSTUPNÝ|GETTING_DATA)|(?:Err|Fehler):[57]\d\d"  # the last: LibreOffice
)
_OVERFLOW = re.compile(r"#{4,}")
_ROUNDED_CODE = re.compile(r"\d(?:[.,]\d+)?E\+(?:0[7-9]|1\d|2[01])")
"""Of 8 to 22 digits, as barcodes, ISBNs and tracking numbers have."""


def damage(text: str) -> str | None:
    """What is wrong with a cell and how to mend it, in words that follow the column's name. None if it is sound."""
    if (_ERROR.fullmatch(text) and text.isupper()) or _UNMARKED_ERRORS.fullmatch(text):
        return f"holds the spreadsheet error {text}; mend its formula"
    if _OVERFLOW.fullmatch(text):
        return "holds ####, which a spreadsheet shows for a value that does not fit; save it from a wider column"
    if _ROUNDED_CODE.fullmatch(text):
        return f"holds {text}, a long number that has been rounded; format the column as text, and enter it in full"
    return None
