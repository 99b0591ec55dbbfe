"""`W.elog.ocer`: an `.ocer` file whose first line says which model it serves."""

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

_MARK = "# companion: "


@dataclass(frozen=True, slots=True)
class CompanionHeader:
    model: str
    """The written model's fingerprint."""
    fills: Mapping[Keys, float]
    """For each of its fields, the share of parents that had it in the samples."""


def fingerprint(model: Model) -> str:
    """Leaves out what is required and the constraints, which are checked on each result."""
    shape = [(keys, f.repeats, f.type, f.refers_to, dict(f.options)) for keys, f in fields_of(model.fields)]
    text = json.dumps(sorted(shape, key=lambda entry: entry[0]), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def companion_text(header: CompanionHeader, learned: Learned) -> str:
    fills = [[keys, round(fill, 3)] for keys, fill in header.fills.items()]
    return f"{_MARK}{json.dumps({'model': header.model, 'fills': fills})}\n{dump(learned)}"


def header_of(text: str, path: Path) -> CompanionHeader:
    line = text.partition("\n")[0]
    try:
        found = json.loads(line.removeprefix(_MARK))
        fills = {tuple(map(str, keys)): min(1.0, max(0.0, float(fill))) for keys, fill in found["fills"] if keys}
        return CompanionHeader(str(found["model"]), fills)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise InputError(f"{path} lacks the first line of a companion") from None
