"""Acts on one entry at a time, and remembers what later entries may refer to."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from elog.engine.diagnostics import ProgramError
from elog.engine.page import RawPage, Tree
from elog.engine.syntax.parser import parse
from elog.errors import ElogError, UsageError
from elog.frontends.repl import commands, entries, feedback
from elog.frontends.repl.commands.page import try_path
from elog.frontends.repl.entries import split_entries
from elog.frontends.repl.screen import QueryAnswer, Screen
from elog.frontends.repl.session import Session
from elog.text import counted


class Shell:
    def __init__(self, session: Session, screen: Screen) -> None:
        self.session, self.screen = session, screen
        self.answer: QueryAnswer | None = None
        self.table: QueryAnswer | None = None
        """The last answer that had rows, which commands name by number."""
        self.proposals: Sequence[str] = ()
        """The rules that `:find` last proposed."""
        self.labels: dict[Path | str, tuple[RawPage | Tree, list[str]]] = {}
        """Each page that `:label` was used on, with its `name=value` pairs."""
        self.learned_files: set[Path] = set()
        """Those that `:learn` wrote, and may write again."""
        self.next_input = ""
        """What the next prompt starts with."""
        self.refused_edit = ""
        """What the editor last gave, if it had an error."""
        self.is_done = False

    def run(self, entry: str, where: str = "") -> bool:
        """Whether it succeeded. An error is shown, after `where`, and loses nothing."""
        try:
            self._act(entry)
        except BrokenPipeError:
            raise
        except (ElogError, OSError) as error:
            self.screen.error(f"{where}{'' if isinstance(error, ProgramError) else 'error: '}{error}")
            if isinstance(error, ProgramError) and re.fullmatch(r"\w+\([^:]*\b[A-Z][^:]*\)\.?", entry):
                self.screen.note(f"  to ask this instead, write: ?- {entry.removesuffix('.')}.")
        except RecursionError:
            self.screen.error(f"{where}error: the page or its data nests too deep to be processed")
        except Exception as error:
            self.screen.error(f"{where}internal error, but your rules are intact: {type(error).__name__}: {error}")
        else:
            return True
        return False

    def remember(self, answer: QueryAnswer) -> None:
        self.answer, self.table = answer, answer if answer.rows else self.table

    def show(self, answer: QueryAnswer, limit: int | None = None) -> None:
        self.remember(answer)
        if answer.rows and answer.columns:
            self.screen.table(answer, limit)

    def row(self, number: str) -> tuple[QueryAnswer, int]:
        """The last table, and the index in it of the row that was shown with this number."""
        if self.table is None:
            raise UsageError("a number names a row of the last table, but there has been none")
        if not 1 <= int(number) <= len(self.table.rows):
            raise UsageError(f"there is no row {number}: the last table has {counted(len(self.table.rows), 'row')}")
        return self.table, int(number) - 1

    def add(self, text: str) -> None:
        draft, new = self.session.draft, parse(text, "<input>").statements
        if all(node in draft.statements for node in new):
            self.screen.note("that is there already")
            feedback.preview(self, new)
        else:
            feedback.change(self, draft.adding(text))

    def _act(self, entry: str) -> None:
        kind, text = entries.kind_of(entry), entries.without_leading_comments(entry)
        if kind == "command":
            commands.run(self, text)
        elif kind == "statement":
            self.add(entry)
        elif kind == "query":
            self._ask(text)
        elif text in self.session.build.program.arities:
            feedback.show_instances(self, text)
        elif text in entries.BARE_COMMANDS:
            commands.run(self, f":{text}")
        elif kind == "path":
            try_path(self, text)

    def _ask(self, text: str) -> None:
        try:
            answer = self.session.ask(text)
        except ProgramError as error:
            raise feedback.blame_pending(self.session, error) from None
        self.show(answer)
        truth = "true" if answer.rows else "false"
        self.screen.say(counted(len(answer.rows), "answer") if answer.columns else truth, "bold")
        if not answer.rows:
            feedback.say_why_not(self, answer)
        feedback.warn_of_unloaded(self, answer.extraction)


# The REPL on piped lines.


def run_lines(shell: Shell, lines: Iterable[str]) -> bool:
    """Whether every entry succeeded. One that is still pending at the end never ran, so it has not."""
    succeeded = True
    for number, entry in split_entries(lines):
        succeeded &= shell.run(entry, f"input line {number}: ")
        if shell.is_done:
            break
    session = shell.session
    for one in session.build.pending:
        shell.screen.error(f"error: still {feedback.pending_note(one)}")
    if session.is_unsaved:
        shell.screen.note(feedback.unsaved_note(session))
    return succeeded and not session.build.pending
