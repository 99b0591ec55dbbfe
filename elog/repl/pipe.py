"""The REPL on piped lines."""

from collections.abc import Iterable

from elog.repl import feedback
from elog.repl.reading import entries
from elog.repl.shell import Shell


def run_lines(shell: Shell, lines: Iterable[str]) -> bool:
    """Whether every entry succeeded. One that is still pending at the end never ran, so it has not."""
    succeeded = True
    for number, entry in entries(lines):
        succeeded &= shell.run(entry, f"input line {number}: ")
        if shell.is_done:
            break
    session = shell.session
    for one in session.build.pending:
        shell.screen.error(f"error: still {feedback.pending_note(one)}")
    if session.is_unsaved:
        shell.screen.note(feedback.unsaved_note(session))
    return succeeded and not session.build.pending
