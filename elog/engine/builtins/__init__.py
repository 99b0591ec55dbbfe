"""The built-in predicates, functions, aggregates, concepts and types. Importing a module registers its entries."""

from elog.engine.builtins import (  # noqa: F401
    appdata,
    bylines,
    content,
    embedded,
    functions,
    layout,
    microdata,
    positions,
    price_tags,
    requests,
    selection,
    sitemaps,
    texts,
    types,
    visible_texts,
)
