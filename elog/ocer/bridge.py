"""Compiles a transducer: each of its rules becomes one monadic Elog rule, recursive through its neighbours' labels."""

from collections.abc import Iterator, Sequence

from elog.dom.symbols import ANY, show_context
from elog.ocer.transducers import Direction, TransducerRule
from elog.syntax.printer import quote

STREAM = "token_stream"


def stream_rule(tokenizer: str) -> str:
    return f"{STREAM}(T) :- root(_, S), tokenize(S, {quote(' '.join(tokenizer.split(chr(10))).strip())}, T)."


def label_pattern(direction: Direction, label: str) -> str:
    return f"{direction}_{label.replace('+', '_and_')}"


def transducer_rules(direction: Direction, rules: Sequence[TransducerRule]) -> Iterator[str]:
    """`DIRECTION_stuck` holds the tokens that no rule labels. The first of them is where the scan fails."""
    labels = sorted({rule.label for rule in rules})
    reads_any = False
    for rule in rules:
        context = show_context(tuple(item._replace(label=ANY) for item in rule.context))
        body = [f"{STREAM}(T)", f"context(T, {quote(context)}, X)"]
        for number, item in enumerate((item for item in rule.context if item.label != ANY), 1):
            body.append(f"tokenat(T, X, {item.offset}, Y{number})")
            if len(admitted := list(filter(item.label.admits, labels))) == 1:
                body.append(f"{label_pattern(direction, admitted[0])}(Y{number})")
            else:
                others = [f"L{number} != {quote(label)}" for label in labels if label not in admitted]
                body += [f"{direction}_labelled(Y{number}, {f'L{number}' if others else '_'})", *others]
                reads_any = True
        yield f"{label_pattern(direction, rule.label)}(X) :- {', '.join(body)}."
    for label in labels if reads_any else ():
        yield f"{direction}_labelled(X, {quote(label)}) :- {label_pattern(direction, label)}(X)."
    unlabelled = "".join(f", not {label_pattern(direction, label)}(X)" for label in labels)
    yield f'{direction}_stuck(X) :- {STREAM}(T), context(T, "[?]", X){unlabelled}.'
