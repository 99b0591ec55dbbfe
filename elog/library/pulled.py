"""`pulled.json`: what a client has from the central library, which is the base of the next merge."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from elog.errors import UsageError
from elog.library.settings import FORMAT
from elog.sources.files import read_text
from elog.sources.settings import check_format
from elog.sources.wrapper_files import write_whole

PULLED_FILE = "pulled.json"


@dataclass(frozen=True, slots=True)
class Base:
    """A wrapper as the central library had it at the last pull."""

    version: str = ""
    pages: dict[str, str] = field(default_factory=dict)
    urls: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Pulled:
    source: str = ""
    everything: bool = False
    names: list[str] = field(default_factory=list)
    """Of wrappers and bundles, as they were asked for."""
    bundles: dict[str, list[str]] = field(default_factory=dict)
    """The members of the bundles among these names."""
    wrappers: dict[str, Base] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "Pulled":
        if not (file := folder / PULLED_FILE).exists():
            return cls()
        try:
            found = json.loads(read_text(file))
            check_format(found.get("format"), FORMAT, file)
            wrappers = {
                name: Base(str(base["version"]), dict(base["pages"]), list(map(str, base["urls"])))
                for name, base in found["wrappers"].items()
            }
            bundles = {name: list(map(str, members)) for name, members in found["bundles"].items()}
            return cls(
                str(found["source"]), bool(found["everything"]), list(map(str, found["names"])), bundles, wrappers
            )
        except UsageError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise UsageError(f"{file} is damaged; restore it, or delete it and pull again with --from") from None

    def write(self, folder: Path) -> None:
        text = json.dumps({"format": FORMAT} | asdict(self), indent=2, sort_keys=True)
        write_whole(folder / PULLED_FILE, f"{text}\n".encode())
