"""How `--help` is laid out: commands and flags in groups."""

from typing import Any

import click

# Written out, so that `elog --help` imports no command.
COMMANDS = {
    "Extract": {
        "run": "Extract records from pages with a wrapper.",
        "convert": "Print the HTML that rules see for a PDF, XLSX, DOCX or CSV file.",
        "schema": "Print a wrapper's model as JSON Schema or XML Schema.",
    },
    "Make a wrapper": {
        "suggest": "Get a whole wrapper for a page, without labels.",
        "learn": "Learn one from pages and their values.",
        "serve": "Build one by clicking on a page; also the console and dashboard.",
        "repl": "Write rules against a page, and see what each one finds.",
        "find": "Get rules that extract a given text.",
        "record": "Write a flow from what you do in a browser.",
        "compile": "Print a learned wrapper as rules that you can edit.",
    },
    "Check a wrapper": {
        "check": "Report its errors and warnings.",
        "test": "Compare its output with the page.json beside each page.",
        "explain": "Say why a value was extracted, or why not.",
        "compare": "Show where two wrappers disagree.",
        "fmt": "Rewrite it in the standard layout.",
        "lsp": "Check it in your editor, as a language server.",
    },
    "Keep wrappers working": {
        "repair": "Make a wrapper fit its changed site.",
        "companion": "Let a written wrapper recover from changes.",
        "library": "Keep wrappers with their test inputs.",
        "monitor": "Test a library's wrappers, and alert on a change.",
    },
    "Use many sites": {
        "job": "Run wrappers over many inputs, into a database.",
        "search": "Send one query to many sources, and merge what they find.",
    },
    "Compare prices": {
        "match": "Find the same product in different shops' tables.",
        "report": "Show where your prices stand, and what has changed.",
        "warehouse": "Keep offers and their price history in a database.",
    },
}


class Grouped(click.Option):
    """A flag that `--help` lists under a heading, after the command's own."""

    def __init__(self, *args: Any, heading: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.heading = heading


class GroupedCommand(click.Command):
    """A command with `Grouped` flags."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Options": [], "Wrapper": []}
        for param in self.get_params(ctx):
            if row := param.get_help_record(ctx):
                groups.setdefault(param.heading if isinstance(param, Grouped) else "Options", []).append(row)
        for heading, rows in groups.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)
