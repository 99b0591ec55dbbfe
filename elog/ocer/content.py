"""The content classifier: a decision tree that tells a text's field from the text alone."""

from collections.abc import Mapping
from dataclasses import dataclass

from elog.values.features import feature


@dataclass(frozen=True, slots=True)
class Split:
    feature: str
    at_most: int
    then: int
    otherwise: int


Leaf = Mapping[str, float]
"""The probability of each pattern, and of `none`."""
Tree = tuple[Split | Leaf, ...]
"""Its root is first, and a split names its branches by their index."""


def classify(tree: Tree, text: str) -> Leaf:
    node = tree[0]
    while isinstance(node, Split):
        node = tree[node.then if feature(text, node.feature) <= node.at_most else node.otherwise]
    return node
