"""The built-in predicates, functions, aggregates, concepts and types. Importing a module registers its entries."""

from elog.engine.builtins import appdata, embedded, functions, microdata, positions, selection, texts, types  # noqa: F401
