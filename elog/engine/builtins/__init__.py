"""The built-in predicates, functions, aggregates, concepts and types. Importing a module registers its entries."""

from elog.engine.builtins import embedded, functions, positions, selection, types  # noqa: F401
