"""The built-in predicates, functions, aggregates, concepts and types. Importing a module registers its entries."""

from elog.builtins import context, embedded, forms, functions, selection, tree, types

__all__ = [
    "concepts",
    "context",
    "embedded",
    "forms",
    "functions",
    "lineups",
    "selection",
    "streams",
    "tables",
    "tree",
    "types",
]
