"""Notes on a page which of its words are data."""

from collections.abc import Sequence

from elog.finding.outline import Outline, words_in
from elog.finding.spots import Wanted


def mark_data(page: Outline, values: Sequence[Wanted]) -> None:
    """So that no rule takes these values for a part of the template."""
    page.data_words = _data_words(page, [str(value.value) for value in values])
    page.data_texts = frozenset(value.key for value in values)


def _data_words(page: Outline, values: Sequence[str]) -> frozenset[str]:
    """A long value has common words too, so only its first counts. What was searched for is data as well."""
    inputs = (page.attributes[node] for node in page.by_tag.get("input", ()))
    queries = [own.get("value", "") for own in inputs if own.get("type", "text").lower() in ("text", "search")]
    return frozenset(
        words_in(" ".join(text if len(text) < 40 else text.partition(" ")[0] for text in [*values, *queries]))
    )
