"""A file of prices as offers, or as sightings."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from unicodedata import normalize

from elog.engine.diagnostics import did_you_mean
from elog.engine.values.currencies import is_sign
from elog.errors import InputError, UsageError
from elog.io.tables.damage import damage
from elog.io.tables.reader import open_tables
from elog.io.tables.sheets import Row, listed
from elog.market.cells import barcode, is_blank
from elog.market.columns import is_date, is_standard
from elog.market.headers import Roles, is_named, role_of_header
from elog.market.offers import Offer, OfferTable
from elog.market.sightings import Prices, Sighting, SightingReader, TableDoubt, faulty_cell
from elog.market.tables.choices import LISTS, SETTINGS, Choices, columns_named, parse_choices, recall
from elog.market.tables.extra_rows import units_in
from elog.market.tables.layout import PriceSheet, RawSheet
from elog.market.vocabulary import name_key, plain
from elog.text import clean

_UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuille?|hoja|foglio|blad|planilha|ark|arkusz|list|лист) ?\d*", re.I)
_LINK = re.compile(r"(product|offer|item)? ?(url|link)", re.IGNORECASE)
Recall = Callable[[str], Choices]
"""Gives the choices that were made for a source before."""


class PriceTable(Prices):
    """A CSV or XLSX file of prices. A large CSV file is read anew for each question.

    Args:
        path: The file. Its name is the source of rows that have none.
        lang: How to read 1.299 and 03/04/2025, where the table does not show it.
        columns: Which column has which role, as `--column` says it. Those remembered beside the file count too.
        source: The source of all its rows.
        earlier: Gives the choices that are remembered elsewhere.
        afresh: Pass over the choices that are remembered beside the file.

    Its methods raise InputError, which names the line, or the columns that leave a doubt.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        lang: str | None = None,
        *,
        columns: Choices | None = None,
        source: str | None = None,
        earlier: Recall = lambda _: {},
        afresh: bool = False,
    ) -> None:
        self.path, self._source, self._earlier = Path(path), source, earlier
        self.given = parse_choices(columns or {}) | ({"lang": lang} if lang else {})
        self._recalled: Callable[[], dict[str, str]] = dict if afresh else partial(recall, self.path)
        self._skipped: list[str] = []
        self._sources = _Spellings()

    @cached_property
    def all_sheets(self) -> list[RawSheet]:
        found = []
        for table in open_tables(self.path, _is_header):
            rows: Callable[[], Iterable[Row]] = self._csv_rows
            if table.sheet or not self.path.is_file():
                rows = list(table).__iter__
            found.append(RawSheet(table.source, table.sheet, table.names, rows))
        if not found:
            raise InputError(f"{self.path}: the workbook is empty")
        return found

    def _csv_rows(self) -> Iterable[Row]:
        return next(open_tables(self.path, _is_header))

    @cached_property
    def sheets(self) -> list[PriceSheet]:
        """Those that list products. Where several do, each is the shop or the day of its name."""
        raws = self.all_sheets
        wanted = (self._recalled() | dict(self._earlier(self._source or self.path.stem)) | self.given).get("sheet")
        chosen = [raw for raw in raws if name_key(raw.name) == name_key(wanted or "")]
        if not chosen and "sheet" in self.given and raws[0].name:
            raise UsageError(f"{self.path} has no sheet {wanted!r}; there are: {listed([raw.name for raw in raws])}")
        sheets = [self._sheet(raw, self._source or self.path.stem) for raw in chosen or raws]
        # A sheet of notes or of rates names no product, or has nothing like a price.
        kept = [sheet for sheet in sheets if _lists_products(sheet)] or sheets[:1]
        self._skipped = [sheet.raw.name for sheet in sheets if sheet not in kept]
        for sheet in kept if len(kept) > 1 and not self._source else ():
            if not (_UNNAMED_SHEET.fullmatch(sheet.raw.name) or is_date(sheet.raw.name)):
                sheet.source = sheet.raw.name
        return kept

    def _sheet(self, raw: RawSheet, source: str) -> PriceSheet:
        def read(*sources: str) -> PriceSheet:
            choices = self._recalled()
            for name in sources:
                choices |= self._earlier(name)
            # A column that is now given another role loses the one that it had.
            taken = {name_key(value) for key, value in self.given.items() if key not in SETTINGS}
            is_price_given = bool({"price", "shops"} & self.given.keys())
            choices = {key: value for key, value in choices.items() if name_key(value) not in taken}
            choices = {
                key: value for key, value in choices.items() if not (is_price_given and key in ("price", "shops"))
            }
            return PriceSheet(raw, choices | self.given, source, one_source=self._source is not None)

        sheet = read(source)
        place = sheet.place_of("source")
        named = [*{cells[place]: None for _, cells in sheet.sample if place < len(cells)}][:20]
        named += [raw.name, *sheet.names] if self._source is None else []
        named = [name for name in named if name and self._earlier(name)]
        return read(*named, source) if named else sheet

    @property
    def choices(self) -> dict[str, str]:
        """The given and the remembered ones that apply to it."""
        return {key: value for sheet in self.sheets for key, value in sheet.choices.items() if key not in self.unmet()}

    def unmet(self) -> list[str]:
        """The roles for which it lacks the given column."""

        def is_met(key: str, value: str) -> bool:
            is_constant = key in SETTINGS or (key == "currency" and is_sign(value.upper()))
            return is_constant or any(columns_named(value, one.names, several=key in LISTS) for one in self.sheets)

        return [key for key, value in self.given.items() if not is_met(key, value)]

    def notes(self, *, all: bool = True) -> list[str]:
        """What was decided about it. Without `all`, only what took more than knowing a header by another name."""
        several = len(self.sheets) > 1
        found = [sheet.describe(_keys(sheet)) for sheet in self.sheets if all or sheet.is_inferred]
        found += [f"{self.path}: read the sheets {listed([sheet.raw.name for sheet in self.sheets])}"] * several
        found += [f"{self.path}: no prices in the sheets {listed(self._skipped)}"] * bool(self._skipped)
        return [*filter(None, found)]

    def offers(self, *, priced: bool = True) -> list[Offer]:
        """Unless `priced`, they need no price."""
        offers: list[Offer] = []
        firsts: dict[tuple[str, str, str], Offer] = {}
        for sheet in self.sheets:
            if priced or len(sheet.meaning.shops) > 0:
                sheet.check()
            for offer, day in self._offers_of(sheet):
                first = firsts.setdefault((*offer.key, day), offer)
                if first is offer:
                    offers.append(offer)
                elif first != offer:
                    cause = f"the id {offer.id!r} is also that of line {first.line}"
                    advice = (
                        ""
                        if "id" in map(name_key, sheet.names)
                        else '; name the column that tells them apart, as in --column id="SKU"'
                    )
                    raise InputError(f"{sheet.place}:{offer.line}: {cause}{advice}")
        return offers

    def _offers_of(self, sheet: PriceSheet) -> Iterator[tuple[Offer, str]]:
        """Each with its date."""
        names, keys = list(sheet.roles), _keys(sheet)
        if not keys:
            raise _no_product(sheet)
        # A column `id` is taken at its word. Any other key may have gaps, which the next one fills.
        keys = keys[:1] if is_named(keys[0], "id") else keys
        unlisted = [name for name in names if sheet.roles[name] == "source" or (name in keys and is_named(name, "id"))]
        columns = [(place, name) for place, name in enumerate(names) if name not in unlisted]
        if not columns:
            raise InputError(f"{sheet.place}: there is no column to compare; found {listed(sheet.names)}")
        roles: Roles = {name: sheet.roles[name] for _, name in columns}
        table, key_places = OfferTable(roles, sheet.choices, sheet.place), [*map(names.index, keys)]
        codes = [place for place, name in enumerate(names) if role_of_header(name) == "barcode"]
        day, name_place, product = sheet.place_of("date"), sheet.place_of("name"), _Spellings()
        for line, source, cells in self._rows(sheet):
            place = next((place for place in key_places if not is_blank(cells[place])), None)
            if place is None:
                raise InputError(f"{sheet.place}:{line}: the row has no id")
            for checked in (place, *(code for code in codes if not is_blank(cells[code]))):
                _check_sound(sheet, line, cells, checked)
            id = product[cells[place]] if place == name_place else cells[place]
            values = {name: cells[at] for at, name in columns if cells[at]}
            yield Offer(source, id, values, table, line), cells[day]

    def _rows(self, sheet: PriceSheet) -> Iterator[tuple[int, str, list[str]]]:
        """Each with its line and its source."""
        place, spelled = sheet.place_of("source"), self._sources
        default = "" if place < len(sheet.roles) else sheet.source
        for line, cells in sheet.rows():
            source = cells[place] or default
            if not source:
                raise InputError(f"{sheet.place}:{line}: the row has no source")
            yield line, spelled[source], cells

    def sightings(self) -> Iterator[Sighting]:
        names, category = _ProductNames(), _Spellings()
        for sheet in self.sheets:
            if "left_id" in sheet.names:
                raise InputError(f"{sheet.place} lists pairs; `elog match … --prices FILE` writes a table of prices")
            sheet.check()
            everything = partial(lambda own: ((source, cells) for _, source, cells in self._rows(own)), sheet)
            read = SightingReader(sheet.roles, everything, date.today(), sheet.choices.get("lang")).read
            day, group, is_dated = sheet.place_of("date"), sheet.place_of("category"), "date" in sheet.roles.values()
            for line, product, source, cells in self._named_rows(sheet, names):
                try:
                    if is_dated and not cells[day]:
                        raise ValueError("the row has no date")
                    cells[group] = category[cells[group]]
                    yield read(product, source, cells)
                except ValueError as error:
                    raise faulty_cell(f"{sheet.place}:{line}", error) from None

    def listings(self) -> Iterator[tuple[str, Offer]]:
        names, latest = _ProductNames(), dict[tuple[str, str], Offer]()
        for sheet in self.sheets:
            roles: Roles = {name: role for name, role in sheet.roles.items() if role not in ("source", "price", "date")}
            table, rows = OfferTable(roles), self._named_rows(sheet, names)
            for key, cells in {(product, source): cells for _, product, source, cells in rows}.items():
                values = {name: cell for name, cell in zip(sheet.roles, cells, strict=False) if cell and name in roles}
                latest[key] = Offer(key[1], key[0], values, table)
        return ((product, offer) for (product, _), offer in latest.items())

    def _named_rows(self, sheet: PriceSheet, names: "_ProductNames") -> Iterator[tuple[int, str, str, list[str]]]:
        """Each with its line, its product and its source."""
        columns, keys = list(sheet.roles), _keys(sheet)
        if not keys:
            raise _no_product(sheet)
        name = columns.index(next(iter(sheet.meaning.having("name")), keys[0]))
        keyed = self._product_keys.get(sheet.place)
        key = columns.index(keyed) if keyed else len(columns)
        for line, source, cells in self._rows(sheet):
            product = names.known.get((cells[name], cells[key]))
            if product is None:
                for place in (name, key):
                    _check_sound(sheet, line, cells, place)
                if not (cells[name] or cells[key]):
                    raise InputError(f"{sheet.place}:{line}: the row has no product")
                product = names.add(cells[name], cells[key])
            yield line, product, source, cells

    @cached_property
    def _product_keys(self) -> dict[str, str]:
        """For each sheet, the column that says better than its name which product a row is about, if there is one."""
        first = self.sheets[0]

        def keys_of(role: str) -> dict[str, str]:
            return {one.place: key for one in self.sheets for key in _keys(one)[::-1] if one.roles[key] == role}

        if "id" in first.choices:
            return keys_of("id")
        if is_standard(first.names):
            return {}
        has_shops = len(self.sheets) > 1 or "source" in first.meaning.roles.values()
        for keys in filter(None, map(keys_of, ("id", "barcode"))):
            # A plain `id` is a shop's own, and may be the number of a row.
            is_plain = any(is_named(key, "id") for key in keys.values())
            if not (is_plain and (has_shops or first.meaning.having("date"))) and (
                not has_shops or self._is_shared(keys)
            ):
                return keys
        return {}

    def _is_shared(self, keys: dict[str, str]) -> bool:
        """Whether the shops use one set of codes: those that have a name in common nearly always have its code too."""
        codes: dict[str, dict[str, set[str]]] = {}
        for sheet in self.sheets:
            key = list(sheet.roles).index(keys[sheet.place]) if sheet.place in keys else -1
            name = sheet.place_of("name")
            for own in {(cells[name], source, cells[key]) for _, source, cells in self._rows(sheet) if cells[name]}:
                codes.setdefault(name_key(own[0]), {}).setdefault(own[1], set()).add(_code_key(own[2]))
        votes = [bool(set.intersection(*own.values()) - {""}) for own in codes.values() if len(own) > 1]
        is_one_shops = any(role_of_header(key.partition(" ")[0]) == "source" for key in keys.values())
        return not is_one_shops and sum(votes) >= 0.8 * len(votes)


def _is_header(text: str) -> bool:
    return not units_in([text]) and bool(role_of_header(text) or is_date(text))


def _code_key(code: str) -> str:
    return "" if is_blank(code) else barcode(code) or name_key(code)


class _Spellings(dict[str, str]):
    """Gives names that differ only in case and white space the spelling that came first."""

    def __init__(self) -> None:
        self._by_key: dict[str, str] = {}

    def __missing__(self, text: str) -> str:
        key = name_key(plain(text)).rstrip(".")
        self[text] = spelled = self._by_key.setdefault(key, normalize("NFC", clean(text)))
        return spelled


class _ProductNames:
    """One name for each product. Two codes with one name are two products, and the later one shows its code."""

    def __init__(self) -> None:
        self.known: dict[tuple[str, str], str] = {}
        """By a row's name and code."""
        self._spelled, self._by_code, self._taken = _Spellings(), dict[str, str](), set[str]()

    def add(self, name: str, code: str) -> str:
        label, key = self._spelled[name or code], _code_key(code)
        if key and key not in self._by_code:
            self._by_code[key] = f"{label} ({code})" if label in self._taken else label
            self._taken.add(label)
        self.known[name, code] = product = self._by_code.get(key, label)
        return product


def _keys(sheet: PriceSheet) -> list[str]:
    """The columns that may identify an offer, the best first: one that the user chose, or that no two rows share."""
    meaning = sheet.meaning
    ids = sorted(meaning.having("id"), key=lambda name: (not is_named(name, "id"), "sku" not in name.lower()))
    links = [name for name in sheet.names if _LINK.fullmatch(name) and not meaning.shops]
    beside = [sheet.names.index(name) for name in meaning.having("source", "date")]

    def repeats(name: str) -> bool:
        place = sheet.names.index(name)
        rows = {tuple(cells) for _, cells in sheet.sample if not is_blank(cells[place])}
        return not rows or len({tuple(cells[at] for at in (place, *beside)) for cells in rows}) < len(rows)

    keys = [*ids, *meaning.having("barcode"), *links, *meaning.having("name")]
    return keys if ids and (is_named(ids[0], "id") or "id" in sheet.choices) else sorted(keys, key=repeats)


def _lists_products(sheet: PriceSheet) -> bool:
    roles = set(map(role_of_header, sheet.names))
    has_prices = not sheet.meaning.doubt or bool(roles & {"price", "sale price"})
    return bool(sheet.sample) and has_prices and bool(roles & {"id", "name", "barcode"} or "name" in sheet.choices)


def _no_product(sheet: PriceSheet) -> InputError:
    return TableDoubt(
        sheet.place, f"no column names the product; found {listed(sheet.names)}", '--column name="HEADER"'
    )


def _check_sound(sheet: PriceSheet, line: int, cells: list[str], place: int) -> None:
    cause = damage(cells[place])
    if cause:
        raise InputError(f"{sheet.place}:{line}: the column {list(sheet.roles)[place]!r} {cause}")


def check_choices(tables: Sequence[PriceTable]) -> None:
    """Raises UsageError if a given column is in none of them."""
    for key in tables[0].given if tables else ():
        if all(key in table.unmet() for table in tables):
            header = tables[0].given[key]
            names = [*dict.fromkeys(name for table in tables for sheet in table.sheets for name in sheet.names)]
            hint = did_you_mean(header, names) or f"found {listed(names)}"
            raise UsageError(f"there is no column {header!r} for the {key}; {hint}")


def tables_to_match(
    paths: Sequence[str | PathLike[str]], columns: Choices | None = None, lang: str | None = None
) -> list[PriceTable]:
    """Each of several files is a source, named after the file."""
    files = list(map(Path, paths))
    if len(set(map(str, files))) < len(files):
        raise UsageError("a table is given twice; offers of one source are not matched with each other")
    has_namesakes = len({name_key(file.stem) for file in files}) < len(files)
    sources = [str(file) if has_namesakes else file.stem for file in files] if len(files) > 1 else [None]
    return [PriceTable(file, lang, columns=columns, source=source) for file, source in zip(files, sources, strict=True)]


def read_offers(*paths: str | PathLike[str], columns: Choices | None = None) -> list[Offer]:
    """Read offers from CSV or XLSX files. Raises InputError, which names the faulty line.

    Each of several files is a source, named after the file. A single file names its sources: in a column, by a column
    of prices for each, or by its sheets. `columns` gives the header for a role, as in `{"price": "Selling Price"}`.
    """
    tables = tables_to_match(paths, columns)
    check_choices(tables)
    return offers_to_match(tables, priced=False)


def offers_to_match(tables: Sequence[PriceTable], *, priced: bool) -> list[Offer]:
    offers = [offer for table in tables for offer in table.offers(priced=priced)]
    if len(tables) == 1 and len(tables[0].sheets) == 1 and "source" not in tables[0].sheets[0].roles.values():
        sheet = tables[0].sheets[0]
        raise InputError(f"{sheet.place}: a single table needs a column 'source'; found {listed(sheet.names)}")
    return offers
