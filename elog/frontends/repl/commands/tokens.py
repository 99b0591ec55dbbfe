"""The command that shows a page as a transducer reads it."""

import re
from collections.abc import Mapping
from functools import partial

from rich.text import Text

from elog.engine.context import entered
from elog.engine.dom.objects import Element, WebObject, encloses
from elog.engine.dom.stream import TEXT, Stream, compile_tokenizer
from elog.engine.syntax import ast
from elog.errors import UsageError
from elog.frontends.repl.commands.page import target
from elog.frontends.repl.commands.table import command, unquoted
from elog.frontends.repl.screen import QueryAnswer, styled
from elog.frontends.repl.shell import Shell
from elog.text import counted

_EVERYTHING = f"<*> </*> [{TEXT}]"
_TOKENIZER = re.compile(rf"""(?:^|\s)(?='?\[?(?:<|{TEXT}(?![\w-])))""")
_PREDICATE = re.compile(r"(?:\w+?_)??(forward|backward)_(\w+)")
_STUCK = "no rule"
_AROUND = 3
_WIDEST = 30
_LONGEST_TEXT = 80


@command("tokens [WHAT] [TOKENIZER]", "path")
def tokens(shell: Shell, argument: str) -> None:
    """Show the tokens that a transducer reads, and their labels.

    Without TOKENIZER, such as `<tr> [<td>]`, it uses that of the loaded .ocer file, or else shows every tag and text.
    The tokens that take labels are in brackets, and have a number for :why and :tree. WHAT is as for :tree.
    """
    session, doc = shell.session, shell.session.require_page()
    what, *given = _TOKENIZER.split(argument, maxsplit=1)
    stream = None if given else _loaded_stream(shell)
    labels = _labels(shell) if stream else {}
    if stream is None:
        stream = Stream(Element(doc.top, doc), compile_tokenizer(unquoted(given[0]) if given else _EVERYTHING))
    shown = range(len(stream.symbols))
    if what.strip():
        part = target(shell, what.strip())[0]
        with entered(session.extraction.context):
            inside = [position for position, item in stream.slots.items() if encloses(part, item)]
        if not inside:
            raise UsageError(f"no token in `{what.strip()}` takes labels")
        shown = shown[max(0, inside[0] - _AROUND) : inside[-1] + _AROUND + 1]
    slots = [stream.slots[position] for position in shown if position in stream.slots]
    shell.remember(QueryAnswer(("X",), [(item,) for item in slots], session.extraction))
    _show(shell, stream, shown, labels, shell.screen.height)


def _loaded_stream(shell: Shell) -> Stream | None:
    relations = shell.session.extraction.database.relations.values()
    values = (fact[-1] for relation in relations for fact in relation.facts if fact)
    return next((one for one in values if isinstance(one, Stream) and one.doc is shell.session.opened.document), None)


def _labels(shell: Shell) -> dict[WebObject, list[str]]:
    """They are the predicates whose rules ask for a context."""
    rules = shell.session.build.program.linked.all(ast.Rule)
    asking = (rule for rule in rules if any(atom.name == "context" for atom in ast.find(ast.Atom, *rule.body)))
    names = {name: _PREDICATE.fullmatch(name) for name in (rule.head.name for rule in asking)}
    has_both = len({match[1] for match in names.values() if match}) > 1
    labels: dict[WebObject, list[str]] = {}
    for name, match in names.items():
        label = name if not match else _STUCK if match[2] == "stuck" else match[2].replace("_and_", "+")
        for fact in shell.session.extraction.database.facts(name):
            labels.setdefault(fact[-1], []).append(f"{match[1]}: {label}" if match and has_both else label)
    return labels


def _show(
    shell: Shell, stream: Stream, shown: range, labels: Mapping[WebObject, list[str]], height: int | None
) -> None:
    screen, slots = shell.screen, stream.slots
    numbers = {position: n for n, position in enumerate((one for one in shown if one in slots), 1)}
    named = {position: ", ".join(labels.get(slots[position], ())) for position in numbers}
    stuck = [position for position, label in named.items() if _STUCK in label]
    # A screenful starts a little before the place where the transducer fails, or else before its first data.
    labelled = [position for position, label in named.items() if not label.endswith("none")]
    focus = (stuck or labelled or [shown.start])[0] - shown.start
    start = max(0, min(focus - height // 3, len(shown) - height)) if height else 0
    visible = shown[start : height and start + height]
    symbols = {one: f"[{stream.symbols[one]}]" if one in slots else stream.symbols[one] for one in visible}
    widths = (
        len(str(len(numbers))),
        min(_WIDEST, max((len(symbols[one]) for one in visible if one in slots), default=0)),
        max((len(named.get(one, "")) for one in visible), default=0),
    )
    lines = []
    for position in visible:
        label = named.get(position, "")
        cells = (
            styled(f"{numbers.get(position, ''):>{widths[0]}}", "dim"),
            styled(symbols[position].ljust(widths[1]), "cyan" if position in slots else ""),
            styled(label.ljust(widths[2]), "red" if _STUCK in label else "dim" if label == "none" else "green"),
            styled(slots[position].text[:_LONGEST_TEXT] if position in slots else ""),
        )
        lines.append(Text("  ").join(cell for cell in cells if cell))
        lines[-1].rstrip()
    screen.clipped(lines)
    screen.show_rest = partial(_show, shell, stream, shown, labels, None)
    if len(visible) < len(shown):
        screen.offer(screen.show_rest, f"… {len(shown) - len(visible):,} more")
    count = sum(0 < position < len(stream.symbols) - 1 for position in shown)
    failing = f"; {len(stuck):,} without a rule, first number {numbers[stuck[0]]}" if stuck else ""
    screen.say(f"{counted(count, 'token')}, {len(numbers):,} to label{failing}", "bold")
