"""Made-up data, and the menus and adverts that surround it, different on every page."""

from decimal import Decimal
from random import Random

ADJECTIVES = "Amber Brisk Coastal Dusty Early Frozen Gentle Hollow Iron Jolly Keen Lunar Misty Noble Olive Proud Quiet Rustic".split()  # noqa: SIM905
NOUNS = "Anchor Bridge Candle Drum Engine Ferry Garden Harbour Island Jacket Kettle Lantern Meadow Needle Orchard Piano".split()  # noqa: SIM905
FIRST = "Ada Bela Chen Dara Emil Fatima Goran Hana Ivo Jun Kofi Lena Milo Nia Omar Pia".split()  # noqa: SIM905
LAST = "Adler Baros Costa Dietz Eze Falk Gupta Horak Ito Jansen Kaya Lund Mori Novak Okoro Prat".split()  # noqa: SIM905


class Shop(Random):
    """One for each page, which has its `number`."""

    def __init__(self, number, seed=0):
        super().__init__(1000 * seed + number)
        self.number, self._given = number, set()

    def _fresh(self, make):
        value = next(value for value in (make() for _ in range(10_000)) if value not in self._given)
        self._given.add(value)
        return value

    def title(self):
        return self._fresh(lambda: " ".join([*self.sample(ADJECTIVES, self.randint(1, 2)), self.choice(NOUNS)]))

    def person(self):
        return self._fresh(lambda: f"{self.choice(FIRST)} {self.choice(LAST)}")

    def word(self):
        return self._fresh(lambda: self.choice(NOUNS + ADJECTIVES).lower() + self.choice(["", "s", "ish", "ful"]))

    def amount(self):
        return self._fresh(lambda: Decimal(f"{self.randint(3, 240)}.{self.randint(10, 99)}"))

    def price(self):
        return f"${self.amount()}"

    def some(self, make, least=3, most=6):
        return [make() for _ in range(self.randint(least, most))]

    def books(self, least=3, most=6):
        return self.some(lambda: {"title": self.title(), "author": self.person(), "price": self.price()}, least, most)

    def page(self, main, head=""):
        menu = each('<li><a href="/c/{0}">{0}</a></li>', self.some(self.word, 2, 5))
        advert = each('<div class="ad"><p>Try {}</p></div>', self.some(self.word, 0, 2))
        return (
            f'<!doctype html><html lang="en"><head><title>The shop</title>{head}<script>var t = {self.random()}</script></head>'
            f'<body><nav class="menu"><ul>{menu}</ul></nav>{advert}<main id="content">{main}</main>'
            '<footer><p>All rights reserved</p><a href="/about">About us</a></footer></body></html>'
        )


def each(template, items, between=""):
    return between.join(template.format(**item) if isinstance(item, dict) else template.format(item) for item in items)
