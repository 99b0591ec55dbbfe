"""`W.elog.ocer`: an `.ocer` file whose first line says which model it serves. That line is all that a run reads."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from elog.columns import Keys, fields_of
from elog.errors import InputError
from elog.model import Model
from elog.ocer.learned import Learned
from elog.ocer.writing import dump
from elog.sources.files import open_file

_MARK = "# companion: "
_MAX_LINE = 1 << 20


@dataclass(frozen=True, slots=True)
class Header:
    model: str
    """The written model's fingerprint."""
    fills: Mapping[Keys, float]
    """For each of its fields, the share of parents that had it in the samples."""


def companion_path(wrapper: Path) -> Path:
    return wrapper.with_name(f"{wrapper.name}.ocer")


def is_companion(path: Path) -> bool:
    return path.name.lower().endswith(".elog.ocer")


def fingerprint(model: Model) -> str:
    """Leaves out what is required and the constraints, which are checked on each result."""
    shape = [(keys, f.repeats, f.type, f.refers_to, dict(f.options)) for keys, f in fields_of(model.fields)]
    return hashlib.sha256(json.dumps(sorted(shape, key=lambda entry: entry[0]), sort_keys=True).encode()).hexdigest()[
        :16
    ]


def companion_text(header: Header, learned: Learned) -> str:
    fills = [[keys, round(fill, 3)] for keys, fill in header.fills.items()]
    return f"{_MARK}{json.dumps({'model': header.model, 'fills': fills})}\n{dump(learned)}"


def first_line(path: Path) -> str:
    with open_file(path) as stream:
        return stream.readline(_MAX_LINE).decode("utf-8-sig", "replace")


def header_of(text: str, path: Path) -> Header:
    line = text.partition("\n")[0]
    try:
        found = json.loads(line.removeprefix(_MARK))
        fills = {tuple(map(str, keys)): min(1.0, max(0.0, float(fill))) for keys, fill in found["fills"] if keys}
        return Header(str(found["model"]), fills)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise InputError(f"{path} lacks the first line of a companion") from None
