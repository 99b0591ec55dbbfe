"""Generated shop pages. As on real ones, most of the markup is menus, scripts and footers around the data."""

import gzip
import random
from pathlib import Path

URL = "https://shop.example/catalogue/"
_WORDS = "oak pine steel linen wool lamp chair kettle shelf basket blue green large small folding café".split()  # noqa: SIM905


def _words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(_WORDS, k=count))


def _page(rng: random.Random, content: str, menus: int) -> str:
    links = "".join(
        f'<div class="menu col-{menu}"><h4>{_words(rng, 2)}</h4>\n<ul class="links">'
        + "".join(
            f'\n <li class="item"><a href="/c/{menu}/{n}" data-track="nav">{_words(rng, 2)}</a></li>' for n in range(12)
        )
        + "</ul></div>\n"
        for menu in range(menus)
    )
    script = "".join(f'track("{_words(rng, 3)}", {n});\n' for n in range(menus * 12))
    return (
        f'<!DOCTYPE html>\n<html lang="en-GB"><head><meta charset="utf-8"><title>Shop</title><script>{script}</script>'
        f"</head>\n<body><header><nav>{links}</nav></header>\n<main>{content}</main>\n<footer>{links}</footer></body></html>"
    )


def list_page(seed: int, records: int = 48, menus: int = 6) -> str:
    rng = random.Random(seed)
    cards = "".join(
        f"""
<article class="product card" data-id="{n}">
  <div class="image"><a href="item-{n}.html"><img src="/img/{n}.jpg" alt="{_words(rng, 2)}" width="200"></a></div>
  <h3><a href="item-{n}.html">{_words(rng, 4)}</a></h3>
  <p class="rating"><i class="star"></i><i class="star"></i><i class="star half"></i></p>
  <div class="buy">
    <p class="price">£{rng.randrange(1, 500)}.{rng.randrange(100):02}</p>
    {'<p class="stock"><i class="ok"></i> In stock </p>' if rng.random() < 0.7 else ""}
    <form><button type="submit" class="button primary">Add to basket</button></form>
  </div>
  {"".join(f'<a class="tag" href="/t/{word}">{word}</a> ' for word in rng.sample(_WORDS, rng.randrange(4)))}
</article>"""
        for n in range(records)
    )
    return _page(rng, cards, menus)


def detail_page(seed: int, menus: int = 30) -> str:
    rng = random.Random(seed)
    specs = "".join(f"<tr><th>{name}</th><td>{_words(rng, 2)}</td></tr>\n" for name in ("Colour", "Brand", "Size"))
    reviews = "".join(
        f'<div class="review"><b>{_words(rng, 1)}</b><p>{_words(rng, 40)}</p><a href="/r/{n}">Helpful</a></div>\n'
        for n in range(30)
    )
    content = f"""<h1>{_words(rng, 5)}</h1><img id="photo" src="../img/{seed}.jpg">
<p class="price">£{rng.randrange(1, 500)}.99</p><table class="specs"><tbody>{specs}</tbody></table>
<div id="description"><p>{_words(rng, 30)} <b>{_words(rng, 2)}</b></p>\n<p>{_words(rng, 30)}</p></div>
<ul class="features">{"".join(f"<li>{_words(rng, 5)}</li>" for _ in range(5))}</ul>{reviews}"""
    return _page(rng, content, menus)


def read_pages(folder: str) -> list[bytes]:
    """Real ones, at any depth."""
    files = sorted([*Path(folder).rglob("*.html"), *Path(folder).rglob("*.html.gz")])
    return [gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes() for file in files]
