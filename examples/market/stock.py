"""What three made-up shops sell, and at which price, on any day."""

import random
from dataclasses import dataclass
from datetime import date

FIRST_DAY = date(2025, 9, 1)
SHOPS = ("harbour", "bytebarn", "technikhaus")
# For each category: its lines of products, each with a base price, and the variants that a line comes in.
_RANGES = {
    "Notebooks": (
        {"Norvik Aero": 799, "Norvik Terra": 1049, "Kestrel Slate": 649, "Kestrel Forge": 1299, "Altura Book": 899},
        [
            {"screen": 14, "ram": 8, "disk": 256},
            {"screen": 14, "ram": 16, "disk": 512},
            {"screen": 15.6, "ram": 32, "disk": 1000},
        ],
    ),
    "Monitors": (
        {"Lumen View": 179, "Lumen Studio": 389, "Altura Panel": 239, "Kestrel Arena": 299},
        [{"screen": 24, "hertz": 75}, {"screen": 27, "hertz": 144}, {"screen": 32, "hertz": 165}],
    ),
    "Drives": (
        {"Granite Pocket": 59, "Granite Vault": 89, "Norvik Dash": 74},
        [{"disk": 500}, {"disk": 1000}, {"disk": 2000}],
    ),
    "Headphones": (
        {"Sonora Calm": 149, "Sonora Sprint": 69, "Tessel Loop": 99, "Tessel Stage": 219},
        [{"colour": "black"}, {"colour": "white"}],
    ),
}
FINISHES = {
    "Sonora Calm": {"black": "Nightfall", "white": "Snowdrift"},
    "Tessel Stage": {"black": "Eclipse", "white": "Glacier"},
}
"""ByteBarn's names for the colours of lines that every shop always has. Only a person can tell which is which."""
_RESTLESSNESS = {"harbour": 0.1, "bytebarn": 0.45, "technikhaus": 0.2}
"""The chance that a price changes in a week."""


@dataclass(frozen=True)
class Article:
    number: int
    category: str
    line: str
    model: str
    features: dict
    price: float

    @property
    def ean(self):
        digits = f"200{471100000 + 37 * self.number}"  # 200 is for use within a shop, so no real product has it
        return digits + str(-sum(int(digit) * (1, 3)[at % 2] for at, digit in enumerate(digits)) % 10)


def _articles():
    rng, found = random.Random(1), []
    for category, (lines, variants) in _RANGES.items():
        for line, price in lines.items():
            series = "".join(word[0] for word in line.split()) + f"-{rng.randint(11, 89)}"
            for step, features in enumerate(variants):
                dearer = 1 if "colour" in features else 1.3**step
                found.append(Article(len(found), category, line, f"{series}{step + 2}0", features, price * dearer))
    return found


ARTICLES = _articles()


def week_of(day):
    return (day - FIRST_DAY).days // 7


def offers(shop, day):
    """Each article that the shop has on that day, with its price in euros."""
    for article in ARTICLES:
        rng = random.Random(f"{shop} {article.number}")
        arrives = rng.randint(1, 7) if rng.random() < 0.2 else 0
        leaves = rng.randint(3, 7) if rng.random() < 0.1 else 1000
        is_missing = rng.random() < 0.1 or not arrives <= week_of(day) < leaves
        if is_missing and article.line not in FINISHES:
            continue
        level = rng.gauss(0.985 if shop == "harbour" else 1, 0.035)
        for _ in range(week_of(day) + 1):
            level *= rng.gauss(0.995, 0.025) if rng.random() < _RESTLESSNESS[shop] else 1
            on_sale = shop != "harbour" and rng.random() < 0.04
        yield article, round(article.price * level * (0.85 if on_sale else 1)) - 0.01
