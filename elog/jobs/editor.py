"""Changes one setting in a job file's text, and leaves its comments, its layout and all other keys alone.

The text is cut into statements, and only those of the setting are written anew. tomlkit edits single values: in a
whole document it moves tables, and drops the comments that it takes for part of what is removed.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from elog.errors import UsageError

Keys = tuple[str | int, ...]
_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*|[][{}=,\n]|[^][{}=,\n"'#]+''',
    re.DOTALL,
)
_DEPTH = {"[": 1, "{": 1, "]": -1, "}": -1}


@dataclass(frozen=True, slots=True)
class _Statement:
    """A table's header, a key with its value, or a line with neither, whose `keys` are empty."""

    text: str
    keys: Keys = ()
    is_header: bool = False

    def is_under(self, keys: Keys) -> bool:
        return bool(self.keys) and self.keys[: len(keys)] == keys


def edited(text: str, keys: Sequence[str | int], value: Any) -> str:
    """`keys` lead to the setting, as `("source", 0, "url")` does. None removes it, and any table that this empties.

    The place after the last of some `[[tables]]` adds one. Raises UsageError if the text has no such place.
    """
    text = text.replace("\r\n", "\n")
    try:
        tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"this is not valid TOML: {error}") from None
    try:
        statements = list(_statements(text if text.endswith("\n") or not text else f"{text}\n"))
        changed = "".join(statement.text for statement in _changed(statements, tuple(keys), value))
        found: Any = tomllib.loads(changed)
        for key in keys if value is not None else ():
            found = found[key]
    except (TOMLKitError, LookupError, TypeError, AttributeError, ValueError):
        raise UsageError(f"`{'.'.join(map(str, keys))}` cannot be set by the form; edit it in the text") from None
    return changed


def _pieces(text: str, separators: str) -> Iterator[list[str]]:
    """Tokens, up to and with each separator that is outside all brackets."""
    depth, piece = 0, []
    for token in _TOKEN.findall(text):
        depth += _DEPTH.get(token, 0)
        piece.append(token)
        if depth == 0 and token in separators:
            yield piece
            piece = []
    if piece:
        yield piece


def _statements(text: str) -> Iterator[_Statement]:
    table: Keys = ()
    latest: dict[Keys, int] = {}
    for tokens in _pieces(text, "\n"):
        line = "".join(tokens)
        start = line.lstrip()
        if start.startswith("["):
            *above, name = _names(line)
            table = ()
            for step in above:
                table = (*table, step, latest[*table, step]) if (*table, step) in latest else (*table, step)
            table = (*table, name)
            if start.startswith("[["):
                latest[table] = latest.get(table, -1) + 1
                table = (*table, latest[table])
            yield _Statement(line, table, is_header=True)
        elif start and not start.startswith("#"):
            yield _Statement(line, (*table, *_names("".join(tokens[: tokens.index("=")]) + "= 0")))
        else:
            yield _Statement(line)


def _names(line: str) -> Iterator[str]:
    found = tomllib.loads(line)
    while isinstance(found, dict) and found:
        ((name, found),) = found.items()
        yield name


def _changed(statements: list[_Statement], keys: Keys, value: Any) -> list[_Statement]:
    if not keys:
        raise LookupError
    for index, statement in enumerate(statements):
        if statement.keys and not statement.is_header and keys[: len(statement.keys)] == statement.keys:
            new = _rewritten(statement, keys[len(statement.keys) :], value)
            changed = [*statements[:index], *new, *statements[index + 1 :]]
            return _without_idle_tables(changed, keys) if value is None else changed
    if value is not None:
        return _with_setting(statements, keys, value)
    changed = _without(statements, keys)
    return statements if changed == statements else _without_idle_tables(changed, keys)


def _rewritten(statement: _Statement, inner: Keys, value: Any) -> list[_Statement]:
    """Comments that lose their place get lines of their own."""
    tokens = _TOKEN.findall(statement.text)
    start = tokens.index("=") + 1
    document = tomlkit.parse("value =" + "".join(tokens[start:]))
    _set(document, ("value", *inner), value)
    text = "".join(tokens[:start]) + tomlkit.dumps(document).removeprefix("value =") if "value" in document else ""
    lost = _comments(statement.text)
    for comment in _comments(text):
        if comment in lost:
            lost.remove(comment)
    return [*(_Statement(f"{comment}\n") for comment in lost), *([replace(statement, text=text)] if text else [])]


def _comments(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token.startswith("#")]


def _set(holder: Any, keys: Keys, value: Any) -> None:
    key, rest = keys[0], keys[1:]
    is_there = key in holder if isinstance(key, str) else key < len(holder)
    if rest and (is_there or value is not None):
        if not is_there:
            holder[key] = tomlkit.inline_table()
        _set(holder[key], rest, value)
        if isinstance(key, str) and not holder[key]:
            del holder[key]
    elif value is None:
        if is_there:
            del holder[key]
    elif is_there and isinstance(value, list) and isinstance(holder[key], list):
        holder[key] = tomlkit.value(_list_text(holder[key].as_string(), value))
    elif is_there or isinstance(key, str):
        holder[key] = _inline(value)
    else:
        holder.append(_inline(value))


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update(value)
    return table


@dataclass(slots=True)
class _Item:
    """Of a list, with the comments above it and the one after it."""

    text: str
    above: list[str] = field(default_factory=list)
    after: str = ""

    @property
    def shown(self) -> str:
        """As the form has it, which makes no difference between 1 and "1"."""
        return str(tomllib.loads(f"item = {self.text}")["item"])


def _list_text(old: str, values: Sequence[Any]) -> str:
    """An item keeps its spelling and its comments if it stays or moves, and its comments if it is retyped."""
    opening, *items, closing = _items(old)
    before, after = [item.shown for item in items], list(map(str, values))
    places: dict[int, int] = {}
    unused: dict[str, list[int]] = {}
    for index, shown in enumerate(before):
        unused.setdefault(shown, []).append(index)
    for index, shown in enumerate(after):
        if unused.get(shown):
            places[index] = unused[shown].pop(0)
    gone = {index for indexes in unused.values() for index in indexes}
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        added = [index for index in range(new_start, new_end) if index not in places]
        for index, place in zip(added, [index for index in range(start, end) if index in gone], strict=False):
            places[index] = place
            items[place].text = _inline(values[index]).as_string()
            gone.remove(place)
    for index in sorted(gone):
        following = items[index + 1] if index + 1 < len(items) else closing
        following.above[:0] = [*items[index].above, *_comments(items[index].after)]
    new = [items[places[n]] if n in places else _Item(_inline(value).as_string()) for n, value in enumerate(values)]
    if "\n" not in _TOKEN.findall(old):
        return f"[{', '.join(item.text for item in new)}]"
    indent = next(iter(re.findall(r"\n([ \t]+)[^\s\]]", old)), "  ")
    lines = [line for item in new for line in (*item.above, f"{item.text},{item.after}")] + closing.above
    return "".join([f"[{opening.after}\n", *(f"{indent}{line}\n" for line in lines), "]"])


def _items(text: str) -> list[_Item]:
    """The first and the last stand for the brackets."""
    items, above, is_same_line = [_Item("")], list[str](), True
    for tokens in _pieces(text.strip()[1:-1], ",\n"):
        ending = tokens.pop() if tokens[-1] in ",\n" else ""
        comment = tokens.pop() if tokens and tokens[-1].startswith("#") else ""
        code = "".join(tokens)
        if code.strip():
            items.append(_Item(code.strip(), above))
            above, is_same_line = [], True
        if comment and is_same_line:
            items[-1].after += (code[len(code.rstrip()) :] or " ") + comment
        elif comment:
            above.append(comment)
        is_same_line &= ending != "\n"
    return [*items, _Item("", above)]


def _without(statements: list[_Statement], keys: Keys) -> list[_Statement]:
    """A table takes along the comments among its keys. Those above it and below it may be about something else."""
    kept: list[_Statement] = []
    between: list[_Statement] = []
    was_removed = False
    for statement in [*statements, _Statement("", ("",))]:
        if not statement.keys:
            between.append(statement)
            continue
        is_removed = statement.is_under(keys)
        if was_removed and between and not between[0].text.strip() and (not kept or not kept[-1].text.strip()):
            del between[0]
        if not (was_removed and is_removed):
            kept += between
        if not is_removed and statement.text:
            kept.append(statement)
        between, was_removed = [], is_removed
    return kept


def _without_idle_tables(statements: list[_Statement], keys: Keys) -> list[_Statement]:
    """An empty `[market]` or `[[table]]` still means something, and an empty table may still hold a comment."""
    for above in (keys[:length] for length in range(len(keys) - 1, 0, -1)):
        own = [index for index, statement in enumerate(statements) if statement.is_under(above)]
        if len(own) == 1 and statements[own[0]].keys == above and isinstance(above[-1], str) and above != ("market",):
            header, *following = statements[own[0] : own[0] + 2]
            if header.is_header and not _comments(header.text + "".join(one.text for one in following if not one.keys)):
                statements = _without(statements, above)
    return statements


def _with_setting(statements: list[_Statement], keys: Keys, value: Any) -> list[_Statement]:
    """In its table if that has a header or dotted keys, and otherwise in a new table."""
    table, lines = (keys, value) if isinstance(value, dict) else (keys[:-1], {keys[-1]: value})
    headers = [
        (n, one.keys) for n, one in enumerate(statements) if one.is_header and one.keys == table[: len(one.keys)]
    ]
    start, home = max(headers, key=lambda header: len(header[1]), default=(-1, ()))
    end = next((n for n in range(start + 1, len(statements)) if statements[n].is_header), len(statements))
    own = [index for index in range(start + 1, end) if statements[index].keys]
    if home == table or any(statements[index].is_under(table[: len(home) + 1]) for index in own):
        new = [f"{_dotted(keys[len(home) :])} = {_inline(value).as_string()}\n"]
        place = max(own, default=start) + 1
    else:
        header = f"[[{_dotted(table)}]]" if isinstance(table[-1], int) else f"[{_dotted(table)}]"
        new = [f"{header}\n", *(f"{_dotted((key,))} = {_inline(item).as_string()}\n" for key, item in lines.items())]
        place = _end_of(statements, home or table[:1])
        new[:0] = ["\n"] if place and statements[place - 1].text.strip() else []
        new += ["\n"] if place < len(statements) and statements[place].text.strip() else []
    return [*statements[:place], *map(_Statement, new), *statements[place:]]


def _end_of(statements: list[_Statement], keys: Keys) -> int:
    """After the last table under these keys, or else after all. A comment right above the next is that one's."""
    own = [index for index, statement in enumerate(statements) if statement.is_header and statement.is_under(keys)]
    later = range(own[-1] + 1, len(statements)) if own else ()
    end = next((index for index in later if statements[index].is_header), None)
    if end is None:
        return len(statements)
    while statements[end - 1].text.lstrip().startswith("#"):
        end -= 1
    return end


def _dotted(keys: Keys) -> str:
    return ".".join(tomlkit.key(key).as_string() for key in keys if isinstance(key, str))
