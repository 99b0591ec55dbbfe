"""One sheet of prices, whatever its layout, as rows that each hold one offer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import cast

from elog.engine.values.currencies import codes_for, is_sign
from elog.io.tables.sheets import Row, listed
from elog.market.cells import from_cents, is_blank
from elog.market.columns import Meaning, decide, is_date, tell_repeats_apart
from elog.market.headers import Role, Roles, is_named, read_header, role_of_header
from elog.market.sightings import TableDoubt
from elog.market.tables.choices import LISTS, SETTINGS, Choices, columns_named
from elog.market.tables.exports import recognise
from elog.market.tables.extra_rows import Totals, units_in
from elog.market.vocabulary import name_key

_TOLD: tuple[Role, ...] = ("id", "name", "variant", "source", "price", "sale price", "shipping", "currency", "date")
_KEYS: tuple[Role, ...] = ("id", "name", "source", "currency")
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
        units = _units_under(raw)
        self._has_units = units is not None
        headers = zip(raw.headers, units or [""] * len(raw.headers), strict=True)
        self.names = names = _distinct([f"{name} ({unit})" if unit else name for name, unit in headers])
        self._export = recognise(names)
        self._left_out: dict[int, str] = {}
        """Totals and notes, by line."""
        chosen, shops, constants = self._chosen()
        self._currency = constants.get("currency", "").upper()
        self._totals = Totals([chosen.get(name) or _usual_role(name, chosen) for name in names], raw.rows)
        self.sample = [*islice(self._body(), _ROWS_SAMPLED)]
        self.meaning = self._decide(chosen, shops, one_source=one_source)
        self.roles: Roles = dict(self.meaning.roles)
        self._shops = [(names.index(name), name) for name in self.meaning.shops]
        is_by_day = bool(self._shops) and all(is_date(name) for _, name in self._shops)
        self._spread: Role = "date" if is_by_day else "source"
        signs = [self._meant_by(read_header(name).currency) for name in self.meaning.having("price")]
        if any(signs) or any(read_header(name).currency for name in self.meaning.shops):
            constants["currency"] = next(iter(signs), self._currency)
        if is_date(raw.name):
            constants["date"] = raw.name
        if self._shops:
            constants |= {"price": "", self._spread: ""}
            constants |= {role: "" for own in self.meaning.companions.values() for role in own}
        self._constants = [self._add(role, text) for role, text in constants.items() if role not in self.roles.values()]

    def _add(self, role: Role, text: str) -> str:
        self.roles[_distinct([*self.roles, role])[-1]] = role
        return text

    def _meant_by(self, sign: str) -> str:
        """A currency that the user gives outright is that of prices that have none, or only a sign of it."""
        is_open = is_blank(sign) or self._currency in (*codes_for(sign), *codes_for(sign.upper()))
        return self._currency if self._currency and is_open else sign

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
        rows = self._body(tail, skip_notes=bool(self.meaning.having("source", "date")))
        in_cents = [place for place, name in enumerate(self.names) if read_header(name).in_cents]
        rows = _rewritten(rows, in_cents, from_cents) if in_cents else rows
        if self._currency and self.meaning.having("currency"):
            rows = _rewritten(rows, [self.place_of("currency")], self._meant_by)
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
        companions = {
            place: [(self.place_of(role), self.names.index(one)) for role, one in self.meaning.companions[name].items()]
            for place, name in self._shops
        }
        others = [*companions, *(place for own in companions.values() for _, place in own)]
        seen, has_rivals = set[tuple[str, ...]](), price < len(self.names)
        others += [self.place_of("shipping"), self.place_of("sale price")] * has_rivals
        keys = [self.place_of("id"), self.place_of("name"), self.place_of("date")]
        for line, cells in rows:
            shared = cells.copy()
            if has_rivals:
                yield line, cells
                # One's own price is repeated beside each competitor's.
                offer = (cells[headings[0][0]], *(cells[place] for place in keys))
                if offer in seen:
                    continue
                seen.add(offer)
            for place in others:
                shared[place] = ""
            for place, heading in headings:
                own = shared.copy()
                own[price], own[spread] = cells[place], heading.label
                if heading.currency or len(self.names) <= currency < len(self.roles):
                    own[currency] = self._meant_by(heading.currency)
                for role_at, at in companions[place]:
                    own[role_at] = cells[at]
                yield line, own

    def _body(self, tail: Sequence[str] = (), *, skip_notes: bool = False) -> Iterator[Row]:
        """Each with the `tail` added. A note is a row of one text, in a table whose offers have a shop or a day."""
        width, label_of = len(self.names), self._totals.label
        rows: Iterable[Row] = islice(self.raw.rows(), 1, None) if self._has_units else self.raw.rows()
        previous = [""] * width
        for line, cells in self._export.rewrite(rows) if self._export else rows:
            cells = cells if len(cells) == width else cells[:width]
            label, filled = label_of(cells, previous), width - cells.count("")
            if filled == 1 and skip_notes and cells[0][:1].strip("0123456789"):
                label = cells[0][:40]
            if label:
                self._left_out[line] = label
            elif filled:
                previous = cells
                yield line, [*cells, *tail]

    @property
    def is_inferred(self) -> bool:
        """Whether the user should be told what was decided, even in a script."""
        return bool(
            self.meaning.is_inferred or self._export or self._shops or self._left_out or self.choices.keys() - {"lang"}
        )

    def describe(self, keys: Sequence[str] = ()) -> str:
        """What was decided. Empty if each column that counts has its role's own name."""
        told: Roles = {name: role for name, role in self.meaning.roles.items() if role in _TOLD and role != "id"}
        told |= {name: "id" for name in keys[:1] if name not in told}
        parts = [f"{role} from {name!r}" for name, role in told.items() if not is_named(name, role) or role == "price"]
        if self._shops:
            parts.append(f"a {'day' if self._spread == 'date' else 'shop'} each from {listed(self.meaning.shops)}")
        unused = [name for name in self.names if read_header(name).role in ("price", "cost", "sale price", "old price")]
        own = [name for shop in self.meaning.companions.values() for name in shop.values()]
        unused = [name for name in unused if name not in (*told, *own, *self.meaning.shops)]
        parts += [f"not the selling price: {listed(unused)}"] * bool(unused)
        parts += [f"as a {self._export.system} export, without {self._export.left_out}"] if self._export else []
        parts += [f"without line {line} ({label})" for line, label in islice(self._left_out.items(), 3)]
        parts += [f"without {len(self._left_out):,} such lines in all"] * (len(self._left_out) > 3)
        is_plain = not self.is_inferred and all(is_named(name, role) for name, role in told.items())
        return "" if is_plain else f"{self.place}: {'; '.join(parts)}"


def _usual_role(header: str, chosen: Roles) -> Role | None:
    role = role_of_header(header)
    return "attribute" if role in chosen.values() else role


def _units_under(raw: RawSheet) -> list[str] | None:
    """Those of its first row, if that is about no product."""
    cells = next(iter(raw.rows()), (0, []))[1][: len(raw.headers)]
    is_offer = any(cell and role_of_header(name) in _KEYS for name, cell in zip(raw.headers, cells, strict=False))
    return None if is_offer or not cells or cells[0] else units_in(cells)


def _rewritten(rows: Iterable[Row], places: Sequence[int], rewrite: Callable[[str], str]) -> Iterator[Row]:
    for line, cells in rows:
        for place in places:
            cells[place] = rewrite(cells[place])
        yield line, cells


def _distinct(headers: Sequence[str]) -> list[str]:
    keys = [*map(name_key, headers)]
    return [
        name if name and keys[at] not in keys[:at] else f"{name or 'column'} {at + 1}"
        for at, name in enumerate(headers)
    ]
