"""Offers as shops list them, with whatever columns they have."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal

from elog.errors import InputError, UsageError
from elog.market.roles import role_of_header
from elog.sources.sheets import listed
from elog.sources.tables import Rows, open_table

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
