"""Syntax highlighting for Pygments, and so for rich, Sphinx, MkDocs and notebooks."""

from collections.abc import Callable
from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups, default, include
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

_groups: Callable[..., Any] = bygroups
_NAME = r"(?:elog\.)?[^\W\dA-Z_]\w*"
_ELSE = r"""else(?=\s+[\w$%]|\s*["'])"""
_SPACE = r"[\s\ufeff]"
# A string that is still being typed runs to the end of its line or, with triple quotes, of the text.
_STRING = r'''"""(?>"?"?[^"])*+"{0,5}|\'\'\'(?>'?'?[^'])*+'{0,5}|"[^"\n]*"?|'[^'\n]*'?'''


class ElogLexer(RegexLexer):
    name = "Elog"
    aliases: ClassVar = ["elog"]
    filenames: ClassVar = ["*.elog"]
    mimetypes: ClassVar = ["text/x-elog"]

    tokens: ClassVar = {
        "root": [
            include("space"),
            (r"@model", Keyword.Declaration, "model"),
            (rf"(@param)({_SPACE}+)({_NAME})(\s*)(:)(\s*)({_NAME})", _groups(
                Keyword.Declaration, Whitespace, Name.Variable.Global, Whitespace, Punctuation, Whitespace, Keyword.Type
            )),
            (rf"(@param)({_SPACE}+)({_NAME})", _groups(Keyword.Declaration, Whitespace, Name.Variable.Global)),
            (r"@\w*", Keyword.Declaration),
            (r"not\b", Operator.Word),
            (_ELSE, Keyword),
            include("calls"),
            (rf"{_NAME}(?=\s*\{{)", Name.Builtin),
            (rf"{_NAME}(?=\s*\()", Name.Function),
            (r":-|←|<-(?![0-9])|\?-", Keyword),
            include("values"),
        ],
        "model": [
            include("space"),
            (r"from\b", Keyword, "#pop"),
            (r"\{", Punctuation, ("#pop", "fields")),
            default("#pop"),
        ],
        "fields": [
            include("space"),
            (r"\{", Punctuation, "#push"),
            (r"\}", Punctuation, "#pop"),
            (r"\[", Punctuation, "options"),
            (rf"(:)(\s*)(\^)(\s*)({_NAME})", _groups(Punctuation, Whitespace, Operator, Whitespace, Name.Function)),
            (rf"(:)(\s*)({_NAME})", _groups(Punctuation, Whitespace, Keyword.Type)),
            (rf"(as)(\s+)({_NAME})", _groups(Keyword, Whitespace, String.Symbol)),
            (r"""as(?=\s*["'])""", Keyword),
            (rf"{_ELSE}(?!\s+as\b)", Keyword),
            include("calls"),
            (_NAME, Name.Function),
            include("values"),
        ],
        "calls": [
            (rf"(re)(\()({_STRING})", _groups(Name.Builtin, Punctuation, String.Regex)),
            (r"(?:css|re)(?=\()", Name.Builtin),
            (r"[A-Z_]\w*", Name.Variable),
            (r"\$\w*", Name.Variable.Global),
        ],
        "options": [
            include("space"),
            (r"\]", Punctuation, "#pop"),
            (r"(?=\})", Punctuation, "#pop"),
            (rf"{_NAME}(?=\s*=)", Name.Attribute),
            include("values"),
        ],
        "space": [(rf"{_SPACE}+", Whitespace), (r"%[^\n]*", Comment.Single)],
        "values": [
            (_STRING, String),
            (r"[0-9]+\.[0-9]+", Number.Float),
            (r"[0-9]+", Number.Integer),
            (r"(?:true|false)\b", Keyword.Constant),
            (_NAME, Name),
            (r"[!<>]=|[-+*/=<>?^]", Operator),
            (r"[()\[\]{},.:;]", Punctuation),
            (r"\w+|.", Error),
        ],
    }  # fmt: skip
