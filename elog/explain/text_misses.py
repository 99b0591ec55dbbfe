"""Why texts did not match a regular expression, a concept or another text."""

import re
from collections.abc import Iterator, Sequence

from elog.builtins.reading import lang_of
from elog.builtins.registry import Catalog
from elog.dom.objects import Element, text_of
from elog.explain.path_repairs import similar
from elog.explain.verdict import MAX_SAMPLES, LiteralFailure
from elog.explain.wording import quoted, texts
from elog.regexes import PathError, Regex, compile_regex
from elog.syntax.printer import quote

_MAX_PATTERN = 80


def examine_regex(regex: Regex, values: Sequence[object]) -> LiteralFailure:
    values = values[:MAX_SAMPLES]
    seen = [text_of(value) for value in values]
    verdict = LiteralFailure(f"finds no match in {texts(values, 3)}")
    for pattern, reason in _loosened(regex.pattern):
        if pattern != regex.pattern and _first_match(pattern, seen):
            verdict.fixes.append(f"did you mean re({quote(pattern)})? ({reason})")
            return verdict
    if any(map(regex.search, seen)):
        verdict.remarks.append("it matches, but the match or its first group is empty")
    elif any(isinstance(value, Element) and regex.search(value.html) for value in values):
        verdict.remarks.append("it matches the markup, but a regular expression sees only the visible text")
    else:
        verdict.remarks += _longest_start(regex.pattern, seen)
    return verdict


def _loosened(pattern: str) -> Iterator[tuple[str, str]]:
    yield f"(?i){pattern}", "the case differs"
    yield pattern.replace("\\\\", "\\"), "strings are raw, so one backslash is enough"
    yield re.sub(r"(?:\\[snt]| |\u00a0)+[+*]?", r"\\s*", pattern), "white space differs, and is collapsed in a text"
    yield re.sub(r"^\^|(?<!\\)\$$", "", pattern), "there is more text around it"


def _first_match(pattern: str, seen: list[str]) -> str | None:
    try:
        regex = compile_regex(pattern)
    except PathError:
        return None
    return next((match[0] for text in seen for match in regex.matches(text) if match[0]), None)


def _longest_start(pattern: str, seen: list[str]) -> Iterator[str]:
    for end in range(min(len(pattern) - 1, _MAX_PATTERN), len(pattern) // 2, -1):
        if match := _first_match(pattern[:end], seen):
            yield f"it matches as far as `{pattern[:end]}`, with {quoted(match)}"
            return


def examine_concept(predicate: str, values: Sequence[object], catalog: Catalog) -> LiteralFailure:
    """For a test such as `isPrice`."""
    values = values[:MAX_SAMPLES]
    verdict = LiteralFailure(f"rejects {texts(values)}")
    concept = catalog.concepts[concept_name(predicate)]
    for value in values:
        for found in concept.find(text := text_of(value), lang_of(value)):
            part = quoted(text[found.start : found.end])
            verdict.fixes.append(f"it tests the whole text; mention(X, {concept.name}, Y) finds {part} inside")
            return verdict
    return verdict


def concept_name(predicate: str) -> str:
    return predicate[2:3].lower() + predicate[3:] if predicate.startswith("is") else ""


def examine_choice(wanted: str, values: Sequence[object]) -> LiteralFailure:
    """A text had to be one of these."""
    verdict = LiteralFailure(f"finds no {quoted(wanted)} among {texts(values, 8)}")
    for other in similar(wanted, map(text_of, values[: 40 * MAX_SAMPLES]), 1):
        reason = " (the case differs)" if other.lower() == wanted.lower() else ""
        reason = " (white space differs)" if other.split() == wanted.split() else reason
        verdict.fixes.append(f"did you mean {quoted(other, 80)}?{reason}")
    return verdict
