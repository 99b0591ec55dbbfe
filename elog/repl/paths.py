"""Bare paths: which language one is in, and how it is written in a rule."""

import re
from dataclasses import dataclass
from typing import Literal

from elog.dom.paths import CssPath, Path, as_path, compile_path
from elog.regexes import Regex, compile_regex
from elog.syntax.printer import quote

_AS_IN_A_RULE = re.compile(r"""(?:(css|re)\(\s*)?("{3}|'{3}|"|')(.*)\2(?(1)\s*\))""", re.DOTALL)
_QUOTED = re.compile(r""""[^"]*"?|'[^']*'?""")
_SIGN_OF_XPATH = re.compile(r"^\.\.?$|^\(|^[\w-]+\(|@|\[\d|\[\.|\[[\w-]+\(|::(?!text$|attr\()|^[^\[]*/")


@dataclass(frozen=True)
class Selector:
    language: Literal["xpath", "css", "re"]
    text: str

    def __str__(self) -> str:
        return quote(self.text) if self.language == "xpath" else f"{self.language}({quote(self.text)})"

    def compiled(self) -> Path | Regex:
        if self.language == "re":
            return compile_regex(self.text)
        return compile_path(CssPath, self.text) if self.language == "css" else as_path(self.text)


def is_xpath(path: str) -> bool:
    return _SIGN_OF_XPATH.search(_QUOTED.sub("", path)) is not None


def read_selector(text: str) -> Selector:
    """From bare XPath or CSS, or from a path as a rule has it."""
    if written := _AS_IN_A_RULE.fullmatch(text):
        return Selector("css" if written[1] == "css" else "re" if written[1] else "xpath", written[3])
    return Selector("xpath" if is_xpath(text) else "css", text)
