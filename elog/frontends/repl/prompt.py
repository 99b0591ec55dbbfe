"""The REPL on a terminal."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import has_focus
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import DynamicLexer, PygmentsLexer
from prompt_toolkit.styles import Style

from elog.engine.syntax.highlight import ElogLexer
from elog.frontends.repl import commands, entries
from elog.frontends.repl.completion import complete, signature_at
from elog.frontends.repl.session import Session, page_name
from elog.frontends.repl.shell import Shell
from elog.terminal import printable
from elog.text import counted

PROMPT, CONTINUATION = "elog> ", "  ... "

# The terminal's own colours, which suit its background, and match those of `:list`.
_STYLE = Style.from_dict(
    {
        "prompt": "bold ansiblue",
        "bottom-toolbar": "noreverse ansibrightblack",
        "pygments.comment": "ansibrightblack",
        "pygments.keyword": "ansibrightblue",
        "pygments.keyword.type": "ansibrightcyan",
        "pygments.literal.number": "ansibrightblue",
        "pygments.literal.string": "ansiyellow",
        "pygments.name.builtin": "ansibrightcyan",
        "pygments.name.function": "ansibrightgreen",
        "pygments.name.variable": "ansibrightred",
        "pygments.operator.word": "ansibrightmagenta",
    }
)


def history_path() -> Path:
    home = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_STATE_HOME", "")
    return Path(home if os.path.isabs(home) else os.path.expanduser("~/.local/state"), "elog", "history")


class InputHistory(FileHistory):
    """Where the file cannot be used, the history lasts until the REPL ends."""

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return ()

    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):
            path = Path(os.fsdecode(self.filename))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)  # a @relation may hold a database password
            super().store_string(string)


def interact(shell: Shell) -> None:
    prompt, screen = _prompt(shell.session), shell.screen
    screen.hint('Type a rule, a query (?- p(X).), a path, or :find "some text". :help lists the commands.')
    was_warned = False
    while True:
        try:
            start, shell.next_input = shell.next_input, ""
            text = prompt.prompt(default=start)
        except KeyboardInterrupt:
            continue
        except EOFError:
            shell.is_done = True
        else:
            _run(shell, text)
        if shell.is_done and (was_warned or not shell.session.is_unsaved):
            return
        was_warned = shell.is_done
        if shell.is_done:
            screen.warn(f"{shell.session.unsaved_note}; :save FILE keeps them, or leave again to lose them")
            shell.is_done = False


def _run(shell: Shell, text: str) -> None:
    """A paste may hold many entries."""
    try:
        for _, entry in entries.split_entries(text.split("\n")):
            commands.run_entry(shell, entry)
            if shell.is_done:
                break
    except KeyboardInterrupt:
        shell.screen.warn(" interrupted")


def _prompt(session: Session) -> PromptSession[str]:
    rules = PygmentsLexer(ElogLexer)

    def is_code() -> bool:
        text = prompt.default_buffer.text
        return entries.kind_of(text) not in ("path", "command") or text.startswith(":replace")

    prompt: PromptSession[str] = PromptSession(
        [("class:prompt", PROMPT)],
        multiline=True,
        prompt_continuation=lambda width, _, is_wrapped: " " * width if is_wrapped else CONTINUATION,
        lexer=DynamicLexer(lambda: rules if is_code() else None),
        completer=_Completer(session),
        complete_while_typing=False,
        reserve_space_for_menu=5,
        auto_suggest=AutoSuggestFromHistory(),
        history=InputHistory(history_path()),
        enable_history_search=True,
        key_bindings=_keys(),
        bottom_toolbar=lambda: _status(session, prompt.default_buffer.document.text_before_cursor),
        style=_STYLE,
        include_default_pygments_style=False,
    )
    return prompt


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=has_focus(DEFAULT_BUFFER))
    def _(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif _is_ready(buffer.text):
            buffer.text = buffer.text.rstrip("\n")
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    @keys.add("escape", "enter", filter=has_focus(DEFAULT_BUFFER))
    def _(event: KeyPressEvent) -> None:
        event.current_buffer.newline()

    return keys


def _is_ready(text: str) -> bool:
    """An empty line submits what is unfinished, to get its error. Where those are usual, it takes two."""
    last = [entry for _, entry in entries.split_entries(text.split("\n"))][-1:] or [text]
    allows_blank_lines = entries.open_braces(last[0]) or entries.in_long_string(last[0])
    return entries.is_complete(last[0]) or text.endswith("\n\n" if allows_blank_lines else "\n")


def _status(session: Session, typed: str) -> str:
    signature = signature_at(session, typed)
    if signature:
        return signature
    draft, pending = session.draft, session.build.pending
    parts = [
        page_name(session.opened.path or "no page"),
        draft.file.name if draft.file else "",
        counted(len(draft.statements), "statement"),
        f"{len(pending)} pending" if pending else "",
        "unsaved" if session.is_unsaved else "",
    ]
    return printable(" · ".join(filter(None, parts)))


class _Completer(Completer):
    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        for one in complete(self._session, document.text_before_cursor):
            yield Completion(one.text, -len(one.typed), display_meta=one.about)
