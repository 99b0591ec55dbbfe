"""The compiled program against a transducer that simply reads the tokens one by one."""

import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

import elog
from elog.engine.dom.stream import ANY, ContextItem, NameSet
from elog.wrappers.ocer import program
from elog.wrappers.ocer.learned import TransducerRule, parse_rules

# Each token is an empty element whose `n` is its position. A `c` is context only, and takes no label.
TOKENIZER, SLOTS = "[<a>] [<b>] <c>", ("<a>", "<b>")
SYMBOLS, LABELS = ["<a>", "<b>", "<c>", "^", "$"], ["x", "y", "x+y", "none"]


def transduce(rules, tokens, direction):
    """The labels up to the first token that no rule matches, and that token's position."""
    labels = {}

    def fits(item, position):
        symbol = "^" if position < 0 else "$" if position >= len(tokens) else tokens[position]
        has_label = item.label == ANY or (position in labels and item.label.admits(labels[position]))
        return item.symbol.admits(symbol) and has_label

    for position in sorted((n for n, token in enumerate(tokens) if token in SLOTS), reverse=direction == "backward"):
        found = {rule.label for rule in rules if all(fits(item, position + item.offset) for item in rule.context)}
        if not found:
            return labels, position
        (labels[position],) = found
    return labels, None


def run_compiled(rules, tokens, direction):
    outputs = {label: program.label_pattern(direction, label) for label in {rule.label for rule in rules}}
    outputs[None] = f"{direction}_stuck"
    lines = ["@model { " + " ".join(f"at_{pattern}*: int" for pattern in outputs.values()) + " }"]
    lines += [f'at_{pattern}(S, N) :- root(S), {pattern}(X), subatt(X, "n", N).' for pattern in outputs.values()]
    lines += [program.stream_rule(TOKENIZER), *program.transducer_rules(direction, rules)]
    page = '<?xml version="1.0"?><r>' + "".join(f'{token[:-1]} n="{n}"/>' for n, token in enumerate(tokens)) + "</r>"
    result = elog.compile("\n".join(lines)).extract(page)
    assert result.status == "success", result.problems
    stuck = result.data[f"at_{outputs.pop(None)}"]
    error = (min if direction == "forward" else max)(stuck, default=None)
    found = [(n, label) for label, pattern in outputs.items() for n in result.data[f"at_{pattern}"]]
    assert len(found) == len(dict(found)), "a token has two labels"
    return {n: label for n, label in found if error is None or (n < error) == (direction == "forward")}, error


def choices(names):
    return st.builds(NameSet, st.frozensets(st.sampled_from(names), min_size=1, max_size=2), st.booleans())


@st.composite
def rule_sets(draw, direction):
    """Contexts are split again and again, so that they exclude one another and scans run long. Some are then lost."""
    back = -1 if direction == "forward" else 1
    contexts = [{0: ContextItem(0, ANY)}]
    for _ in range(draw(st.integers(0, 9))):
        context = contexts.pop(draw(st.integers(0, len(contexts) - 1)))
        offset = back * draw(st.sampled_from([1, 1, 1, 2, 3, 0, -1, -2]))
        item = context.get(offset, ContextItem(offset, ANY))
        part, names = ("label", LABELS) if offset * back > 0 and draw(st.booleans()) else ("symbol", SYMBOLS)
        if getattr(item, part) != ANY:
            contexts.append(context)
            continue
        choice = draw(choices(names))
        if part == "label" and item.symbol == ANY:  # only some tokens have labels, and the rest need a rule too
            contexts.append(context | {offset: item._replace(symbol=NameSet.of(SLOTS, inverted=True))})
            item = item._replace(symbol=NameSet.of(SLOTS))
        for side in (choice, choice._replace(inverted=not choice.inverted)):
            contexts.append(context | {offset: item._replace(**{part: side})})
    spans = [tuple(c.get(n, ContextItem(n, ANY)) for n in range(min(c), max(c) + 1)) for c in contexts]
    return [TransducerRule(span, draw(st.sampled_from(LABELS))) for span in spans if draw(st.integers(0, 14)) < 14]


TRANSDUCERS = st.sampled_from(["forward", "backward"]).flatmap(lambda d: st.tuples(st.just(d), rule_sets(d)))
STREAMS = st.lists(st.sampled_from(["<a>", "<a>", "<b>", "<b>", "<c>"]), min_size=8, max_size=70) | st.just([])
COUNTER = parse_rules("^ [?] -> x\n!^:x [?] -> y\n!^:y [<a>] -> none\n!^:none [?] -> x", "forward")


@settings(max_examples=100)
@given(TRANSDUCERS, STREAMS)
@example(("forward", list(COUNTER)), ["<a>"] * 200 + ["<b>", "<a>"])
def test_the_same_labels_and_the_same_first_error(transducer, tokens):
    direction, rules = transducer
    assert parse_rules("\n".join(map(str, rules)), direction) == tuple(rules)
    assert run_compiled(rules, tokens, direction) == transduce(rules, tokens, direction)


def test_each_rule_becomes_one_monadic_rule_without_negation():
    lines = list(program.transducer_rules("forward", COUNTER))
    assert [re.match(r"\w+\(X\)", line)[0] for line in lines[:-1]] == [f"forward_{rule.label}(X)" for rule in COUNTER]
    assert [" not " in line for line in lines] == [False] * len(COUNTER) + [True]
