"""What matching carries from one run to the next."""

import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from elog.errors import UsageError
from elog.io.inputs.files import read_text, write_whole
from elog.io.settings import check_format
from elog.market.offers import Key

FORMAT = 1


@dataclass
class Memory:
    decisions: dict[tuple[Key, Key], bool] = field(default_factory=dict)
    """Whether two offers are the same product, as a person decided."""
    synonyms: dict[str, str] = field(default_factory=dict)
    products: dict[Key, int] = field(default_factory=dict)
    """The number of each offer's product."""
    names: dict[int, str] = field(default_factory=dict)
    """Each product's, from the day it was first seen. No number or name is used twice."""

    def decide(self, first: Key, second: Key, same: bool) -> None:
        if first == second:
            raise UsageError(f"the offer {first[1]!r} of {first[0]} is paired with itself")
        self.decisions[min(first, second), max(first, second)] = same

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Memory":
        """Empty if there is no such file."""
        if not Path(path).exists():
            return cls()
        try:
            saved = json.loads(read_text(Path(path)))
            check_format(saved.get("format"), FORMAT, path)
            return cls(
                {(_key(first), _key(second)): bool(same) for first, second, same in saved["decisions"]},
                {word: str(usual) for word, usual in saved["synonyms"].items()},
                {_key(key): int(product["number"]) for product in saved["products"] for key in product["offers"]},
                {int(product["number"]): str(product["name"]) for product in saved["products"]},
            )
        except UsageError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(f"{path} is not a memory of `elog match`, or is damaged: {error}") from None

    def save(self, path: str | PathLike[str]) -> None:
        offers: dict[int, list[Key]] = {number: [] for number in sorted(self.names)}
        for key, number in sorted(self.products.items()):
            offers[number].append(key)
        saved = {
            "format": FORMAT,
            "decisions": [[*pair, same] for pair, same in sorted(self.decisions.items())],
            "synonyms": dict(sorted(self.synonyms.items())),
            "products": [{"number": at, "name": self.names[at], "offers": keys} for at, keys in offers.items()],
        }
        write_whole(Path(path), f"{json.dumps(saved, indent=1)}\n".encode())


def _key(saved: Any) -> Key:
    source, id = saved
    return str(source), str(id)
