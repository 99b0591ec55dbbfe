"""The shop's products: the same on every run."""

import random
from dataclasses import dataclass
from decimal import Decimal

BRANDS = ("Altura", "Borealis", "Cobalt", "Dunmore", "Elmwood", "Fjordic", "Gannet")
KINDS = (
    ("Kettle", "kitchen"),
    ("Lamp", "home"),
    ("Drill", "tools"),
    ("Toaster", "kitchen"),
    ("Clock", "home"),
    ("Saw", "tools"),
)
COLOURS = ("black", "white", "red", "green", "crème")


@dataclass(frozen=True)
class Product:
    id: int
    name: str
    brand: str
    category: str
    price: Decimal
    ean: str
    stock: int
    colour: str


def catalogue(size: int = 25, seed: int = 0) -> list[Product]:
    """Product N is the same at every size. The seed changes only prices and stock, as between rival shops."""
    return [_product(number, random.Random(f"{seed}/{number}")) for number in range(1, size + 1)]


def _product(number: int, dice: random.Random) -> Product:
    brand, (kind, category) = BRANDS[(number - 1) % len(BRANDS)], KINDS[(number - 1) % len(KINDS)]
    price = Decimal(1500 + number * 3700 % 8300 + dice.randrange(500)).scaleb(-2)
    stock = 0 if dice.random() < 0.2 else 1 + dice.randrange(40)
    name = f"{brand} {kind} {kind[0]}{100 + number}"
    return Product(number, name, brand, category, price, _ean(number), stock, COLOURS[number % len(COLOURS)])


def _ean(number: int) -> str:
    digits = f"200{number:09}"  # a prefix for use within one business, so no real product has it
    return digits + str(-sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(digits)) % 10)
