"""One sheet of prices, whatever its layout, as rows that each hold one offer."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import cast

from elog.engine.values.currencies import is_sign
from elog.io.tables.sheets import Row, is_total, listed
from elog.market.columns import Meaning, decide, is_date, tell_repeats_apart
from elog.market.headers import Role, Roles, is_named, read_header
from elog.market.sightings import TableDoubt
from elog.market.tables.choices import LISTS, SETTINGS, Choices, columns_named
from elog.market.tables.exports import recognise
from elog.market.vocabulary import name_key

_SUMMARY = re.compile(r"average|avg|mean|min(imum)?|max(imum)?|durchschnitt|mittelwert|moyenne", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d]{4}")
_TOLD: tuple[Role, ...] = ("id", "name", "variant", "source", "price", "sale price", "shipping", "currency", "date")
_ROWS_SAMPLED = 5000


@dataclass(frozen=True, slots=True)
class RawSheet:
    place: str
    """Its file and sheet, as messages name them."""
    name: str
    """Empty for a CSV file."""
    headers: list[str]
    rows: Callable[[], Iterable[Row]]


class PriceSheet:
    """`source` is that of rows that name none. With `one_source`, it is that of all.

    Its rows have a cell for each of `roles`, and an empty one after those.
    """

    def __init__(self, raw: RawSheet, choices: Choices, source: str, *, one_source: bool) -> None:
        self.raw, self.place, self.source, self.choices = raw, raw.place, source, choices
        self.names = names = _distinct(raw.headers)
        self._export = recognise(names)
        self._totals: dict[int, str] = {}
        chosen, shops, constants = self._chosen()
        self._labels = [place for place, name in enumerate(names) if read_header(name).role not in ("date", "currency")]
        self.sample = [*islice(self._body(), _ROWS_SAMPLED)]
        self.meaning = self._decide(chosen, shops, one_source=one_source)
        self.roles: Roles = dict(self.meaning.roles)
        self._shops = [(names.index(name), name) for name in self.meaning.shops]
        is_by_day = bool(self._shops) and all(is_date(name) for _, name in self._shops)
        self._spread: Role = "date" if is_by_day else "source"
        currencies = (read_header(name).currency for name in [*self.meaning.having("price"), *self.meaning.shops])
        if "currency" not in constants and (sign := next(filter(None, currencies), "")):
            constants["currency"] = sign
        if is_date(raw.name):
            constants["date"] = raw.name
        if self._shops:
            constants |= {"price": "", self._spread: ""}
        self._constants = [self._add(role, text) for role, text in constants.items() if role not in self.roles.values()]

    def _add(self, role: Role, text: str) -> str:
        self.roles[_distinct([*self.roles, role])[-1]] = role
        return text

    def _chosen(self) -> tuple[Roles, list[str], dict[Role, str]]:
        """Choices for columns that it lacks are passed over: they are meant for another table."""
        roles: Roles = {}
        shops, constants = [], dict[Role, str]()
        for key, value in self.choices.items():
            found = None if key in SETTINGS else columns_named(value, self.names, several=key in LISTS)
            if key == "shops":
                shops = found or []
            elif found is None and key == "currency" and is_sign(value.upper()):
                constants["currency"] = value
            elif found == [] and key not in LISTS:  # no column has this role
                roles |= {
                    name: "attribute" for name in self.names if read_header(name).role == key and name not in roles
                }
            else:
                roles |= dict.fromkeys(found or (), cast(Role, key))
        return roles, shops, constants

    def _decide(self, chosen: Roles, shops: list[str], *, one_source: bool) -> Meaning:
        # In a long table, a column such as a sale price may be empty for a while.
        firsts = {at: row for row in reversed(self.sample) for at, cell in enumerate(row[1]) if cell}
        rows = dict([*firsts.values(), *self.sample]).values()
        samples = {name: [cells[place] for cells in rows] for place, name in enumerate(self.names)}
        known = {name: role for name, role in (self._export.roles if self._export else {}).items() if name not in shops}
        known = {name: role for name, role in known.items() if role == "ignored" or role not in chosen.values()}
        meaning = decide(samples, known | chosen, shops, one_source=one_source)
        tell_repeats_apart(meaning, samples, chosen, one_source=one_source)
        return meaning

    def check(self) -> None:
        """Raises TableDoubt unless its prices can be read."""
        if self.meaning.doubt:
            raise TableDoubt(self.place, self.meaning.doubt, f"--column {self.meaning.suggestion}")

    def place_of(self, role: Role) -> int:
        """That of the empty cell, if no column has the role."""
        return next((place for place, own in enumerate(self.roles.values()) if own == role), len(self.roles))

    def rows(self) -> Iterator[Row]:
        tail = [*self._constants, ""]
        rows: Iterator[Row] = ((line, cells + tail) for line, cells in self._body())
        rows = self._with_variants(rows) if self.meaning.having("variant") else rows
        return self._unpivoted(rows) if self._shops else rows

    def _with_variants(self, rows: Iterable[Row]) -> Iterator[Row]:
        name, variants = self.place_of("name"), [*map(self.names.index, self.meaning.having("variant"))]
        for line, cells in rows:
            own = " / ".join(filter(None, (cells[place] for place in variants)))
            if own and cells[name]:
                cells[name] += f" - {own}"
            yield line, cells

    def _unpivoted(self, rows: Iterable[Row]) -> Iterator[Row]:
        price, spread, currency = map(self.place_of, ("price", self._spread, "currency"))
        headings = [(place, read_header(name)) for place, name in self._shops]
        seen, has_rivals = set[tuple[str, ...]](), price < len(self.names)
        keys = [self.place_of("id"), self.place_of("name"), self.place_of("date")]
        for line, cells in rows:
            if has_rivals:
                yield line, cells
                # One's own price is repeated beside each competitor's.
                offer = (cells[headings[0][0]], *(cells[place] for place in keys))
                if offer in seen:
                    continue
                seen.add(offer)
            for place, heading in headings:
                own = cells.copy()
                own[price], own[spread] = cells[place], heading.label
                if heading.currency and currency >= len(self.names):
                    own[currency] = heading.currency
                if has_rivals:
                    own[self.place_of("shipping")] = ""
                for other, _ in headings:
                    own[other] = ""
                yield line, own

    def _body(self) -> Iterator[Row]:
        width = len(self.names)
        rows = (row if len(row[1]) == width else (row[0], row[1][:width]) for row in self.raw.rows())
        for (line, cells), following in pairwise(_ended(self._export.rewrite(rows) if self._export else rows)):
            label = cells[0] or next(filter(None, cells), "")
            if len(label) < 20 and _names_summary(label) and self._is_summary(label, cells, is_last=not following[1]):
                self._totals[line] = label
            elif label:
                yield line, cells

    def _is_summary(self, label: str, cells: list[str], *, is_last: bool) -> bool:
        """A row of totals says nothing else in words. A product of that name has a shop or a description."""
        others = [cells[place] for place in self._labels if cells[place] and cells[place] != label]
        return not any(_WORD.search(cell) and not cell.startswith("=") for cell in others) and (
            is_last or not any(cell.isalpha() and not is_sign(cell) for cell in others)
        )

    @property
    def is_inferred(self) -> bool:
        """Whether the user should be told what was decided, even in a script."""
        return bool(
            self.meaning.is_inferred or self._export or self._shops or self._totals or self.choices.keys() - {"lang"}
        )

    def describe(self, keys: Sequence[str] = ()) -> str:
        """What was decided. Empty if each column that counts has its role's own name."""
        told: Roles = {name: role for name, role in self.meaning.roles.items() if role in _TOLD and role != "id"}
        told |= {name: "id" for name in keys[:1] if name not in told}
        parts = [f"{role} from {name!r}" for name, role in told.items() if not is_named(name, role) or role == "price"]
        if self._shops:
            parts.append(f"a {'day' if self._spread == 'date' else 'shop'} each from {listed(self.meaning.shops)}")
        unused = [name for name in self.names if read_header(name).role in ("price", "cost", "sale price", "old price")]
        unused = [name for name in unused if name not in told and name not in self.meaning.shops]
        parts += [f"not the selling price: {listed(unused)}"] * bool(unused)
        parts += [f"as a {self._export.system} export, without {self._export.left_out}"] if self._export else []
        parts += [f"without line {line} ({label})" for line, label in islice(self._totals.items(), 3)]
        is_plain = not self.is_inferred and all(is_named(name, role) for name, role in told.items())
        return "" if is_plain else f"{self.place}: {'; '.join(parts)}"


@lru_cache(maxsize=1 << 14)
def _names_summary(label: str) -> bool:
    return is_total(label) or _SUMMARY.fullmatch(label.rstrip(": ")) is not None


def _ended(rows: Iterable[Row]) -> Iterator[Row]:
    yield from rows
    yield 0, []


def _distinct(headers: Sequence[str]) -> list[str]:
    keys = [*map(name_key, headers)]
    return [
        name if name and keys[at] not in keys[:at] else f"{name or 'column'} {at + 1}"
        for at, name in enumerate(headers)
    ]
