"""One range of goods as four shops export it, and the dashboard's controls."""

import csv
import io
from decimal import Decimal

from playwright.sync_api import expect

GOODS = [
    ("Norvik Aero NA-2820 Notebook", "1299.00"),
    ("Lumen View LV-4410 Monitor", "189.90"),
    ("Granite Pocket GP-3720 Drive", "59.00"),
    ("Sonora Calm SC-7150 Headphones", "149.50"),
    ("Tessel Loop TL-9030 Speaker", "74.95"),
]


def price(number, shop):
    """What the shop charges for one of the goods, in its own currency."""
    factor = Decimal(100 + (7 * number + 5 * shop) % 13 - 6) / 100 * (11 if shop == 2 else 1)
    return (Decimal(GOODS[number][1]) * factor).quantize(Decimal("0.01"))


def _csv(header, rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header.split(delimiter), *rows])
    return text.getvalue()


def shopify():
    """It names no currency, and has a cost, a list price, a further picture and a draft."""
    header = (
        "Handle,Title,Body (HTML),Vendor,Type,Tags,Published,Option1 Name,Option1 Value,Variant SKU,Variant Grams,"
        "Variant Inventory Qty,Variant Price,Variant Compare At Price,Variant Barcode,Image Src,Cost per item,Status"
    )
    rows = []
    for n, (name, _) in enumerate(GOODS):
        start = [f"h{n}", name, "<p>New</p>", name.split()[0], name.split()[-1], "", "TRUE", "Title", "Default Title"]
        rows.append([*start, f"OWN-{n}", 900, 4, price(n, 0), price(n, 0) + 20, "", "/a.jpg", "30.00", "active"])
        rows.append([f"h{n}", *[""] * 14, "/b.jpg", "", ""])
    rows.append(["h9", "Unreleased lamp", *[""] * 7, "OWN-9", 1, 1, "5.00", "", "", "", "", "draft"])
    return _csv(header, rows).encode()


def woocommerce():
    """In dollars. Every other product is on sale."""
    header = "ID,Type,SKU,Name,Published,In stock?,Sale price,Regular price,Categories,Parent"
    prices = [(price(n, 1), price(n, 1) + 15) if n % 2 else ("", price(n, 1)) for n in range(len(GOODS))]
    rows = [
        [70 + n, "simple", f"W{n}", name.upper(), 1, 1, *prices[n], "Tech", ""] for n, (name, _) in enumerate(GOODS)
    ]
    return _csv(header, rows).encode("utf-8-sig")


def google_feed():
    """In Swedish crowns, and without the last product."""
    header = "id\ttitle\tlink\tavailability\tprice\tbrand"
    rows = [
        [f"g{n}", name, f"/p/{n}", "in_stock", f"{price(n, 2)} SEK", name.split()[0]]
        for n, (name, _) in enumerate(GOODS)
    ]
    return _csv(header, rows[:-1], "\t").encode()


def german_list():
    """With a title, a net and a gross price, and a total."""

    def euros(amount):
        return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))

    rows = [
        [f"T-{n}", name, euros(price(n, 3) / Decimal("1.19")), euros(price(n, 3))] for n, (name, _) in enumerate(GOODS)
    ]
    table = _csv("Artikelnummer;Bezeichnung;Preis netto;Preis brutto", [*rows, ["Summe", "", "", "9.999,00 €"]], ";")
    return f"Preisliste Süd\r\n\r\n{table}".encode("cp1252")


def control(page, label):
    """A field by its whole caption."""
    return page.locator(f"label.field:has(> span:text-is('{label}')) > :is(input, select)")


def expect_grid(page, rows, columns=None):
    """The first cells of each row, and the first headings."""
    expect(page.get_by_role("dialog")).to_have_count(0)
    for at in range(len(rows[0])):
        expect(page.locator(f".prices td:nth-child({at + 1})")).to_have_text([row[at] for row in rows])
    if columns:
        expect(page.locator(f".prices th:nth-child(-n+{len(columns)}) button")).to_have_text(columns)
