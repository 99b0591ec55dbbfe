"""What a column's header says that it holds, in the words of shops' exports and people's own tables."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from elog.engine.values.currencies import DOUBTFUL_SIGNS, is_sign
from elog.market.vocabulary import phrase

Role = Literal[
    "id", "source", "name", "variant", "description", "brand", "model", "barcode", "category", "price", "sale price",
    "sale start", "sale end", "sale dates", "old price", "cost", "currency", "shipping", "date", "attribute", "ignored",
]  # fmt: skip
Roles = dict[str, Role]
"""By header."""
PriceKind = Literal["plain", "own", "regular", "unit", "qualified", "labelled"]
"""The price to pay, one's own shop's, that before any sale, that of one unit, a conditional one, or somebody's."""

_PRICE = r"(?:prices?|preise?|prix|precios?|prezzo|prijs|preco|pris|cena|hinta)"
_OWN = r"(?:our|my|own|your|unser|mein|eigener|notre|nuestro|onze)"
_NUMBER = r"(?:id|no|nr|num|number|nummer|code|ref)"
_SALE = rf"(?:sale|special|promo(tion|tional)?|discount(ed)?|reduced|deal|angebots?|aktions|sonder|actie){_PRICE}"
_EVENT = r"(?:sale|special|promo(tion)?|deal|angebots?|aktions?)"
# Tried in this order on a header's words, run together.
_HEADERS: dict[Role, str] = {
    "barcode": r".*(ean|upc|gtin|barcode|isbn|strichcode)(code|nr|nummer|\d*)",
    "sale start": rf"(date)?({_SALE}|{_EVENT})(starts?|from|beginn)(date)?|datumangebotspreisbeginnt",
    "sale end": rf"(date)?({_SALE}|{_EVENT})(ends?|to|until|ende|bis)(date)?|datumangebotspreisendet",
    "sale dates": rf"{_SALE}(effective)?dates?|{_EVENT}(dates|period|zeitraum)",
    "sale price": rf"{_SALE}|prix(promo|solde|reduit)|tarifpromo|precio(rebajado|deoferta|oferta)"
    r"|prezzo(scontato|inofferta)",
    "shipping": rf"(shipping|delivery|postage|versand|liefer|freight|porto|verzend)"
    rf"(costs?|fees?|charges?|kosten|{_PRICE})?|fraisde(port|livraison)|gastosdeenvio|shippingcountry.*price",
    "cost": r".*(?<!total)costs?(price|peritem|perunit|each|ofgoods|ofgoodssold)?|cogs|ek(preis|netto)?|selbstkosten"
    rf"|(purchase|purchasing|buy|buying|wholesale|supplier|trade|dealer|einkaufs|einstands|inkoop){_PRICE}(netto)?"
    r"|landed|prix(dachat|derevient)|preciode(coste|costo|compra)",
    "old price": rf"(old|was|rrp|msrp|previous|prev|strike|compareat|compare|alter|streich|ancien){_PRICE}"
    rf"|(last|previous|prior)(week|month|year)?s?{_PRICE}|yesterdays?{_PRICE}|letzter{_PRICE}"
    rf"|{_PRICE}((last|previous|prior)(week|month|year)|yesterday|before|old|alt|gestern|vorwoche|vormonat|vorjahr)"
    r"|rrp|msrp|uvp|was|precioanterior|(recommended|suggested)(retail)?price",
    "currency": r".*(currency|wahrung|waehrung|devise|moneda|valuta)(code)?|curr?|ccy",
    "date": rf"({_PRICE}|observation|scrape|crawl|check|snapshot|erfassungs|abruf)?(date|datum)(time)?|day|tag|stand"
    r"|fecha|timestamp|zeitpunkt|asof|(date)?(observed|scraped|crawled|checked|seen|collected)(at|on)?",
    "source": r"(source|shop|store|seller|retailer|competitor|merchant|marketplace|site|website|handler|haendler"
    r"|anbieter|wettbewerber|mitbewerber|konkurrent|quelle|geschaft|concurrent|magasin|tienda|competidor|negozio"
    r"|winkel|enseigne)(name)?",
    "ignored": r".*(url|link|href|image|imagesrc|stock|availability|rating|review|bestand|verfugbarkeit|qty|quantity)s?"
    r"|(min|max|avg|minimum|maximum|average|mean|median|lowest|highest|cheapest|best|target|floor|map|total|sum|summe)"
    rf"{_PRICE}?|.*{_PRICE}(diff|difference|differenz|change|index|gap|rank|range|type|status|notes?|trend|history)"
    r"|(diff|difference|differenz|delta|gap|margin|marge|markup|profit|discount|rabatt|tax|vat|mwst)(pct|percent|rate)?"
    r"|(units?|items?|qty)?sold|units|orders|absatz|verkauft|revenue|umsatz|.+(days|tage)|.*lieferzeit"
    r"|meetbeat|menge|anzahl|inventory.*|.*pricing.*|seo.*|meta[a-z]{5,}|position|rank|installment|grundpreis.*",
    "model": rf".*(modell?|modelo|modele|mpn|part|partno){_NUMBER}?|hersteller(artikel)?(nummer|nr)",
    "brand": r".*(brand|manufacturer|maker|make|hersteller|marke|marque|marca|fabricant)(name|s)?|mfr|mfg|vendor",
    "category": r".*(category|categories|categorie|kategorien?|categoria|department|group|gruppe|genre)(name)?"
    r"|(product)?type",
    "description": r".*(desc|descr|description|beschreibung|descripcion|details|features|summary|specs)|body(html)?",
    "id": r"id|.*sku|(product|item|article|art|artikel|produkt|offer|bestell)" + _NUMBER + r"|asin|(url)?handle"
    r"|code|key|ref|reference|referencia|ugs",
    "name": r"(product|item|article|artikel|produkt|produit|producto|articulo|prodotto)?"
    r"(name|title|titel|titre|titulo|nom|nombre|nome|naam|bezeichnung|designation|libelle)?|nomduproduit",
    "price": rf".*{_PRICE}.*|amount|betrag|now|jetzt|vk(netto|brutto)?|pvp|tarifregulier",
    "attribute": r".*(id|key|code|weight|gewicht|grams?|length|width|height|depth|size|grosse|volume|year|jahr|week|kw)"
    r"(kg|g|lbs?|oz|cm|mm|in|ml|l)?",
}
_PRICE_KINDS: dict[PriceKind, str] = {
    "plain": rf"(selling|sell|sales|current|actual|final|retail|offer|product|item|artikel|verkaufs|aktueller|end"
    rf"|verkoop)?{_PRICE}|vk(preis)?|now|jetzt|pvp|prixdevente|preciodeventa"
    rf"|(todays?|thisweeks?){_PRICE}|{_PRICE}(now|today|thisweek|heute|aktuell)",
    "own": rf"{_OWN}(shop|store|selling)?{_PRICE}|{_PRICE}{_OWN}",
    "regular": rf"(regular|original|orig|normal|standard|list|base|full|regularer|listen|reguliere){_PRICE}"
    rf"|{_PRICE}(normal|regulier)|tarifregulier",
    "unit": rf"(unit|einzel|stuck){_PRICE}|amount|betrag"
    rf"|{_PRICE}(each|unitaire|unitario|(per|pro)\d*(kg|g|l|ml|m|lb|oz|unit|item|stuck))",
    "qualified": r".*(net|netto|gross|brutto|vat|tax|mwst|ust|ttc|member|club|bulk|b2b|international|new|neuer)"
    rf"({_PRICE})?|{_PRICE}(per|pro|incl|inkl|excl|exkl|ex|with|ht|\d).*|(net|gross|incl|excl).*{_PRICE}",
}
_VARIANT = re.compile(
    r"(pack)?(size|grosse|taille|talla)|colou?r|farbe|couleur|variante?|variation|option\d?|pack|capacity|volume|weight"
    r"|flavou?r|sorte|inhalt|ausfuhrung|condition|zustand"
)
_CURRENCY = re.compile(r"(?:[\s_(\[/]|(?<=[a-z])(?=[A-Z]{3}))+(?:in\s+)?([A-Za-z]{2,4}|[A-Z]{0,2}[^\w\s()\[\]])[)\]]?$")
_CENTS = re.compile(r"(?:[\s_(\[]+(?:in[ _])?(?i:cents?|ct|pence|rappen|[øö]re)|(?:In)?Cents|\s*\(p)[)\]]?$")
_PRICE_WORD = re.compile(rf"[\s_:/(-]*(?:selling )?{_PRICE}(?:[\s_]+(?:at|bei|chez|of)\b)?[\s_:/(-]*", re.IGNORECASE)


class Heading(NamedTuple):
    role: Role | None
    kind: PriceKind | None
    currency: str
    """As in "Price (EUR)"."""
    label: str
    """Whose price it would be: "Barn" for "Barn price"."""
    in_cents: bool = False


@lru_cache(maxsize=1024)
def read_header(header: str) -> Heading:
    cents = _CENTS.search(header)
    if cents and cents.start():
        heading = read_header(header[: cents.start()])
        if heading.role in ("price", "sale price", "old price", "cost", "shipping") or cents[0].endswith(")"):
            return heading._replace(in_cents=True)
    sign = _CURRENCY.search(header)
    currency = next((one for one in (sign[1], sign[1].upper()) if _is_currency(one)), "") if sign else ""
    bare = header[: sign.start()] if sign and currency else header
    words = re.sub(r"^(g|variant) (?=.)", "", phrase(bare)).replace(" ", "")
    if header.startswith("_") or "%" in header or (header and not words):
        return Heading("ignored", None, "", header)
    role = next((role for role, pattern in _HEADERS.items() if words and re.fullmatch(pattern, words)), None)
    if role != "price":
        return Heading(role, None, currency, bare)
    kinds = (kind for kind, pattern in _PRICE_KINDS.items() if re.fullmatch(pattern, words))
    kind: PriceKind = next(kinds, "labelled")
    label = _PRICE_WORD.sub(" ", bare).strip(" )") if kind == "labelled" else bare
    return Heading(role, kind, currency, label or bare)


def owner_of(header: str) -> str:
    """The words that say whose price it is: "barn" for "Barn price (EUR)"."""
    return phrase(_PRICE_WORD.sub(" ", read_header(header).label))


def names_a_variant(header: str) -> bool:
    return _VARIANT.fullmatch(phrase(header).replace(" ", "")) is not None


def _is_currency(text: str) -> bool:
    return text not in DOUBTFUL_SIGNS and is_sign(text)


def role_of_header(header: str) -> Role | None:
    return read_header(header).role


def is_named(header: str, role: str) -> bool:
    """Whether the header is the role's own name, so that nothing was inferred."""
    return phrase(header).replace(" ", "") in (role.replace(" ", ""), "product" if role == "name" else None)
