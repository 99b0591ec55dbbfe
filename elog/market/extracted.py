"""Offers from what a wrapper has extracted."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from elog.columns import Data, fields_of, listed
from elog.errors import UsageError
from elog.market.offers import Offer
from elog.market.roles import role_of_header
from elog.model import Model
from elog.output.text import plain_text

_IDS = ("id", "sku", "link", "url")


class OfferReader:
    """An offer is a record with a price. It also has the fields of the records around it and inside it."""

    def __init__(self, source: str, model: Model, id: str = "") -> None:
        fields = [(keys, field) for keys, field in fields_of(model.fields) if not field.fields]
        priced = [keys for keys, field in fields if role_of_header(field.key) == "price"]
        priced += [keys for keys, field in fields if field.type == "price" and not role_of_header(field.key)]
        if not priced:
            raise UsageError(f"the wrapper of {source} has no price")
        self._source, self._place, self._price = source, priced[0][:-1], priced[0][-1]
        own = [keys[-1] for keys, _ in fields if keys[:-1] == self._place]
        around = [keys[-1] for keys, _ in fields if keys[:-1] == self._place[: len(keys) - 1]]
        if id and id not in around:
            raise UsageError(f"the offers of {source} have no field `{id}`")
        names = [name for name in own if role_of_header(name) == "name"]
        self._ids = [id] if id else [name for name in _IDS if name in own]
        # A page that is one offer is known by its address.
        self._ids += names if self._place else ["_source"]
        if not self._ids:
            raise UsageError(f"the offers of {source} have no id, sku, link, url or name; say in `id` what they have")

    def offers(self, record: Data, day: date) -> Iterator[Offer]:
        for values in self._records(record, 0, {}):
            if id := next(filter(None, map(values.get, self._ids)), None):
                values = {"stated date" if role_of_header(key) == "date" else key: text for key, text in values.items()}
                price = values.pop(self._price, "")
                kept = {key: text for key, text in values.items() if key[0] != "_" and key not in ("id", "sku")}
                yield Offer(self._source, id, kept | {"price": "" if price[:1] == "-" else price, "date": str(day)})

    def _records(self, record: Data, depth: int, around: Mapping[str, str]) -> Iterator[dict[str, str]]:
        inner = self._place[depth] if depth < len(self._place) else None
        wanted = (key for key in record if key != inner and (key[0] != "_" or key == "_source"))
        values = {**around, **{key: text for key in wanted if (text := _text(record[key]))}}
        if inner is None:
            yield values
        else:
            for each in listed(record.get(inner)):
                yield from self._records(each, depth + 1, values)


def _text(value: Any) -> str:
    """A list of captions and values becomes "RAM 8 GB; Weight 1 kg", which cleansing can read."""
    if isinstance(value, list):
        return "; ".join(filter(None, map(_text, value)))
    if isinstance(value, dict):
        return " ".join(filter(None, map(_text, value.values())))
    return plain_text(value).replace("\0", "")
