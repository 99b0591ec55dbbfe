"""From labelled samples to a learned wrapper.

That is the best view of each field, and what notices a change: the content classifier and the page's landmarks.
"""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import exp, floor

from elog.engine.context import Context, entered
from elog.engine.dom.objects import text_of
from elog.engine.dom.parser import PARSERS, parse_page
from elog.engine.dom.stream import TEXT
from elog.engine.page import RawPage
from elog.engine.values.features import FEATURES, feature
from elog.errors import UsageError
from elog.induction.learned_wrapper import extractor_of, run_on
from elog.induction.learner.fields import solve
from elog.induction.learner.labels import (
    Labels,
    completed,
    infer_fields,
    is_complete,
    mark_data,
    settle_types,
    texts_by_pattern,
    values_of,
    without_strays,
)
from elog.induction.learner.records import Setting
from elog.induction.learner.structure import Structure
from elog.induction.learner.transducers import Carriers, Transduction, empty_cells, learn_transducers
from elog.induction.rules import marks
from elog.induction.rules.generator import try_body
from elog.induction.rules.marks import Mark, caption_fragility, marked, marks_of
from elog.induction.rules.outline import TOP, Outline
from elog.induction.rules.readings import Example, spread
from elog.induction.rules.search import Region
from elog.induction.rules.traits import mark_path
from elog.limits import Limits
from elog.text import squash
from elog.wrappers.ocer import learned
from elog.wrappers.ocer.learned import Learned, LearnedField, Sample, Take, View, keyed, walk
from elog.wrappers.ocer.program import rules_of

_PLAINLY_ROBUST = 6.0
_CONTENT_EXAMPLES = 150
_SMOOTHING = 0.7
_MAX_LEAVES = 32
_MAX_LANDMARKS = 6
_LANDMARK_REACH = 60
_FRAME_TAGS = frozenset({"html", "body", "main"})
_MENU_TAGS = frozenset({"nav", "header", "footer", "aside"})
_FRAME_WORDS = marks.words("main content page site app root body layout wrap wrapper container inner outer primary")
_JSON_LD = Mark("script", "equals", "type", "application/ld+json")


def _with_view(
    field: LearnedField, structure: Structure, found: Transduction | None, views: Sequence[View]
) -> LearnedField:
    """Choose the view that finds a field best, and those of its inner fields."""
    field = replace(field, fields=tuple(_with_view(inner, structure, found, views) for inner in field.fields))
    if field.pattern not in structure.solutions:
        return replace(field, confidence=float(field.link == "self"))
    solution, examples = structure.solutions[field.pattern], structure.examples.get(field.pattern, [])
    robustness = 1 / (1 + exp(min(solution.loss - 11, 60) / 3))
    scores: dict[View, float] = {}
    if found and field.takes:
        scores = {d: min(found.accuracy[d][take.label] for take in field.takes) for d in found.accuracy if d in views}
    pages = {example.region.page for example in examples if example.values}
    pages |= {page for nodes in solution.carriers.values() for page, _ in nodes}
    if "structural" in views or not scores:
        rival = max(scores.values(), default=0.0)
        is_doubtful = len(pages) > 1 and solution.loss > _PLAINLY_ROBUST
        if not solution.is_exact:
            score = max(0.0, 1 - (solution.loss - 7) / 90)
        elif is_doubtful and rival and field.type == "text" and field.link == "within":
            score = _cross_validated(field, examples)
        else:
            score = 1.0
        # A rule that a person can read wins a tie. From one page, a transducer may just be overfitted.
        if score >= rival - (0.02 if len(pages) > 1 else 0.12):
            return replace(field, view="structural", confidence=round(score * (0.5 + robustness / 2), 2))
    view = max(scores, key=lambda view: scores[view])
    return replace(field, view=view, confidence=round(scores[view] * (0.9 if len(pages) > 1 else 0.7), 2))


def _cross_validated(field: LearnedField, examples: list[Example]) -> float:
    """The F1 of the structural rules on each page, when learned from the others."""
    right = given = wanted = 0
    for page in list(dict.fromkeys(example.region.page for example in examples))[:3]:
        held, rest = ([e for e in examples if (e.region.page is page) == side] for side in (True, False))
        rules = solve(rest, field.key, single=not field.repeated).rules if any(e.values for e in rest) else ()
        scopes = [page.object(example.region.scope) for example in held]
        results = [try_body(rule.body, scopes, rule.pick) for rule in rules]
        for index, example in enumerate(held):
            texts = [squash(text_of(value)) for groups in results for value in groups[index]]
            keys = set(texts if field.repeated else texts[:1])
            right += len(keys & {value.key for value in example.values})
            given, wanted = given + len(keys), wanted + len(example.values)
    return 2 * right / (given + wanted or 1)


def outline_of_sample(sample: Sample) -> Outline:
    return Outline(parse_page(RawPage(sample.markup, sample.url), PARSERS[0], Limits()))


def learn_wrapper(samples: Sequence[Sample], views: Sequence[View]) -> tuple[Learned, list[str]]:
    """Also gives a note for each value that is not on its page. Raises UsageError on labels that cannot be used."""
    pages = list(map(outline_of_sample, samples))
    labels, partial = [sample.labels for sample in samples], [sample.partial for sample in samples]
    with entered(Context()):
        labelled = [(sample.name, page, sample.labels) for sample, page in zip(samples, pages, strict=True)]
        notes: list[str] = []
        shape = settle_types(infer_fields(labels), labelled, notes)
        if not any(values_of(field, own) for field in shape for own in labels):
            raise UsageError("the labels hold no value to learn from")
        for page, own in zip(pages, labels, strict=True):
            mark_data(page, [value for field in shape for value in values_of(field, own)])
        structure = Structure(shape, _settings(pages, labels, partial))
        if notes:
            labels = [without_strays(shape, page, own) for page, own in zip(pages, labels, strict=True)]
        if any(partial) or not all(is_complete(shape, own) for own in labels):
            # To a transducer, a value that nobody labelled would be an example of `none`.
            extractor = extractor_of(rules_of(Learned(structure.fields)))
            outputs = [run_on(extractor, page.doc).records.data for page in pages]
            labels = [completed(shape, *each) for each in zip(labels, outputs, partial, strict=True)]
            structure = Structure(shape, _settings(pages, labels, [False] * len(pages)))
        notes += _unlearned(structure.fields)
        carriers: dict[str, list[tuple[Outline, int]]] = {}
        fields = _with_takes(structure.fields, structure, carriers)
        directions = [direction for direction in learned.DIRECTIONS if direction in views]
        in_tags = {take.label for field in walk(fields) for take in field.takes if take.attribute}
        in_texts = {take.label for field in walk(fields) if field.type for take in field.takes} - in_tags
        places = {label: own + empty_cells(own) if label in in_texts else own for label, own in carriers.items()}
        found = learn_transducers(pages, places, directions, in_tags) if directions and carriers else None
        wrapper = Learned(
            tuple(_with_view(field, structure, found, views) for field in fields),
            tuple(views),
            found.tokenizer if found else "",
            found.rules if found else {},
            _classifier(shape, pages, labels),
            _landmarks(pages, carriers, fields),
            tuple(samples),
        )
    return wrapper, notes


def _unlearned(fields: Sequence[LearnedField]) -> list[str]:
    """A note for each labelled field that has no rule. Raises UsageError if none has one."""
    lost = [
        key for key, field in keyed(fields) if field.type and field.fill and not field.rules and field.link != "self"
    ]
    notes = [f"{key}: its values are on the pages, but no rule was found that gives them" for key in lost]
    if not any(field.rules for field in walk(fields)):
        raise UsageError("\n".join(notes))
    return notes


def _settings(pages: Sequence[Outline], labels: Sequence[Labels], partial: Sequence[bool]) -> list[Setting]:
    regions = map(Region.within, pages)
    return [Setting(own, {"within": region}, some) for region, own, some in zip(regions, labels, partial, strict=True)]


def _with_takes(
    fields: Sequence[LearnedField], structure: Structure, carriers: dict[str, list[tuple[Outline, int]]]
) -> tuple[LearnedField, ...]:
    """Gives each way of reading a field a label, and adds its nodes to `carriers`."""
    labelled = []
    for field in fields:
        takes: dict[tuple[str | None, str | None], Take] = {}
        solution = structure.solutions.get(field.pattern)
        for (_, attribute, cut), nodes in solution.carriers.items() if solution else ():
            label = f"{field.pattern}_take{len(takes) + 1}" if takes else field.pattern
            if nodes:
                take = takes.setdefault((attribute, cut), Take(label, attribute, cut))
                carriers.setdefault(take.label, []).extend(nodes)
        inner = _with_takes(field.fields, structure, carriers)
        labelled.append(replace(field, takes=tuple(takes.values()), fields=inner))
    return tuple(labelled)


def _classifier(fields: Sequence[LearnedField], pages: Sequence[Outline], labels: Sequence[Labels]) -> learned.Tree:
    values = texts_by_pattern(fields, labels)
    # A typed label is not the text that the page has, and its type checks it anyway.
    patterns = [field.pattern for field in walk(fields) if field.type == "text" and values[field.pattern]]
    texts = {pattern: list(dict.fromkeys(values[pattern])) for pattern in patterns}
    taken = {squash(text) for own in texts.values() for text in own}
    others = dict.fromkeys(text for page in pages for text in map(page.text, page.texts) if squash(text) not in taken)
    texts[learned.NONE] = list(others)
    return train({label: spread(own, _CONTENT_EXAMPLES) for label, own in texts.items()})


def train(texts: Mapping[str, Sequence[str]]) -> learned.Tree:
    """Train the content classifier on the examples of each pattern, and of `none`.

    Only this needs scikit-learn: the tree is kept as plain data.
    """
    labels = [label for label, own in texts.items() for _ in own]
    rows = [[feature(text, name) for name in FEATURES] for own in texts.values() for text in own]
    if len(set(labels)) < 2:
        return ()
    from sklearn.tree import DecisionTreeClassifier

    leaves = min(_MAX_LEAVES, 2 + 2 * len(texts))
    fitted = DecisionTreeClassifier(
        criterion="entropy", class_weight="balanced", max_leaf_nodes=leaves, min_impurity_decrease=0.01, random_state=0
    )
    with warnings.catch_warnings():
        # With many fields and one sample, nearly every example is a class of its own, as it should be.
        warnings.filterwarnings("ignore", "The number of unique classes")
        fitted.fit(rows, labels)
    shape, names = fitted.tree_, list(FEATURES)
    nodes: dict[int, learned.Split | learned.Leaf] = {}
    pending = [(0, list(range(len(rows))), {label: 1.0 for label, own in texts.items() if own})]
    while pending:
        number, members, likelihood = pending.pop()
        if shape.children_left[number] < 0:
            total = sum(likelihood.values())
            nodes[number] = {label: round(value / total, 4) for label, value in likelihood.items()}
            continue
        column, limit = int(shape.feature[number]), floor(shape.threshold[number])
        then, otherwise = int(shape.children_left[number]), int(shape.children_right[number])
        nodes[number] = learned.Split(names[column], limit, then, otherwise)
        here = Counter(labels[member] for member in members)
        for branch, goes_left in ((then, True), (otherwise, False)):
            own = [member for member in members if (rows[member][column] <= limit) == goes_left]
            there = Counter(labels[member] for member in own)
            # Three examples do not rule a branch out, as three hundred do.
            shares = {name: (there[name] + _SMOOTHING) / (here[name] + 2 * _SMOOTHING) for name in likelihood}
            pending.append((branch, own, {name: value * shares[name] for name, value in likelihood.items()}))
    return tuple(nodes[number] for number in sorted(nodes))


def _landmarks(pages: Sequence[Outline], carriers: Carriers, fields: Sequence[LearnedField]) -> tuple[str, ...]:
    """What marks a page as one of the samples' kind: names and captions that all have, nearest the data first.

    All pages of a site share its menus and the frame around its content, so those count only for want of others.
    """
    held = {(page, text) for nodes in carriers.values() for page, node in nodes for text in page.texts_in(node)}
    costs: dict[Mark, tuple[float, Outline]] = {}
    if any(rule.body.startswith("jsonld") for field in walk(fields) for rule in field.rules):
        costs[_JSON_LD] = 4.0, pages[0]
    for page, node in (place for nodes in carriers.values() for place in spread(nodes, 2)):
        for cost, mark in (*_names_around(page, node), *_captions_before(page, node, held, len(pages))):
            if mark not in costs or cost < costs[mark][0]:
                costs[mark] = cost, page
    shared = [mark for mark in sorted(costs, key=lambda m: (costs[m][0], m)) if all(marked(p, mark) for p in pages)]
    telling = [mark for mark in shared if not _is_frame(mark)] or shared
    paths = [mark_path(costs[mark][1], mark) for mark in telling[:_MAX_LANDMARKS]]
    tops = [page.object(TOP) for page in pages]
    return tuple(path for path in paths if all(try_body(f"subelem(S, {path}, X)", tops)))


def _is_frame(mark: Mark) -> bool:
    words = marks.words(mark.value)
    return mark.tag in _FRAME_TAGS or (mark.tag != TEXT and bool(words) and words <= _FRAME_WORDS)


def _names_around(page: Outline, node: int) -> Iterator[tuple[float, Mark]]:
    """Of the node, its ancestors and what follows it. The higher an ancestor, the likelier that every page has it."""
    chain = [node, *page.ancestors(node)[:6]]
    near = [(float(level), element) for level, element in enumerate(chain)]
    other, stop = node + 1, min(node + _LANDMARK_REACH, page.end[chain[:3][-1]])
    while other < stop:
        # Hidden fields carry state, such as that of a pager, which a last page lacks.
        is_state = page.tag[other] == "input" and page.attributes[other].get("type", "").lower() == "hidden"
        if page.tag[other] in _MENU_TAGS or page.hidden[other] or is_state:
            other = page.end[other]
        else:
            near.append((2.5 + (other - node) / _LANDMARK_REACH, other))
            other += 1
    for distance, element in near:
        for mark, fragility in marks_of(page, element):
            if mark.name and fragility.base + fragility.doubt < 2.5 and mark.value.lower() not in page.data_words:
                yield distance + fragility.base, mark


def _captions_before(
    page: Outline, node: int, held: set[tuple[Outline, int]], samples: int
) -> Iterator[tuple[float, Mark]]:
    rank = page.texts_before[node]
    for distance, text in enumerate(page.texts[max(0, rank - 6) : rank][::-1]):
        fragility = caption_fragility(page, text)
        is_menu = any(page.tag[n] in _MENU_TAGS and not page.holds(n, node) for n in page.ancestors(text))
        is_template = not ((page, text) in held or is_menu or page.tag[page.parent[text]] == "title")
        if is_template and fragility and fragility.base < 4 and (samples > 1 or fragility.doubt < 2):
            yield distance + fragility.base, Mark(TEXT, "text", value=page.text(text))
