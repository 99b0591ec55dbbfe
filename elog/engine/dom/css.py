"""CSS selectors, as XPath."""

import re

import cssselect
from cssselect.parser import CombinedSelector, FunctionalPseudoElement

from elog.engine.dom.xpath_text import XPathText
from elog.engine.regexes import PathError

# What turbohtml's own selector engine, which is many times faster, reads exactly as the translation does.
_CASE_SENSITIVE = r"(?:class|id|name|href|src|itemprop|property|role|data-[a-z\d-]+)"
_SIMPLE = (
    r"""(?:[.#][A-Za-z_][\w-]*|\[[a-z][a-z\d_-]*\]|:(?:first|last)-child|:nth-child\(\d+\)"""
    rf"""|\[{_CASE_SENSITIVE}[~^$*]?=(?:[A-Za-z][\w-]*|"[^"\\]+"|'[^'\\]+')\])"""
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
_LEADING_COMBINATOR = re.compile(r"\s*[>+~]")


class _Translator(cssselect.GenericTranslator):
    def xpath_scope_pseudo(self, xpath: cssselect.xpath.XPathExpr) -> cssselect.xpath.XPathExpr:
        return xpath

    def xpath_direct_adjacent_combinator(
        self, left: cssselect.xpath.XPathExpr, right: cssselect.xpath.XPathExpr
    ) -> cssselect.xpath.XPathExpr:
        """cssselect tests every later sibling for being the first, which is quadratic along a list."""
        return left.join("/following-sibling::*[1]/self::", right)


class _HtmlTranslator(_Translator, cssselect.HTMLTranslator):
    pass


def to_xpath(selector: str, *, is_xml: bool = False) -> str:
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
        return f"{path}/@{pseudo.arguments[0].value}"
    raise cssselect.ExpressionError("the only pseudo-elements are ::text and ::attr(name)")


def from_xpath(xpath: XPathText) -> str | None:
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


def native_form(selector: str) -> tuple[str, str, str | None] | None:
    """The selector for turbohtml from the document node, the same from an element, and the attribute to take."""
    match = _PLAIN_SELECTOR.fullmatch(selector.strip())
    if match is None or _NEEDS_TBODY_HELP.search(selector):
        return None
    first, rest, attribute = match.groups()
    rest += f"[{attribute}]" if attribute else ""
    from_element = f":scope {first}{rest}, :scope:is({first}){rest}" if match[2] else first + rest
    return first + rest, from_element, attribute
