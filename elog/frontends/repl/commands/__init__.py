"""Acts on entries. To add a `:command`, write a function under `@command` in a module that is imported here."""

import re
from collections.abc import Iterable

from elog.engine.diagnostics import ProgramError
from elog.errors import ElogError
from elog.frontends.repl import entries
from elog.frontends.repl.commands import examples, page, rules, tokens  # noqa: F401
from elog.frontends.repl.commands.table import run_command
from elog.frontends.repl.shell import Shell, pending_note


def run_lines(shell: Shell, lines: Iterable[str]) -> bool:
    """Run piped lines, and say whether every entry succeeded. One that is still pending at the end has not."""
    succeeded = True
    for number, entry in entries.split_entries(lines):
        succeeded &= run_entry(shell, entry, f"input line {number}: ")
        if shell.is_done:
            break
    session = shell.session
    for one in session.build.pending:
        shell.screen.error(f"error: still {pending_note(one)}")
    if session.is_unsaved:
        shell.screen.note(session.unsaved_note)
    return succeeded and not session.build.pending


def run_entry(shell: Shell, entry: str, where: str = "") -> bool:
    """Whether it succeeded. An error is shown, after `where`, and loses nothing."""
    screen = shell.screen
    try:
        _dispatch(shell, entry)
    except BrokenPipeError:
        raise
    except ProgramError as error:
        screen.error(f"{where}{error}")
        if re.fullmatch(r"\w+\([^:]*\b[A-Z][^:]*\)\.?", entry):
            screen.note(f"  to ask this instead, write: ?- {entry.removesuffix('.')}.")
    except (ElogError, OSError) as error:
        screen.error(f"{where}error: {error}")
    except RecursionError:
        screen.error(f"{where}error: the page or its data nests too deep to be processed")
    except Exception as error:
        screen.error(f"{where}internal error, but your rules are intact: {type(error).__name__}: {error}")
    else:
        return True
    return False


def _dispatch(shell: Shell, entry: str) -> None:
    kind, text = entries.kind_of(entry), entries.without_leading_comments(entry)
    if kind == "command":
        run_command(shell, text)
    elif kind == "statement":
        shell.add(entry)
    elif kind == "field":
        shell.set_field(text)
    elif kind == "query":
        shell.ask(text)
    elif shell.session.build.relations(text) and not text.startswith("."):
        for relation in shell.session.build.relations(text):
            shell.show_instances(relation)
    elif text in entries.BARE_COMMANDS:
        run_command(shell, f":{text}")
    elif kind == "path":
        page.try_selector(shell, entries.read_selector(text, in_json=shell.session.holds_json()))
