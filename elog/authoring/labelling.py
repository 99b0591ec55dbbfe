"""The `page.json` beside an open page: set by pointing, held against the output, and learned from."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from elog.authoring.pages import StudioPage
from elog.errors import UsageError
from elog.loading import is_companion, is_learned
from elog.ocer.writing import dump
from elog.output.text import to_json
from elog.sources.labels import read_labels
from elog.sources.workspace import ConflictError, Workspace
from elog.teaching import learn_from, sample_of

Labels = dict[str, Any]
_STEP = re.compile(r"([^.\[\]_][^.\[\]]*)(?:\[(\d{0,6})\])?")


def labels_of(workspace: Workspace, page: StudioPage) -> tuple[Labels, str | None]:
    """With the version of their file."""
    version = workspace.version(page.label_file) if page.file else None
    return (read_labels(workspace.file(page.label_file)) if version else {}), version


def labels_to_change(workspace: Workspace, page: StudioPage, version: str | None) -> Labels:
    labels, found = labels_of(workspace, page)
    if found != version:
        raise ConflictError(f"{page.label_file} has changed on disk", found)
    return labels


def store(workspace: Workspace, page: StudioPage, labels: Labels, version: str | None) -> None:
    # Learning reads a page's address from here.
    source = {"_source": page.page.url} if page.page.url and "_source" not in labels else {}
    workspace.write(page.label_file, to_json({**labels, **source}, indent=True) + "\n", version)


def set_label(labels: Labels, path: str, value: object) -> None:
    """`title` sets a value and `tag[]` adds one. `book[2].price` names a record; `book.price` goes into the last
    record, or starts the next where that has a price.
    """
    steps, record = _steps(path), labels
    for (key, index), (inner, inner_index) in pairwise(steps):
        if index is None and isinstance(record.get(key), dict):
            record = record[key]
            continue
        records = _list_at(record, key)
        is_next = not records or (inner_index is None and (inner, None) == steps[-1] and inner in records[-1])
        if index == "" or (index is None and is_next):
            records.append({})
        record = records[_position(records, key, index) if index else -1]
    key, index = steps[-1]
    if index:
        values = _list_at(record, key, of_records=False)
        values[_position(values, key, index)] = value
    elif index == "":
        _list_at(record, key, of_records=False).append(value)
    elif isinstance(record.get(key), list) and record[key]:
        raise UsageError(f"`{key}` is a list; write `{key}[]` or `{key}.NAME` to add to it")
    else:
        record[key] = value


def remove_label(labels: Labels, path: str) -> None:
    """A record that is left empty goes too."""
    trail: list[tuple[Any, Any]] = []
    holder: Any = labels
    try:
        for step in (step for key, index in _steps(path) for step in ([key, int(index)] if index else [key])):
            trail.append((holder, step))
            holder = holder[step]
        for holder, step in reversed(trail):
            del holder[step]
            if holder:
                break
    except (LookupError, TypeError):
        raise UsageError(f"there is no label `{path}`") from None


def _steps(path: str) -> list[tuple[str, str | None]]:
    found = [_STEP.fullmatch(step.strip()) for step in path.split(".")]
    if not all(found):
        raise UsageError(f"write a name such as `title`, `tag[]` or `book.price`, not `{path}`")
    return [(step[1], step[2]) for step in found if step]


def _list_at(record: Labels, key: str, *, of_records: bool = True) -> list[Any]:
    if record.get(key) is None:
        record[key] = []
    found = record[key]
    if not isinstance(found, list) or (of_records and not all(isinstance(item, dict) for item in found)):
        raise UsageError(f"`{key}` is labelled as something else than a list{' of records' * of_records}")
    return found


def _position(items: list[Any], key: str, index: str) -> int:
    if int(index) >= len(items):
        raise UsageError(f"there is no `{key}[{index}]`")
    return int(index)


def learn(workspace: Workspace, pages: Sequence[StudioPage], file: str, version: str | None, *, partial: bool) -> str:
    """Writes a learned wrapper, and gives its summary."""
    if not is_learned(path := workspace.path(file)) or is_companion(path):
        raise UsageError("the name of a learned wrapper ends in .ocer, and not in .elog.ocer")
    if (found := workspace.version(file)) != version:
        raise ConflictError(f"{file} already exists", found)
    labelled = [(page, labels) for page in pages if (labels := labels_of(workspace, page)[0])]
    if not labelled:
        raise UsageError("no open page has labels")
    wrapper, notes = learn_from(
        [sample_of(p.page, labels, None, partial=partial, name=p.name) for p, labels in labelled]
    )
    workspace.write(file, dump(wrapper._learned), version)
    return "\n".join([*notes, wrapper.summary()])
