"""Made-up catalogues with known matches. Products come in families whose members differ in one detail."""

import csv
import random
import string
from pathlib import Path

from elog.market.offers import Offer

KINDS = {
    "drills": ("cordless drill", "impact driver", "hammer drill", "angle grinder", "jigsaw"),
    "kitchen": ("kettle", "stand mixer", "blender", "toaster", "coffee grinder", "frying pan"),
    "storage": ("memory card", "portable drive", "flash drive", "network drive"),
    "cables": ("patch cable", "extension cord", "audio cable", "charging cable"),
    "bags": ("laptop sleeve", "camera bag", "backpack", "tablet case"),
}
SIZES = {
    "drills": ("500 W", "750 W", "900 W"),
    "kitchen": ("1 l", "1.5 l", "2 l"),
    "storage": ("32 GB", "64 GB", "500 GB", "1 TB"),
    "cables": ("1 m", "3 m", "5 m", "10 m"),
    "bags": ("10 inch", "13 inch", "15 inch"),
}
RESPELLED = {"1 l": "1000ml", "1.5 l": "1,5 litre", "1 TB": "1000GB", "1 m": "100 cm", "13 inch": '13"'}
COLOURS = ("black", "white", "red", "blue", "silver", "green")
PRAISE = [
    "new",
    "compact",
    "premium",
    "durable",
    "lightweight",
    "professional",
    "portable",
    "classic",
    "slim",
    "heavy-duty",
    "original",
]


def word(rng):
    return "".join(rng.choice("bcdfghklmnprstvz") + rng.choice("aeiou") for _ in range(rng.randint(2, 3)))


def products(count, rng):
    brands = [word(rng).title() for _ in range(max(5, count // 60))]
    made = []
    while len(made) < count:
        category = rng.choice(list(KINDS))
        family = {"category": category, "brand": rng.choice(brands), "kind": rng.choice(KINDS[category])}
        family["line"] = word(rng).title() if rng.random() < 0.7 else ""
        stem = "".join(rng.choices(string.ascii_uppercase, k=rng.randint(2, 3)))
        number, price = rng.randint(100, 9000), rng.lognormvariate(3.5, 0.9)
        variants = [(size, colour) for size in range(len(SIZES[category])) for colour in rng.sample(COLOURS, 2)]
        for size, colour in rng.sample(variants, rng.choice((1, 1, 2, 3, 5))):
            model = f"{stem}-{number + 10 * size}{colour[0].upper()}{colour[-1].upper()}"
            made.append(family | {"size": SIZES[category][size], "colour": colour, "model": model})
            made[-1]["price"] = price * (1 + 0.3 * size)
    return rng.sample(made, count)


def listing(product, style, rng):
    """As one shop writes it: each has its own headers, and leaves out or adds words at random."""

    def maybe(text, chance):
        return text if rng.random() < chance else ""

    model = product["model"].replace("-", rng.choice(("-", "", " ")))
    size = maybe(RESPELLED.get(product["size"], ""), 0.5) or product["size"].replace(" ", rng.choice(("", " ")))
    details = [maybe(size, 0.85), maybe(product["colour"], 0.75), *rng.sample(PRAISE, rng.randint(0, 3))]
    rng.shuffle(details)
    words = [maybe(product["brand"], 0.9), maybe(product["line"], 0.85), maybe(model, 0.4), product["kind"], *details]
    cells = [" ".join(filter(None, words)), maybe(product["brand"], 0.9), maybe(model, 0.7), product["category"]]
    cells.append(maybe(f"{product['price'] * rng.lognormvariate(0, 0.15):.2f}", 0.9))
    headers = (("title", "make", "part no", "group", "amount"), ("Artikel", "Marke", "Typ", "Bereich", "Preis"))
    return {header: cell for header, cell in zip(headers[style % 2], cells, strict=True) if cell}


def catalogues(sizes, shared, seed=0):
    """Sources of these sizes, of which all have the same `shared` products. An offer's id is its product's."""
    rng = random.Random(seed)
    stock = list(enumerate(products(sum(sizes) - shared * (len(sizes) - 1), rng)))
    offers, taken = [], shared
    for style, size in enumerate(sizes):
        own = stock[:shared] + stock[taken : taken + size - shared]
        taken += size - shared
        rng.shuffle(own)
        offers += [Offer(f"shop{style}", str(number), listing(product, style, rng)) for number, product in own]
    return offers


def lookalikes():
    """Families of listings of real goods: one's own offer, and by id the others, each with its kind.

    The kind is `same`, `accessory`, `pack`, `variant` or `condition`. Model-written and model-labelled.
    """
    families = {}
    with Path(__file__).with_name("lookalikes.csv").open(encoding="utf-8", newline="") as file:
        for at, row in enumerate(csv.DictReader(file)):
            source, id = "own" if row["kind"] == "own" else "other", f"{row['family']} {row['kind']} {at}"
            families.setdefault(row["family"], []).append(
                Offer(source, id, {"name": row["name"], "price": row["price"]})
            )
    return list(families.values())
