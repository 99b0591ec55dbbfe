"""Rewrites the parts of the manual that come from the code. Run it as `make docs`.

A generated part lies between `<!-- generated: KIND ARGUMENT... -->` and `<!-- end -->`. To change its wording, edit
the help text or docstring that it comes from.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from elog.engine.builtins.functions import AGGREGATES
from elog.engine.builtins.registry import Catalog, Predicate
from elog.frontends.cli import COMMANDS, Grouped, main
from elog.frontends.repl.commands.table import COMMANDS as REPL_COMMANDS

PART = re.compile(r"^(<!-- generated: (.*?) -->\n).*?^(<!-- end -->)", re.MULTILINE | re.DOTALL)
CONTEXT = click.Context(main, **main.context_settings)


def table(headers: list[str], rows: Iterable[list[str]]) -> Iterator[str]:
    for cells in [headers, ["---"] * len(headers), *rows]:
        yield "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def paragraph(text: str, bullet: str = "") -> str:
    """Wraps help text, which is not Markdown, so its asterisks and lone dashes are escaped."""
    words = " ".join(text.split()).replace("*", r"\*").replace(" - ", " `-` ")
    return textwrap.fill(bullet + words, 120, subsequent_indent=" " * len(bullet), break_on_hyphens=False)


def forms(entries: Iterable[tuple[str, str]]) -> Iterator[list[str]]:
    """Rows of signatures and descriptions. Forms share a row if their descriptions agree."""
    by_description: dict[str, list[str]] = {}
    for signature, description in entries:
        by_description.setdefault(description, []).append(signature)
    previous = ""
    for description, signatures in by_description.items():
        extends_previous = previous and description.startswith(previous)
        yield [code(signatures), description.replace(previous, "The same", 1) if extends_previous else description]
        previous = description.removesuffix(".")


def signature(predicate: Predicate) -> str:
    marked = [("-" if predicate.gives(at) else "+") + argument.name for at, argument in enumerate(predicate.arguments)]
    return f"{predicate.name}({', '.join(marked)})"


def predicates(*names: str) -> Iterator[str]:
    known = Catalog().predicates
    entries = [(signature(form), form.doc) for name in names for form in known[name].values()]
    return table(["Predicate", "True if"], forms(entries))


def functions() -> Iterator[str]:
    entries = [(str(form), form.doc) for overloads in Catalog().functions.values() for form in overloads.values()]
    return table(["Function", "Returns"], forms(sorted(entries, key=lambda entry: entry[0].partition("(")[0])))


def concepts() -> Iterator[str]:
    catalog, rows = Catalog(), []
    for name, concept in catalog.concepts.items():
        test = catalog.predicates[f"is{name.capitalize()}"][1]
        rows.append([code([name]), code([signature(test)]), concept.doc, code(concept.parts)])
    return table(["Concept", "Test", "Matches", "Parts"], rows)


def aggregates() -> Iterator[str]:
    return table(["Aggregate", "Returns"], ([f"`{name}{{X : …}}`", one.doc] for name, one in AGGREGATES.items()))


def repl() -> Iterator[str]:
    ordered = sorted(REPL_COMMANDS.values(), key=lambda one: one.name)
    return table(["Command", "Effect"], ([code([one.usage]), one.summary] for one in ordered))


def walk(parent: click.Group, name: str, prefix: str = "elog") -> Iterator[tuple[str, click.Command]]:
    """A command and then its subcommands, each with its full name."""
    command = parent.get_command(CONTEXT, name)
    yield f"{prefix} {name}", command
    if isinstance(command, click.Group):
        for inner in command.commands:
            yield from walk(command, inner, f"{prefix} {name}")


def flag_line(option: click.Option) -> str:
    usage, description = option.get_help_record(CONTEXT)
    return paragraph(f"`{usage}`: {description}{' [repeatable]' if option.multiple else ''}", "- ")


def describe(name: str, command: click.Command, shared: dict[str, dict[str, str]], seen: dict[str, str]) -> list[str]:
    """A command's usage and flags. A flag is only named if it is shared, or is as `seen` last described it."""
    own, repeated, by_heading = [], [], {}
    for option in command.params:
        if not isinstance(option, click.Option):
            continue
        flag, line = option.opts[-1], flag_line(option)
        if isinstance(option, Grouped):
            by_heading.setdefault(option.heading, []).append(flag)
        elif seen.get(flag) == line:
            repeated.append(f"`{flag}`")
        else:
            seen[flag] = line
            own.append(line)
    for heading, flags in by_heading.items():
        has_all = len(flags) == len(shared[heading])
        repeated.append(f"the {shared_title(heading).lower()}" if has_all else code(flags))
    if repeated:
        own.append(paragraph(f"Also: {', '.join(repeated)}.", "- "))
    usage = " ".join([name, *command.collect_usage_pieces(CONTEXT)[1:]])
    return [paragraph(f"`{usage}`: {command.help}"), "", *own, *([""] if own else [])]


def shared_title(heading: str) -> str:
    return f"{heading.removesuffix('s')} flags"


def commands() -> Iterator[str]:
    shared: dict[str, dict[str, str]] = {}
    for name in ["run", *main.list_commands(CONTEXT)]:  # `run` has them all, in their usual order
        for option in main.get_command(CONTEXT, name).params:
            if isinstance(option, Grouped):
                shared.setdefault(option.heading, {}).setdefault(option.opts[-1], flag_line(option))
    for task, names in COMMANDS.items():
        yield f"## {task}\n"
        seen: dict[str, str] = {}
        for name in names:
            yield f"### elog {name}\n"
            for full_name, command in walk(main, name):
                yield from describe(full_name, command, shared, seen)
    yield "## Shared flags"
    for heading, lines in shared.items():
        yield f"\n### {shared_title(heading)}\n"
        yield from lines.values()


KINDS = {kind.__name__: kind for kind in (aggregates, commands, concepts, functions, predicates, repl)}


def regenerate(text: str) -> str:
    """Returns a page with its generated parts brought up to date."""

    def fill(part: re.Match[str]) -> str:
        kind, *arguments = part[2].split()
        return part[1] + "".join(f"{line}\n" for line in KINDS[kind](*arguments)) + "\n" + part[3]

    return PART.sub(fill, text)


if __name__ == "__main__":
    for page in sorted(Path(__file__).parent.glob("*.md")):
        old = page.read_text(encoding="utf-8")
        if (new := regenerate(old)) != old:
            page.write_text(new, encoding="utf-8")
            print(f"updated {page.name}")
