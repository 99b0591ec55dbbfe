"""Offers as shops list them, and as a wrapper's records give them."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from elog.engine.model import Data, Model, as_list, fields_of
from elog.errors import UsageError
from elog.market.columns import SAMPLE, Meaning, decide
from elog.market.headers import Role, Roles, read_header, role_of_header
from elog.wrappers.output.serialization import plain_text

Key = tuple[str, str]
"""An offer's source and id."""
Reason = Literal["decision", "barcode", "earlier run", "similarity"]
_IDS = ("id", "sku", "link", "url")


@dataclass(frozen=True, slots=True, eq=False)
class OfferTable:
    """How the table was read that some offers come from."""

    roles: Roles
    choices: Mapping[str, str] = field(default_factory=dict)
    """What the user has said about it, such as which column is the price."""
    file: str = ""


@dataclass(frozen=True, slots=True)
class Offer:
    """One row of a shop's catalogue."""

    source: str
    id: str
    """The same from day to day. Several offers with one id are sightings of one offer, and the last is matched."""
    values: Mapping[str, str]
    """By column."""
    table: OfferTable | None = field(default=None, compare=False, repr=False)
    line: int = field(default=0, compare=False, repr=False)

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
    """Why they are one product. None if they are not, or not before a review."""


class OfferReader:
    """An offer is a record with a price. It also has the fields of the records around it and inside it."""

    def __init__(self, source: str, model: Model, id: str = "") -> None:
        fields = [(keys, field) for keys, field in fields_of(model.fields) if not field.fields]
        # On a shop's page, a `cost` is what the buyer pays.
        ranks: dict[Role | None, int] = {"price": 0, "sale price": 2, "cost": 3, None: 3}
        found = [(keys, read_header(one.key)) for keys, one in fields if one.type == "price" or role_of_header(one.key)]
        found = [(keys, heading) for keys, heading in found if heading.role in ranks]
        priced = [keys for keys, _ in sorted(found, key=lambda pair: ranks[pair[1].role] + (pair[1].kind != "plain"))]
        if not priced:
            raise UsageError(f"the wrapper of {source} has no price")
        self._source, self._place, self._price = source, priced[0][:-1], priced[0][-1]
        own = [keys[-1] for keys, _ in fields if keys[:-1] == self._place]
        around = [keys[-1] for keys, _ in fields if keys[:-1] == self._place[: len(keys) - 1]]
        if id and id not in around:
            raise UsageError(f"the offers of {source} have no field `{id}`")
        names = [name for name in own if role_of_header(name) == "name"]
        sales: Roles = {name: "sale price" for name in own if role_of_header(name) == "sale price"}
        self._table = OfferTable({**sales, "price": "price", "date": "date"})
        self._ids = [id] if id else [name for name in _IDS if name in own]
        # A page that is one offer is known by its address.
        self._ids += names if self._place else ["_source"]
        if not self._ids:
            raise UsageError(f"the offers of {source} have no id, sku, link, url or name; say in `id` what they have")

    def offers(self, record: Data, day: date) -> Iterator[Offer]:
        # What a wrapper's own checks doubt is no offer, and its source counts as partly read.
        if any(one["code"] == "check" and one["field"] in (None, self._price) for one in record.get("_problems", ())):
            return
        for values in self._records(record, 0, {}):
            id = next(filter(None, map(values.get, self._ids)), None)
            if id:
                values = {"stated date" if role_of_header(key) == "date" else key: text for key, text in values.items()}
                price = values.pop(self._price, "")
                kept = {key: text for key, text in values.items() if key[0] != "_" and key not in ("id", "sku")}
                kept |= {"price": "" if price[:1] == "-" else price, "date": str(day)}
                yield Offer(self._source, id, kept, self._table)

    def _records(self, record: Data, depth: int, around: Mapping[str, str]) -> Iterator[dict[str, str]]:
        inner = self._place[depth] if depth < len(self._place) else None
        texts = {key: _text(record[key]) for key in record if key != inner and (key[0] != "_" or key == "_source")}
        values = {**around, **{key: text for key, text in texts.items() if text}}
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


def meaning_of(offers: Sequence[Offer]) -> Meaning:
    """Of one source's columns: as their tables were read, and otherwise by their headers and cells."""
    columns = dict.fromkeys(column for offer in offers for column, text in offer.values.items() if text)
    tables = filter(None, dict.fromkeys(offer.table for offer in offers))
    stated = {column: role for table in tables for column, role in table.roles.items() if column in columns}
    if stated.keys() == columns.keys():
        return Meaning({column: stated[column] for column in columns})
    # The rows that have the rarest columns stand for those too.
    firsts = {column: offer for offer in reversed(offers) for column in offer.values}
    sample = [*{id(offer): offer for offer in [*firsts.values(), *offers[:SAMPLE]]}.values()]
    samples = {column: [offer.values.get(column, "") for offer in sample] for column in columns}
    return decide(samples, stated, one_source=True)


def roles_of(offers: Sequence[Offer]) -> Roles:
    """A shop's own ids say little to another, and are compared like any other column."""
    return {column: "attribute" if role == "id" else role for column, role in meaning_of(offers).roles.items()}


def roles_by_source(offers: Iterable[Offer]) -> dict[str, Roles]:
    by_source: dict[str, list[Offer]] = {}
    for offer in offers:
        by_source.setdefault(offer.source, []).append(offer)
    return {source: roles_of(own) for source, own in by_source.items()}


def check_known(keys: Iterable[Key], known: Container[Key]) -> None:
    for source, id in keys:
        if (source, id) not in known:
            raise UsageError(f"{source} has no offer with the id {id!r}")


def column_with(role: str, roles: Roles) -> str:
    """Empty if there is none."""
    return next((column for column in roles if roles[column] == role), "")


def field_of(column: str, roles: Roles) -> str:
    """A name for the column that is the same in every source."""
    role = roles.get(column, "ignored")
    first = role not in ("attribute", "ignored") and column == column_with(role, roles)
    return role if first else column.casefold()
