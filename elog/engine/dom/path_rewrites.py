"""Rewritings of XPath 1.0 that change its speed and nothing else."""

import re

from elog.engine.dom.path_text import LocationStep, XPathText, xpath_to_css

_SPACED_TEXT_TEST = re.compile(r"""\[normalize-space\(\.?\) ?= ?'(?P<text>[^']+)'\]""")
_LOGICAL = {"and", "or", "=", "!=", "<", "<=", ">", ">="}
_TRUTH_FUNCTIONS = {"contains", "starts-with", "not", "boolean"}


def inside_first(xpath: XPathText) -> str | None:
    """The `path` of `(path)[1]`."""
    tokens, texts = xpath.tokens, [token.text for token in xpath.tokens]
    is_first = texts[:1] == ["("] and texts[-3:] == ["[", "1", "]"] and xpath.closing(0) == len(texts) - 4
    return xpath.text[tokens[0].end : tokens[-4].start] if is_first and len(texts) > 5 else None


def with_cheap_tests_first(xpath: XPathText) -> XPathText:
    """`normalize-space()` copies each text that it is asked about, so a search for one word goes first."""
    edits = {}
    for match in _SPACED_TEXT_TEST.finditer(xpath.text):
        if any(token.start == match.start() and token.role == "mark" for token in xpath.tokens):
            word = max(match["text"].split(" "), key=len)
            edits[match.start() + 1, match.start() + 1] = f"contains(., '{word}') and "
    return xpath.edited(edits)


def with_indexed_starts(xpath: XPathText) -> tuple[XPathText, dict[str, str]]:
    """For a path from the document node: a variable for each `//name`, and the selector that gives its value.

    turbohtml's XPath walks the whole tree for such a step, where its selectors have an index of names.
    """
    edits, selectors = {}, dict[str, str]()
    for step in xpath.steps:
        start, tests = _start_of_search(xpath, step), _predicates(xpath, step)
        if start is None or not all(map(_ignores_position, tests)):
            continue
        # The predicates stay in the path, so the selector need only have those that it can spell.
        options = (f"//{step.test}" + "".join(f"[{test}]" for test in tests[:n]) for n in range(len(tests), -1, -1))
        selector = next(filter(None, (xpath_to_css(XPathText(option)) for option in options)), ":scope *")
        if selector != ":scope *":
            name = f"start{len(selectors)}"
            edits[start, step.test_end], selectors[name] = f" ${name} ", selector.removeprefix(":scope ")
    return xpath.edited(edits), selectors


def _start_of_search(xpath: XPathText, step: LocationStep) -> int | None:
    """Where `//name`, `.//name` or `descendant::name` begins, if the step searches the whole document."""
    if step.axis in ("descendant", "descendant-or-self"):
        return None if step.separator or step.in_predicate else step.start
    if step.axis != "child" or step.separator != "//":
        return None
    if step.after:
        is_dot = xpath.text[step.after.start : step.after.end] == "." and not step.after.separator
        return step.after.start if is_dot and not step.in_predicate else None
    slashes = [token for token in xpath.tokens if token.start < step.start][-1]
    return slashes.start if slashes.role == "root" else None


def _predicates(xpath: XPathText, step: LocationStep) -> list[str]:
    edges = [token for token in xpath.tokens if step.test_end <= token.start < step.end and token.depth == step.depth]
    return [xpath.text[left.end : right.start] for left, right in zip(edges[::2], edges[1::2], strict=True)]


def _ignores_position(predicate: str) -> bool:
    """In doubt, it does not: any predicate that gives a number is a position."""
    test = XPathText(predicate)
    if any(token.role == "function" and token.text in ("position", "last") for token in test.tokens):
        return False
    top = [token for token in test.tokens if not token.depth]
    is_call = len(top) == 3 and top[0].role == "function" and top[0].text in _TRUTH_FUNCTIONS
    return (
        is_call or any(token.role == "operator" and token.text in _LOGICAL for token in top) or bool(test.last_steps())
    )
