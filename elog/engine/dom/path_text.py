"""Reads enough of a path to rewrite it: XPath of any version, and CSS selectors to and from XPath.

Evaluating it is the back ends' job.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import cssselect
from cssselect.parser import CombinedSelector, FunctionalPseudoElement
from cssselect.xpath import XPathExpr

from elog.engine.regexes import PathError

_NAME = r"[^\W\d][\w.\-\u00b7]*"
_TOKEN = re.compile(
    rf"""\s+|\(:.*?:\)|(?P<string>(?:"[^"]*")+|(?:'[^']*')+)|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)"""
    rf"""|(?P<variable>\$\s*{_NAME}(?::{_NAME})?)"""
    rf"""|(?P<name>Q\{{[^}}]*\}}(?:{_NAME}|\*)|(?:{_NAME}|\*)(?::(?:{_NAME}|\*))?)"""
    r"""|(?P<mark>//|::|\.\.|:=|!=|<=|>=|<<|>>|\|\||=>|.)""",
    re.DOTALL,
)
_NODE_TYPES = {"text", "node", "comment", "processing-instruction"}
_STEP_MARKS = ("@", ".", "..", "(")
_TWO_WORDS = {"instance", "cast", "castable", "treat"}
_CONTEXT_FUNCTIONS = {"string", "name", "local-name", "normalize-space", "string-length", "number", "namespace-uri"}
_CORE_FUNCTIONS = {
    **dict.fromkeys(("last", "position", "true", "false"), (0,)),
    **dict.fromkeys(("count", "id", "boolean", "not", "sum", "floor", "ceiling", "round", "lang"), (1,)),
    **dict.fromkeys(_CONTEXT_FUNCTIONS, (0, 1)),
    **dict.fromkeys(("starts-with", "contains", "substring-before", "substring-after"), (2,)),
    "substring": (2, 3),
    "translate": (3,),
    "concat": range(2, 1000),
}
_OPERATORS = {"and", "or", "div", "mod", "*", "|", "+", "-", "=", "!=", "<", "<=", ">", ">="}

# What turbohtml's own selector engine, which is many times faster, reads exactly as the translation does.
_CASE_SENSITIVE = r"(?:class|id|name|href|src|itemprop|property|role|data-[a-z\d-]+)"
_SIMPLE = (
    r"""(?>[.#][A-Za-z_][\w-]*|\[[a-z][a-z\d_-]*\]|:(?:first|last)-child|:nth-child\(\d+\)"""
    rf"""|\[{_CASE_SENSITIVE}[~^$*]?=(?:[A-Za-z][\w-]*|"[^"\\]+"|'[^'\\]+')(?: i)?\])"""
)
_COMPOUND = rf"(?:[a-z][a-z\d-]*+{_SIMPLE}*+|{_SIMPLE}++)"
_PLAIN_SELECTOR = re.compile(rf"({_COMPOUND})((?:(?:\s*>\s*|\s+){_COMPOUND})*)(?:::attr\(([a-z][a-z\d_-]*)\))?")
_NEEDS_TBODY_HELP = re.compile(r">\s*tr\b")
_SIMPLE_STEP = re.compile(r"(//?)([a-z][a-z\d-]*+|\*)(?=[/\[]|$)")
_NAME_AND_VALUE = rf"""@({_CASE_SENSITIVE})\s*%s\s*(["'])([^"'\\\n\r\f]+)\2"""
_SIMPLE_TESTS = {
    re.compile(r"\[@([a-z][a-z\d-]*)\]"): r"[\1]",
    re.compile(rf"\[{_NAME_AND_VALUE.replace('%s', '=')}\]"): r'[\1="\3"]',
    re.compile(rf"\[contains\({_NAME_AND_VALUE.replace('%s', ',')}\)\]"): r'[\1*="\3"]',
    re.compile(
        r"\[\(?contains\(concat\(' ', ?normalize-space\(@class\), ?' '\), ?(.) ([\w-]+) \1\)\)?\]"
    ): r'[class~="\2"]',
}
_MIXED_CASE = re.compile(r"[a-z]+[A-Z][A-Za-z]*")
_LEADING_COMBINATOR = re.compile(r"\s*[>+~]")


@dataclass(frozen=True, slots=True)
class XPathToken:
    role: str
    """string, number, variable, operator, function, axis, test (of a name), type (a node test), root or mark."""
    text: str
    start: int
    predicates: int
    """How many square brackets are open around it."""
    depth: int
    """How many brackets of any kind."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True, slots=True)
class LocationStep:
    """One step of a location path, with offsets into the expression."""

    separator: str
    """The `/` or `//` before it; empty at the start of a relative path."""
    axis: str
    test: str
    start: int
    test_start: int
    test_end: int
    end: int
    """Past its predicates."""
    in_predicate: bool
    depth: int
    after: "LocationStep | None"


class XPathText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_tokens(text))
        self.steps = list(self._steps())

    def _steps(self) -> Iterator[LocationStep]:
        tokens, ending_at = self.tokens, dict[int, LocationStep]()
        for index, token in enumerate(tokens):
            if token.role not in ("test", "type") and token.text not in (".", ".."):
                continue
            first, axis, test = index, "child", token.text
            if token.text in (".", ".."):
                axis, test = "self" if token.text == "." else "parent", "node()"
            elif index and tokens[index - 1].text == "@":
                first, axis = index - 1, "attribute"
            elif index > 1 and tokens[index - 1].text == "::":
                first, axis = index - 2, tokens[index - 2].text
            last = test_last = self.closing(index + 1) if token.role == "type" else index
            if token.role == "type":
                test += "()"
            while last + 1 < len(tokens) and tokens[last + 1].text == "[":
                last = self.closing(last + 1)
            separator = tokens[first - 1].text if first and tokens[first - 1].text in ("/", "//") else ""
            offsets = tokens[first].start, token.start, tokens[test_last].end, tokens[last].end
            after = ending_at.get(first - 2) if separator else None
            ending_at[last] = LocationStep(separator, axis, test, *offsets, token.predicates > 0, token.depth, after)
            yield ending_at[last]

    def closing(self, opening: int) -> int:
        """The index of the bracket that closes the one at this index."""
        later = range(opening + 1, len(self.tokens))
        return next((i for i in later if self.tokens[i].depth <= self.tokens[opening].depth), len(self.tokens) - 1)

    def edited(self, edits: Mapping[tuple[int, int], str]) -> "XPathText":
        text = self.text
        for (start, end), replacement in sorted(edits.items(), reverse=True):
            text = text[:start] + replacement + text[end:]
        return XPathText(text) if edits else self

    def looks_like_version_1(self) -> bool:
        """Whether it keeps to the vocabulary of XPath 1.0. A parser still has to agree."""
        for index, token in enumerate(self.tokens):
            if token.role == "function":
                inside = self.tokens[index + 2 : self.closing(index + 1)]
                count = bool(inside) + sum(part.text == "," and part.depth == token.depth + 1 for part in inside)
                if count not in _CORE_FUNCTIONS.get(token.text, ()):
                    return False
            elif token.role == "variable" or (token.role == "operator" and token.text not in _OPERATORS):
                return False
            elif token.role == "number" and "e" in token.text.lower():
                return False  # libxml2 takes an exponent, but XPath 1.0 and turbohtml do not
        return not any(step.test.startswith(("*:", "Q{")) for step in self.steps)

    def reads_context_by_default(self) -> bool:
        """Whether it has a call such as `string()` outside predicates, which no change to its paths can redirect."""
        return any(
            call.text in _CONTEXT_FUNCTIONS and call.role == "function" and not call.predicates and closing.text == ")"
            for call, closing in zip(self.tokens, self.tokens[2:], strict=False)
        )

    def last_steps(self) -> list[LocationStep] | None:
        """The last step of each path of a union; None where the expression is something else."""
        top = [token for token in self.tokens if not token.depth]
        if not top or any(token.role == "operator" and token.text != "|" for token in top):
            return None
        ends = [before.end for before, token in pairwise(top) if token.text == "|"] + [top[-1].end]
        steps = [step for step in self.steps if step.end in ends and not step.depth]
        return steps if len(steps) == len(ends) else None

    def rooted(self, outside: str, inside: str) -> "XPathText":
        """Makes absolute paths start at another node, which is spelled differently inside predicates."""
        edits = {}
        for token, following in zip(self.tokens, [*self.tokens[1:], None], strict=False):
            if token.role == "root":
                anchor = inside if token.predicates else outside
                goes_on = following and (following.role not in ("mark", "operator") or following.text in _STEP_MARKS)
                is_alone = token.text == "/" and not goes_on
                edits[token.start, token.end] = anchor + (" " if is_alone else token.text)
        return self.edited(edits)

    def first_steps(self) -> list[LocationStep]:
        """The steps that start from the context node."""
        return [step for step in self.steps if not step.separator and not step.in_predicate]

    def prefixed(self, prefix: str) -> "XPathText":
        """Puts something before each path that starts from the context node."""
        return self.edited({(step.start, step.start): prefix for step in self.first_steps()})

    def by_written_names(self, applies: Callable[[LocationStep], bool]) -> "XPathText":
        """Makes name tests match a name as the document spells it, whatever its namespace."""
        edits = {}
        for step in self.steps:
            if step.test != "*" and not step.test.endswith(")") and applies(step):
                wildcard = step.test.endswith(":*")
                condition = f"starts-with(name(), '{step.test[:-1]}')" if wildcard else f"name() = '{step.test}'"
                edits[step.test_start, step.test_end] = f"*[{condition}]"
        return self.edited(edits)

    def with_has_class_expanded(self) -> "XPathText":
        """Scrapy's `has-class("a", "b")`, in plain XPath."""
        edits = {}
        for index, token in enumerate(self.tokens):
            if token.role == "function" and token.text == "has-class":
                closing = self.closing(index + 1)
                names = self.tokens[index + 2 : closing : 2]
                if names and all(name.role == "string" for name in names):
                    padded = [f"{name.text[0]} {name.text[1:-1]} {name.text[0]}" for name in names]
                    tests = [f"contains(concat(' ', normalize-space(@class), ' '), {name})" for name in padded]
                    edits[token.start, self.tokens[closing].end] = f"({' and '.join(tests)})"
        return self.edited(edits)


def _tokens(text: str) -> Iterator[XPathToken]:
    matches = [match for match in _TOKEN.finditer(text) if match.lastgroup]
    wants_operand, previous, brackets = True, "", list[str]()
    for match, following in zip(matches, [*(later[0] for later in matches[1:]), ""], strict=False):
        role, word = match.lastgroup or "", match[0]
        if role == "name":
            if not wants_operand or previous in _TWO_WORDS:
                role = "operator"
            elif following == "(":
                role = "type" if word in _NODE_TYPES else "function"
            elif following == "::":
                role = "axis"
            else:
                role = "operator" if following[:1] == "$" else "test"
        elif role == "mark" and word in ("/", "//"):
            role = "root" if wants_operand else role
        elif role == "mark" and word not in ("(", ")", "[", "]", "{", "}", ",", "@", "::", ".", ".."):
            role = "operator"
        if role == "mark" and word in (")", "]", "}") and brackets:
            brackets.pop()
        yield XPathToken(role, word, match.start(), brackets.count("["), len(brackets))
        if role == "mark" and word in ("(", "[", "{"):
            brackets.append(word)
        wants_operand = role not in ("string", "number", "variable", "test") and word not in (")", "]", "}", ".", "..")
        previous = word if role == "operator" else ""


class _Translator(cssselect.GenericTranslator):
    def xpath_scope_pseudo(self, xpath: XPathExpr) -> XPathExpr:
        return xpath

    def xpath_direct_adjacent_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
        """cssselect tests every later sibling for being the first, which is quadratic along a list."""
        return left.join("/following-sibling::*[1]/self::", right)


class _HtmlTranslator(_Translator, cssselect.HTMLTranslator):
    """A name with capitals matches as written too: SVG's keep theirs in a browser's tree, though not in lxml's."""

    def xpath_element(self, selector: cssselect.parser.Element) -> XPathExpr:
        name = selector.element or ""
        if selector.namespace or not _MIXED_CASE.fullmatch(name):
            return super().xpath_element(selector)
        return XPathExpr(condition=_in_either_case(name))

    def xpath_attrib(self, selector: cssselect.parser.Attrib) -> XPathExpr:
        xpath, name = super().xpath_attrib(selector), selector.attrib
        if not selector.namespace and _MIXED_CASE.fullmatch(name):
            xpath.condition = re.sub(rf"@{name.lower()}(?![\w-])", f"@*[{_in_either_case(name)}]", xpath.condition)
        return xpath


def _in_either_case(name: str) -> str:
    return f"name() = '{name}' or name() = '{name.lower()}'"


def css_to_xpath(selector: str, *, is_xml: bool = False) -> str:
    """A selector selects within its context. Only a first part that others follow may be the context itself."""
    translator = _Translator() if is_xml else _HtmlTranslator()
    try:
        parsed = cssselect.parse(f":scope {selector}" if _LEADING_COMBINATOR.match(selector) else selector)
        return " | ".join(_translate(translator, one) for one in parsed)
    except cssselect.SelectorError as error:
        is_xpath = selector.startswith(("/", "./"))
        cause = "this is XPath, which is written as a plain string, without css(…)" if is_xpath else error
        raise PathError(f"bad CSS selector `{selector}`: {cause}") from None
    except RecursionError:
        raise PathError("the CSS selector nests too deep") from None


def _translate(translator: cssselect.GenericTranslator, selector: cssselect.Selector) -> str:
    pseudo, selector.pseudo_element = selector.pseudo_element, None
    path = translator.selector_to_xpath(selector, prefix="")
    if selector.canonical().startswith(":scope"):
        path = "." + path[1:] if path[1:2] in ("/", "") else f"self::{path}"
    elif isinstance(selector.parsed_tree, CombinedSelector):
        path = f"descendant-or-self::{path}"
    else:
        path = "." if pseudo and path == "*" and pseudo != "text" else f"descendant::{path}"
    path = path.replace("/descendant-or-self::*/", "//")
    if pseudo is None:
        return path
    if pseudo == "text":
        return "descendant::text()" if path == "descendant::*" else re.sub(r"(?<=//)\*/$", "", f"{path}/") + "text()"
    if isinstance(pseudo, FunctionalPseudoElement) and pseudo.name == "attr" and len(pseudo.arguments) == 1:
        name = pseudo.arguments[0].value or ""
        is_loose = isinstance(translator, _HtmlTranslator) and _MIXED_CASE.fullmatch(name)
        return f"{path}/@*[{_in_either_case(name)}]" if is_loose else f"{path}/@{name}"
    raise cssselect.ExpressionError("the only pseudo-elements are ::text and ::attr(name)")


def xpath_to_css(xpath: XPathText) -> str | None:
    """The selector for a simple path that searches its context, such as `//div[@id='a']/p`, from `:scope` on."""
    parts = [":scope"]
    text = re.sub(r"^\.(?=//)", "", xpath.text)
    position = 0
    while step := _SIMPLE_STEP.match(text, position):
        parts += [" " if step[1] == "//" else " > ", step[2]]
        position = step.end()
        while test := next(filter(None, (pattern.match(text, position) for pattern in _SIMPLE_TESTS)), None):
            parts.append(test.expand(_SIMPLE_TESTS[test.re]))
            position = test.end()
    selector = "".join(parts)
    is_whole = position == len(text) and text.startswith("//")
    return selector if is_whole and not _NEEDS_TBODY_HELP.search(selector) else None


def native_selector(selector: str) -> tuple[str, str, str | None] | None:
    """The selector for turbohtml from the document node, the same from an element, and the attribute to take."""
    from_document, from_element, attributes = [], [], set[str | None]()
    # A comma within a string leaves parts that are not plain.
    for match in (_PLAIN_SELECTOR.fullmatch(part.strip()) for part in selector.split(",")):
        if match is None or _NEEDS_TBODY_HELP.search(selector):
            return None
        first, rest, attribute = match.groups()
        rest += f"[{attribute}]" if attribute else ""
        from_document.append(first + rest)
        from_element.append(f":scope {first}{rest}, :scope:is({first}){rest}" if match[2] else first + rest)
        attributes.add(attribute)
    return (", ".join(from_document), ", ".join(from_element), attributes.pop()) if len(attributes) == 1 else None
