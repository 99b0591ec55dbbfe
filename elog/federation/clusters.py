"""Groups hits by their words. Topics come from NMF over TF-IDF, and each hit holds the label of its cluster."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from elog.federation.hits import Hit, identity, wanted_words
from elog.text import fold
from elog.wrappers.sites.queries import IDEOGRAPHS, Query, texts_of

OTHER = "Other"
"""It is a stop word, and so no topic's label."""
_MOST_CLUSTERS, _MOST_TERMS, _LONGEST_LABEL = 12, 5000, 3
_COMMON_SHARE = 0.8
"""A word in more of the hits than this tells none apart."""
_SHORT_FIELD = 12
"""Words. Each word of a longer field counts for less, as it says less about the hit."""
_NO_TOPIC = re.compile(r"path|type|.*_currency")
# Scripts without spaces are taken in overlapping pairs of signs.
_TOKEN = re.compile(rf"(?=([{IDEOGRAPHS}]{{2}}))|((?:[^\W_{IDEOGRAPHS}]|[\u0300-\u036f])+)|[^\w\s-]")
_STOP_WORDS = """
    aber als auch auf aus bei das dem den der des die durch ein eine einem einen einer eines fur hat ist mit nach nicht
    oder sich sie sind uber und von vor werden wie wird zum zur aux avec ces cette dans est les par pas pour que qui
    sont sur une como con del las los para por sus una che dei della delle gli nel non per een het met niet van voor
    zijn com dos nao uma
"""
"""Those of some other languages, beside scikit-learn's English ones."""
_Token = tuple[str, str]
"""Folded, and as it is written."""


@dataclass(frozen=True, slots=True)
class Cluster:
    """Each of its `hits` holds the words of its `label`, except in the cluster `Other`."""

    label: str
    hits: list[Hit] = field(repr=False)


def clustered(hits: Sequence[Hit], query: Query) -> list[Cluster]:
    """Sets each hit's `cluster`. The largest comes first and `Other` last, each with its hits in their order."""
    # In an order of their own, so that neither ranks nor the order of arrival can change the clusters.
    ordered = sorted(hits, key=lambda hit: identity(hit.fields))
    texts = [list(_texts(hit)) for hit in ordered]
    members: dict[str | None, list[int]] = {}
    for index, term in enumerate(_topics(texts, wanted_words(query))):
        members.setdefault(term, []).append(index)
    for term, own in members.items():
        label = _label(term, [texts[index] for index in own]) if term and len(own) > 1 else OTHER
        for index in own:
            ordered[index].cluster = label
    sizes = Counter(str(hit.cluster) for hit in hits)
    labels = sorted(sizes, key=lambda label: (label == OTHER, -sizes[label], label))
    return [Cluster(label, [hit for hit in hits if hit.cluster == label]) for label in labels]


def _texts(hit: Hit) -> Iterator[list[_Token]]:
    """Punctuation is an empty token, which no label runs across."""
    for text in texts_of({name: value for name, value in hit.fields.items() if not _NO_TOPIC.fullmatch(name)}):
        written = (match[1] or match[2] or "" for match in _TOKEN.finditer(text[:2000]))
        yield [(fold(word), word) for word in written]


def _topics(hits: Sequence[Sequence[list[_Token]]], asked: Collection[str]) -> list[str | None]:
    """For each hit, the word that leads its strongest topic, among the topics whose word it holds."""
    if len(hits) < 3:
        return [None] * len(hits)
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfTransformer

    ignored = {*ENGLISH_STOP_WORDS, *_STOP_WORDS.split(), *asked}
    weights = [_weights(texts, ignored) for texts in hits]
    holders = Counter(term for own in weights for term in own)
    fitting = [term for term, count in holders.items() if 2 <= count <= _COMMON_SHARE * len(hits)]
    terms = set(sorted(fitting, key=lambda term: (-holders[term], term))[:_MOST_TERMS])
    if not terms:
        return [None] * len(hits)
    vectorizer = DictVectorizer()
    counts = vectorizer.fit_transform([{term: own[term] for term in own if term in terms} for own in weights])
    size = min(_MOST_CLUSTERS, len(terms), math.ceil(math.sqrt(len(hits))) + 1)
    model = NMF(min(size, len(hits)), init="nndsvd", random_state=0, max_iter=300)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the leading words settle long before the weights do
        strengths = model.fit_transform(TfidfTransformer().fit_transform(counts))
    # Rounded, so that words which always come together tie, and the first is taken on any machine.
    topics = model.components_.round(6)
    leaders = [vectorizer.feature_names_[topic.argmax()] if topic.any() else None for topic in topics]

    def best(own: Collection[str], strength: Sequence[float]) -> str | None:
        held = [(-round(weight, 6), term) for weight, term in zip(strength, leaders, strict=True) if term in own]
        return min(held)[1] if held else None

    return list(map(best, weights, strengths * topics.max(axis=1)))


def _weights(texts: Sequence[list[_Token]], ignored: Collection[str]) -> dict[str, float]:
    found: dict[str, float] = {}
    for tokens in texts:
        weight = math.sqrt(_SHORT_FIELD / max(len(tokens), _SHORT_FIELD))
        for term, _ in tokens:
            if (
                _is_telling(term)
                and term not in ignored
                and not (term[0] in ignored and term[1] in ignored and len(term) == 2)
            ):
                found[term] = max(weight, found.get(term, 0))
    return found


def _is_telling(term: str) -> bool:
    return term.isalpha() and (len(term) > 2 or bool(re.match(f"[{IDEOGRAPHS}]", term)))


def _label(term: str, hits: Sequence[Sequence[list[_Token]]]) -> str:
    """The longest phrase with the term that all the hits hold, as most of them write it."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    ignored = {*ENGLISH_STOP_WORDS, *_STOP_WORDS.split()}
    phrases = [dict(_phrases(term, texts)) for texts in hits]
    shared = set(phrases[0]).intersection(*phrases)
    fitting = (one for one in shared if all(_is_telling(end) and end not in ignored for end in (one[0], one[-1])))
    phrase = min(fitting, key=lambda one: (-len(one), one))
    label = Counter(own[phrase] for own in phrases).most_common(1)[0][0]
    return label[0].upper() + label[1:] if label.islower() else label


def _phrases(term: str, texts: Sequence[list[_Token]]) -> Iterator[tuple[tuple[str, ...], str]]:
    longest = 1 if re.match(f"[{IDEOGRAPHS}]", term) else _LONGEST_LABEL
    for tokens in reversed(texts):
        for at in (at for at, token in enumerate(tokens) if token[0] == term):
            for start in range(max(0, at - longest + 1), at + 1):
                for end in range(at + 1, start + longest + 1):
                    folded, written = zip(*tokens[start:end], strict=True)
                    if all(folded):
                        yield folded, " ".join(written)
