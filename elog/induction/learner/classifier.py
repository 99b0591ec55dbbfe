"""Trains the content classifier. Only this needs scikit-learn: the tree is kept as plain data."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from math import floor

from elog.engine.values.features import FEATURES, feature
from elog.wrappers.ocer.learned import Leaf, Split, Tree

_SMOOTHING = 0.7
_MAX_LEAVES = 32


def train(texts: Mapping[str, Sequence[str]]) -> Tree:
    """`texts` holds the examples of each pattern, and of `none`."""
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
    nodes: dict[int, Split | Leaf] = {}
    pending = [(0, list(range(len(rows))), {label: 1.0 for label, own in texts.items() if own})]
    while pending:
        number, members, likelihood = pending.pop()
        if shape.children_left[number] < 0:
            total = sum(likelihood.values())
            nodes[number] = {label: round(value / total, 4) for label, value in likelihood.items()}
            continue
        column, limit = int(shape.feature[number]), floor(shape.threshold[number])
        nodes[number] = split = Split(
            names[column], limit, int(shape.children_left[number]), int(shape.children_right[number])
        )
        here = Counter(labels[member] for member in members)
        for branch, goes_left in ((split.then, True), (split.otherwise, False)):
            own = [member for member in members if (rows[member][column] <= limit) == goes_left]
            there = Counter(labels[member] for member in own)
            # Three examples do not rule a branch out, as three hundred do.
            shares = {name: (there[name] + _SMOOTHING) / (here[name] + 2 * _SMOOTHING) for name in likelihood}
            pending.append((branch, own, {name: value * shares[name] for name, value in likelihood.items()}))
    return tuple(nodes[number] for number in sorted(nodes))
