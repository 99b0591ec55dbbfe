"""All that a user can name is in the manual, and its links lead somewhere."""

import inspect
import re

import click
import pytest

import elog
from docs.generate import PART, regenerate, walk
from elog.engine.builtins.functions import AGGREGATES
from elog.engine.builtins.registry import Catalog
from elog.frontends.cli import main
from elog.wrappers.extraction import Options
from tests.docs.manual import FENCE, PAGES
from tests.support import REPO

CONTEXT = click.Context(main, **main.context_settings)
COMMANDS = main.list_commands(CONTEXT)
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
MANUAL = [text for page, text in TEXTS.items() if page.parent.name == "docs"]
# A WebObject's other members serve the built-ins.
CLASSES = [name for name in elog.__all__ if inspect.isclass(getattr(elog, name)) and name != "WebObject"]
# Other packages of Elog use these, so they have no underscore, but they are not for users.
INTERNAL = {
    "LearnedWrapper": {"needs_all_pages", "result_of"},
    "Repair": {"draft"},
    "Result": {"reasons", "replay", "trace"},
    "Wrapper": {"bind_params", "crawl_each", "error_result", "needs_all_pages", "result_of", "run_each"},
}


def code_in(texts):
    """Only code counts, since most names are also English words."""
    fenced = [match[4] for text in texts for match in FENCE.finditer(text)]
    return "\n".join(fenced + [span for text in texts for span in re.findall("`([^`]+)`", FENCE.sub("", text))])


def undocumented(names, form=r"(?<![\w-])%s(?![\w-])", texts=MANUAL):
    code = code_in(texts)
    return [name for name in names if not re.search(form % re.escape(name), code, re.MULTILINE)]


def flags_of(command):
    return [
        flag
        for param in command.params
        if isinstance(param, click.Option)
        for flag in (*param.opts, *param.secondary_opts)
    ]


def test_every_command_is_listed():
    assert undocumented(COMMANDS, r"^elog %s\b", [TEXTS[REPO / "docs/commands.md"]]) == []
    assert undocumented(flags_of(main)) == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_subcommand_and_flag_is_in_the_reference(name):
    reference = [TEXTS[REPO / "docs/commands.md"]]
    for full_name, command in walk(main, name):
        assert undocumented([full_name, *flags_of(command)], texts=reference) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_generated_parts_are_up_to_date(page):
    assert len(PART.findall(TEXTS[page])) == TEXTS[page].count("<!-- generated"), "a part has lost its end marker"
    assert regenerate(TEXTS[page]) == TEXTS[page], "run `make docs`"


def test_a_stale_part_is_rewritten():
    page = regenerate("before\n<!-- generated: predicates leaf -->\nstale\n<!-- end -->\nafter\n")
    assert re.fullmatch(r"before\n.*`leaf\(\+X\)`.*\nafter\n", page, re.DOTALL)
    assert "stale" not in page


def test_every_built_in():
    catalog = Catalog()
    assert undocumented([*catalog.predicates, *catalog.functions], r"^%s\(") == []
    assert undocumented(AGGREGATES, r"^%s\{") == []
    assert undocumented([*catalog.concepts, *catalog.types], "^%s$") == []


def test_every_public_python_name():
    assert undocumented([*elog.__all__, *Options.__optional_keys__]) == []


@pytest.mark.parametrize("name", CLASSES)
def test_every_member_of_a_public_class(name):
    members = [member for member in vars(getattr(elog, name)) if member not in INTERNAL.get(name, ())]
    assert undocumented(member for member in members if not member.startswith("_")) == []


def test_an_unknown_name_is_noticed():
    assert undocumented(["--watch", "--wat", "the"], texts=["`--watch` the file"]) == ["--wat", "the"]


def anchors(page):
    headings = re.findall("^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [*PAGES, REPO / "CHANGELOG.md", *sorted(REPO.glob("examples/*/README.md"))],
    ids=lambda page: page.relative_to(REPO).as_posix(),
)
def test_links_resolve(page):
    prose, broken = re.sub("`[^`]+`", "", FENCE.sub("", page.read_text(encoding="utf-8"))), []
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}".rstrip("#"))
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in TEXTS[PAGES[0]]] == []
