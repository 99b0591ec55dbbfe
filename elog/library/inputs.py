"""A wrapper's test inputs: saved pages with their labels, and `urls.txt`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from elog.errors import UsageError
from elog.library.live import check_url
from elog.library.programs import Files
from elog.sources.files import read_bytes, read_text
from elog.sources.labels import label_path
from elog.sources.wrapper_files import write_whole

INPUTS_FOLDER = "inputs"
URLS_FILE = "urls.txt"
_LITTER = ("~", ".bak", ".orig", "thumbs.db", "desktop.ini")


@dataclass(frozen=True, slots=True)
class EntryInputs:
    folder: Path

    def pages(self) -> list[Path]:
        return [file for file in self._files() if file.suffix.lower() != ".json"]

    def saved(self) -> dict[str, Files]:
        """Each page together with its labels, as neither is right with another's. By the labels' name."""
        groups: dict[str, dict[str, bytes]] = {}
        for file in self._files():
            groups.setdefault(label_path(file).name, {})[file.name] = read_bytes(file)
        return dict(groups)

    def everything(self) -> Files:
        """By their paths from the wrapper's folder."""
        files = [file for file in (*self._files(), self.folder / URLS_FILE) if file.exists()]
        return {f"{INPUTS_FOLDER}/{file.name}": read_bytes(file) for file in files}

    def put(self, files: Files, in_place_of: Iterable[str] = ()) -> None:
        self.folder.mkdir(exist_ok=True)
        for name, content in files.items():
            write_whole(self.folder / name, content)
        for name in set(in_place_of) - files.keys():
            (self.folder / name).unlink()

    def urls(self) -> list[str]:
        urls = []
        for number, line in enumerate(self._lines(), 1):
            if url := _url_in(line):
                try:
                    check_url(url)
                except UsageError as error:
                    raise UsageError(f"{self.folder / URLS_FILE}:{number}: {error}") from None
                urls.append(url)
        return list(dict.fromkeys(urls))

    def change_urls(self, added: Iterable[str], removed: Collection[str] = ()) -> None:
        """Comments and the order stay."""
        old = self._lines()
        new = [line for line in old if _url_in(line) not in removed]
        new += [url for url in dict.fromkeys(added) if url not in map(_url_in, old)]
        if new != old:
            self.put({URLS_FILE: "".join(f"{line}\n" for line in new).encode()})

    def _lines(self) -> list[str]:
        file = self.folder / URLS_FILE
        return read_text(file).splitlines() if file.exists() else []

    def _files(self) -> list[Path]:
        found = sorted(self.folder.iterdir()) if self.folder.is_dir() else []
        return [file for file in found if not file.is_dir() and is_saved_name(file.name)]


def is_saved_name(name: str) -> bool:
    return name != URLS_FILE and not name.startswith(".") and not name.lower().endswith(_LITTER)


def _url_in(line: str) -> str:
    return f" {line}".replace("\t", " ").partition(" #")[0].strip()
