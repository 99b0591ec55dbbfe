"""Commands that write rules from examples."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import cast

from elog.engine.compiler.ir import ROOT
from elog.engine.context import entered
from elog.engine.dom.objects import WebObject
from elog.engine.syntax.highlight import ElogLexer
from elog.engine.syntax.printer import show
from elog.errors import UsageError
from elog.frontends.repl.commands.table import command, is_number, path_of, unquoted, words
from elog.frontends.repl.draft import Draft
from elog.frontends.repl.fields import is_record, parse_fields
from elog.frontends.repl.screen import QueryAnswer, styled
from elog.frontends.repl.session import page_name
from elog.frontends.repl.shell import Shell
from elog.induction.learner.samples import labels_from_pairs, learn_from, sample_of
from elog.induction.rules.occurrences import Wanted, not_found, partial_locations, whole_locations
from elog.induction.rules.outline import outline_of
from elog.induction.rules.proposals import propose
from elog.induction.rules.search import Region
from elog.induction.templates import Template, suggest
from elog.io.inputs.files import label_path
from elog.text import counted
from elog.wrappers.files import is_learned
from elog.wrappers.ocer.learned import Sample
from elog.wrappers.output.serialization import to_json

_VALUES_SHOWN = 5


@command('find [in PATTERN] "TEXT"…', "pattern")
def find(shell: Shell, argument: str) -> None:
    """Propose rules that extract these texts and similar ones.

    It also searches the JSON in the page, where a number may be written in another way.
    Beside a model with paths, it proposes paths, which :adopt adds to the model.
    With `in PATTERN`, the rules start from that pattern's instances. One text needs no quotes.
    """
    session, screen = shell.session, shell.screen
    document, parent, scopes = session.require_page(), "root", None
    inside = re.fullmatch(r"in\s+(\w+)\s+(.+)", argument, re.DOTALL)
    if inside and (session.build.relations(inside[1]) or inside[2].startswith(("'", '"'))):
        parent, argument = inside.groups()
        rows = session.instances(parent).rows
        scopes = list(dict.fromkeys(row[-1] for row in rows if row and isinstance(row[-1], WebObject)))
        if not scopes:
            raise UsageError(f"`{parent}` has no instances to look in; :whynot {parent} says why")
    texts = words(argument) if argument.startswith(("'", '"')) else [argument]
    with entered(session.extraction.context):
        proposals = propose(document, texts, parent=parent, scopes=scopes)
    shell.suggestions, shell.proposals, shell.proposed_under = (), proposals, parent
    if not proposals:
        raise UsageError("no rule was found that extracts all these texts")
    for number, proposal in enumerate(proposals, 1):
        is_field = proposal.path and _record_for_fields(shell) is not None
        first, *rest = screen.highlighted(f"= {proposal.path}" if is_field else proposal.rule.strip())
        screen.lines([styled("").append(f"{number}  ", "bold") + first, *(styled("   ") + line for line in rest)])
        values = proposal.values[: screen.height and _VALUES_SHOWN]
        listed = ", ".join(f'"{value}"' for value in values) + (", …" if len(values) < len(proposal.values) else "")
        screen.clipped([styled(f"   {counted(len(proposal.values), 'value')}: {listed}", "dim")])
    screen.hint(":adopt 1 NAME adds the first, under this name")


@command("suggest [TEMPLATE]", "template")
def suggest_(shell: Shell, template: str) -> None:
    """Propose whole wrappers for the page, and show the best.

    TEMPLATE is table, list, detail, product or article.
    """
    screen = shell.screen
    shell.session.require_page()
    found = suggest(shell.session.opened.page, template=cast(Template, template) or None)
    if not found:
        wanted = f"the {template} template fits nothing" if template else "no template fits this page"
        raise UsageError(f"{wanted}; :tree shows its data, and :find proposes a rule for a text")
    shell.suggestions, shell.proposals = [suggestion.source for suggestion in found], ()
    screen.code(found[0].source.rstrip(), ElogLexer(), spare=len(found))
    screen.clipped(
        styled("").append(f"{number}  ", "bold")
        + styled(f"{one.template}, {counted(one.records, 'record')}: {', '.join(one.fields)}")
        for number, one in enumerate(found, 1)
    )
    screen.hint(":adopt 1 replaces the rules with the first, which is shown above")


@command("adopt [NUMBER] [NAME]", aliases=("use",))
def adopt(shell: Shell, argument: str) -> None:
    """Take a rule of :find, under NAME, or a wrapper of :suggest.

    NUMBER is the proposal's, by default 1.
    """
    if shell.suggestions:
        _adopt_wrapper(shell, argument or "1")
        return
    *numbers, name = argument.split() or [""]
    if len(numbers) > 1 or not all(map(is_number, numbers)) or not re.fullmatch(r"[^\W\dA-Z_]\w*", name):
        raise UsageError("write :adopt NUMBER NAME, with a name that starts with a lower-case letter")
    number = int(numbers[0]) if numbers else 1
    if not 1 <= number <= len(shell.proposals):
        count = len(shell.proposals)
        raise UsageError(f"there is no proposal {number}; " + (f"there are {count}" if count else ":find makes some"))
    proposal, record = shell.proposals[number - 1], _record_for_fields(shell)
    old = dict(shell.session.draft.fields).get(f"{record}{name}")
    if proposal.path and record is not None:
        if old:
            _add_field(shell, record + show(replace(old, paths=parse_fields(f"x: text = {proposal.path}")[0].paths)))
        else:
            mark = _cardinality(shell, shell.session.follow(_parent(shell, record), proposal.path), record)
            _add_field(shell, f"{record}{name}{mark}: text = {proposal.path}")
        return
    rule = re.sub(r"^item(?=\()", name, proposal.rule.strip(), flags=re.MULTILINE)
    shell.screen.lines(shell.screen.highlighted(rule))
    shell.add(rule)
    if record is not None and not old and name in shell.session.build.program.arities:
        _add_field(shell, f"{record}{name}{_cardinality(shell, shell.session.instances(name), record)}: text")


def _add_field(shell: Shell, entry: str) -> None:
    shell.screen.lines(shell.screen.highlighted(entry))
    shell.set_field(entry)


def _record_for_fields(shell: Shell) -> str | None:
    """If the model has paths and a place for the proposals: what comes before a field's name there, as in `book.`."""
    fields, parent = shell.session.draft.fields, shell.proposed_under
    records = (f"{name}." for name, field in fields if field.pattern == parent and is_record(field))
    return None if not any(field.paths for _, field in fields) else "" if parent == ROOT else next(records, None)


def _parent(shell: Shell, record: str) -> str:
    return shell.session.relation(record.rstrip(".") or ROOT)


def _cardinality(shell: Shell, found: QueryAnswer, record: str) -> str:
    """The strictest that the open page meets."""
    counts = Counter(row[0] for row in found.rows)
    is_missed = len(counts) < len(shell.session.reached(_parent(shell, record)))
    return ("*" if is_missed else "+") if max(counts.values(), default=0) > 1 else "?" * is_missed


def _adopt_wrapper(shell: Shell, number: str) -> None:
    session, count = shell.session, len(shell.suggestions)
    if not (is_number(number) and 1 <= int(number) <= count):
        raise UsageError(f"write :adopt NUMBER; :suggest has proposed {counted(count, 'wrapper')}")
    was_unsaved = session.is_unsaved
    session.change(Draft(shell.suggestions[int(number) - 1]))
    shell.screen.note(":list shows the wrapper, and :show its output")
    if was_unsaved:
        shell.screen.warn("the previous rules were not saved; :undo brings them back")
    shell.say_counts()


@command("label [NAME=VALUE]")
def label(shell: Shell, argument: str) -> None:
    """Label a value of the open page, for :learn; alone, show the labels.

    A name that is given again makes a list. `book.title=…` labels a field of a record, and given again starts the
    next record. `NAME=` removes that name's labels.
    """
    document, opened = shell.session.require_page(), shell.session.opened
    assert opened.path
    pairs = shell.labels.get(opened.path, (None, []))[1]
    if argument:
        name, is_pair, value = (unquoted(part.strip()) for part in argument.partition("="))
        if not (name and is_pair):
            raise UsageError("write :label NAME=VALUE, as in :label book.title=Fifty Useful Knots")
        kept = [pair for pair in pairs if not pair.startswith((f"{name}=", f"{name}."))]
        if not value and kept == pairs:
            raise UsageError(f"this page has no label `{name}` to remove")
        pairs = [*pairs, f"{name}={value}"] if value else kept
        labels_from_pairs(pairs)  # a pair that does not fit is refused before it is stored
        shell.labels[opened.path] = opened.page, pairs
        region = Region.within(outline_of(document))
        # A date or a link may be labelled in its output form, which only learning can tell.
        if value and not (whole_locations(region, Wanted(value)) or partial_locations(region, Wanted(value))):
            shell.screen.warn(f"{not_found(region.page, value)}; `:label {name}=` removes it")
    shell.screen.say(to_json(labels_from_pairs(pairs)))


@command("learn [FILE.ocer]", "file")
def learn(shell: Shell, name: str) -> None:
    """Learn from all the labelled pages, and replace the rules with the learned ones.

    A few records of a list are enough. Without labels, the open page's page.json is used. With FILE.ocer, the
    wrapper is also saved.
    """
    path = path_of(name) if name else None
    if path and not is_learned(path):
        raise UsageError(f"the name of a learned wrapper ends in .ocer, and {path} does not")
    if path and path.exists() and path not in shell.learned_files:
        raise UsageError(f"{path} exists; choose another name, or remove it")
    wrapper, notes = learn_from(_samples(shell))
    for note in notes:
        shell.screen.warn(note)
    if path:
        wrapper.save(path)
        shell.learned_files.add(path)
    was_unsaved = shell.session.is_unsaved
    shell.session.change(Draft(wrapper.to_elog()), trial=False)
    shell.screen.say(wrapper.summary())
    count = counted(len(shell.session.draft.statements), "statement")
    shell.screen.note(f"{f'saved {path}; ' if path else ''}:list shows its {count}, and :show its output")
    if was_unsaved:
        shell.screen.warn("the previous rules were not saved; :undo brings them back")
    shell.say_counts()


def _samples(shell: Shell) -> list[Sample]:
    labelled = [
        sample_of(page, labels_from_pairs(pairs), page.url, partial=True, name=page_name(path))
        for path, (page, pairs) in shell.labels.items()
        if pairs
    ]
    if labelled:
        return labelled
    shell.session.require_page()
    opened = shell.session.opened
    if not isinstance(opened.path, Path) or not label_path(opened.path).exists():
        raise UsageError("nothing is labelled yet; write :label NAME=VALUE")
    return [sample_of(opened.path, None, opened.page.url, partial=False, name=opened.path.name)]
