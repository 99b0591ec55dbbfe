"""Offers as shops list them, with whatever columns they have."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from elog.engine.columns import Data, as_list, fields_of
from elog.engine.model import Model
from elog.errors import InputError, UsageError
from elog.io.tables.reader import Rows, open_table
from elog.io.tables.sheets import listed
from elog.market.roles import role_of_header
from elog.wrappers.output.serialization import plain_text

Key = tuple[str, str]
"""An offer's source and id."""
Reason = Literal["decision", "barcode", "earlier run", "similarity"]
_ROUNDED_CODE = re.compile(r"\d[.,]\d{1,5}E\+1\d")


@dataclass(frozen=True, slots=True)
class Offer:
    source: str
    id: str
    """The same from day to day. Several offers with one id are sightings of one offer, and the last is matched."""
    values: Mapping[str, str]
    """By column."""

    @property
    def key(self) -> Key:
        return self.source, self.id


@dataclass(frozen=True, slots=True)
class Pair:
    left: Offer
    right: Offer
    names: tuple[str, str]
    score: float
    """The estimated chance that they are the same product."""
    reason: Reason | None
    """None if they were not matched."""


def read_offers(*paths: str | PathLike[str]) -> list[Offer]:
    """Each of several CSV or XLSX files is a source, named after the file. A single file needs a column `source`."""
    files = list(map(Path, paths))
    if len(files) == 1:
        return _offers(open_table(files[0], ("id", "source"), exact=True), None)
    names = _source_names(files)
    return [
        offer
        for file, name in zip(files, names, strict=True)
        for offer in _offers(open_table(file, ("id",), exact=True), name)
    ]


def read_loads(files: Sequence[Path], source: str | None = None) -> list[Offer]:
    """For a warehouse, where files come day by day: the source is the given one, the column's, or the file's name."""
    offers = []
    for file in files:
        rows = open_table(file, ("id",), exact=True)
        offers += _offers(rows, source or (file.stem if rows.find("source") is None else None))
    return offers


def _source_names(files: Sequence[Path]) -> list[str]:
    for names in ([file.stem for file in files], [str(file) for file in files]):
        if len(set(names)) == len(names):
            return names
    raise UsageError("a table is given twice; offers of one source are not matched with each other")


def _offers(rows: Rows, source: str | None) -> list[Offer]:
    id_at, source_at = rows.position("id"), None if source else rows.position("source")
    date_at, names = rows.find("date"), rows.names
    columns = {
        at: name if name and name not in names[:at] else f"{name or 'column'} {at + 1}"
        for at, name in enumerate(names)
        if at not in (id_at, source_at)
    }
    if not columns:
        raise InputError(f"{rows.source}: there is no column to compare; found {listed(names)}")
    codes = [id_at, *(at for at, name in columns.items() if role_of_header(name) == "barcode")]
    offers: list[Offer] = []
    firsts: dict[tuple[str, str, str], tuple[int, Offer]] = {}
    for line, cells in rows:
        if damaged := next((cells[at] for at in codes if _ROUNDED_CODE.fullmatch(cells[at])), None):
            advice = "save the table again, with that column formatted as text"
            raise InputError(f"{rows.source}:{line}: a spreadsheet has rounded a code to {damaged}; {advice}")
        values = {name: cells[at] for at, name in columns.items() if cells[at]}
        offer = Offer(source or cells[source_at or 0], cells[id_at], values)
        if not offer.id or not offer.source:
            raise InputError(f"{rows.source}:{line}: the row has no {'source' if offer.id else 'id'}")
        first_line, first = firsts.setdefault((*offer.key, "" if date_at is None else cells[date_at]), (line, offer))
        if first != offer:
            raise InputError(f"{rows.source}:{line}: the id {offer.id!r} is also that of line {first_line}")
        if first is offer:
            offers.append(offer)
    return offers


# Offers from what a wrapper has extracted.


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
            for each in as_list(record.get(inner)):
                yield from self._records(each, depth + 1, values)


def _text(value: Any) -> str:
    """A list of captions and values becomes "RAM 8 GB; Weight 1 kg", which cleansing can read."""
    if isinstance(value, list):
        return "; ".join(filter(None, map(_text, value)))
    if isinstance(value, dict):
        return " ".join(filter(None, map(_text, value.values())))
    return plain_text(value).replace("\0", "")
