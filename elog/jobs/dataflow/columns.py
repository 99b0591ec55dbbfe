"""A model's fields as columns of SQL, and values as those columns take them."""

from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from functools import lru_cache

from elog.adapters.matching import number_in
from elog.adapters.templates import plain_name
from elog.model import Model
from elog.output.rows import layout
from elog.output.shape import distinct_names
from elog.output.text import plain_text
from elog.values.numbers import parse_bool

TYPES = ("text", "int", "number", "bool", "date")
MAX_NAME_BYTES = 56
"""PostgreSQL cuts names at 63, and a suffix may be added."""
_BY_MODEL_TYPE: dict[str | None, str] = {"price": "number", **{name: name for name in TYPES}}
_MAX_EXPONENT = 300


@lru_cache(maxsize=64)
def model_columns(model: Model) -> dict[str, str]:
    """The type of each of the model's flat columns, in their order, by its plain name."""
    flat = layout(model)
    wishes = [(sql_name(name), sql_name(name) == name) for name in flat.types]
    kinds = ("text" if name in flat.lists else _BY_MODEL_TYPE.get(kind, "text") for name, kind in flat.types.items())
    return dict(zip(distinct_names(wishes, "_"), kinds, strict=True))


def sql_name(name: str) -> str:
    return plain_name(name).encode()[:MAX_NAME_BYTES].decode(errors="ignore") or "column"


def united(parts: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Where sources disagree on a column's type, it gets one that holds both."""
    columns: dict[str, str] = {}
    for part in parts:
        for name, kind in part.items():
            both = {columns.get(name, kind), kind}
            columns[name] = kind if len(both) == 1 else "number" if both == {"int", "number"} else "text"
    return columns


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and no database a lone surrogate."""
    return plain_text(text).replace("\0", "\ufffd")


def converted(value: object, kind: str) -> object:
    """Raises ValueError. No value that passes can make a database refuse its row, and with it the others."""
    if value is None or (value == "" and kind != "text"):
        return None
    if kind == "text":
        return storable(plain_text(value))
    if kind == "date":
        return date.fromisoformat(str(value)[:10])
    if kind == "bool":
        if (truth := value if isinstance(value, bool) else parse_bool(str(value))) is None:
            raise ValueError
        return truth
    number = number_in(value)
    if number is None or abs(number.adjusted()) > _MAX_EXPONENT or len(number.as_tuple().digits) > _MAX_EXPONENT:
        raise ValueError
    if kind == "int" and (number != number.to_integral_value() or abs(number) >= Decimal(2**63)):
        raise ValueError
    return int(number) if kind == "int" else number
