"""F1 of `elog match` on pairs of tables, and on harder ones that are derived from them.

python benchmarks/matching.py [FOLDER...]    each has left.csv, right.csv and matches.csv (left_id,right_id)
"""

import random
import re
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

from catalogues import catalogues, lookalikes

from elog.io.tables.reader import read_table
from elog.market import Memory, Offer, match, read_offers


def counts(offers, truth, memory=None, unseen=lambda key: True):
    """Right, found and wanted pairs."""
    keys = {offer.key for offer in offers}
    wanted = {(left, right) for left, right in truth if left in keys and right in keys and unseen(left)}
    found = {(pair.left.key, pair.right.key) for pair in match(offers, memory).pairs if unseen(pair.left.key)}
    return Counter(right=len(found & wanted), found=len(found), wanted=len(wanted))


def f1(tally):
    return f"{2 * tally['right'] / (tally['found'] + tally['wanted']):.3f}"


def without_partners(offers, truth, share, rng):
    """That share of the true pairs loses its left or its right offer."""
    dropped = set()
    for pair in sorted(truth):
        if dropped.isdisjoint(pair) and rng.random() < share:
            dropped.add(rng.choice(pair))
    return [offer for offer in offers if offer.key not in dropped]


def with_siblings(offers, truth, rng):
    """Each right offer with a model number gains a sibling that differs in one digit. Half of them replace it."""
    found = []
    for offer in offers:
        codes = re.findall(r"\b[A-Za-z]+-?\d{2,}", " ".join(cell[:120] for cell in offer.values.values()))
        if offer.source != offers[0].source and codes:
            digits = re.search(r"\d+", codes[0])[0]
            other = f"{digits[:-1]}{(int(digits[-1]) + rng.randint(1, 9)) % 10}"
            pattern = re.compile(rf"(?<![\d.]){digits}(?![\d.])")
            values = {column: pattern.sub(other, cell) for column, cell in offer.values.items()}
            if values != offer.values:
                found.append(Offer(offer.source, f"sibling of {offer.id}", values))
                if rng.random() < 0.5:
                    continue
        found.append(offer)
    return found


def disguised(offers, rng):
    """Headers that say nothing, and columns of no use."""
    headers = {}

    def values(offer):
        noise = {"own": str(rng.randrange(10**6)), "kg": f"{rng.randint(1, 40) / 10} kg"}
        cells = {**offer.values, **noise}.items()
        return {headers.setdefault((offer.source, column), f"c{len(headers)}"): cell for column, cell in cells}

    return [Offer(*offer.key, values(offer)) for offer in offers]


def tiny(offers, truth, rng):
    """Tables of five rows, of which three have a partner."""
    by_key, tally = {offer.key: offer for offer in offers}, Counter()
    for _ in range(100):
        pairs = rng.sample(sorted(truth), 7)
        keys = [left for left, _ in pairs[:5]] + [right for _, right in pairs[2:]]
        tally += counts([by_key[key] for key in keys], truth)
    return tally


def with_labels(offers, truth, rng):
    """A third of the left offers have their partners and their proposed pairs labelled. The others are scored."""
    matching, memory = match(offers), Memory()
    labelled = {offer.key for offer in offers if rng.random() < 1 / 3}
    for pair in truth | {(each.left.key, each.right.key) for each in [*matching.pairs, *matching.doubtful]}:
        if pair[0] in labelled:
            memory.decide(*pair, pair in truth)
    return " → ".join(f1(counts(offers, truth, each, lambda key: key not in labelled)) for each in (None, memory))


def variants(offers, truth):
    rng, first = random.Random(0), offers[0].source
    yield "as they are", f1(counts(offers, truth))
    for share in (0.7, 0.9):
        yield f"{share:.0%} of partners dropped", f1(counts(without_partners(offers, truth, share, rng), truth))
    for side, is_left in (("left", True), ("right", False)):
        kept = [offer for offer in offers if (offer.source == first) != is_left or rng.random() < 0.15]
        yield f"15% of the {side} table", f1(counts(kept, truth))
    swapped = sorted(offers, key=lambda offer: offer.source == first)
    yield "sides swapped", f1(counts(swapped, {pair[::-1] for pair in truth}))
    yield "siblings added", f1(counts(with_siblings(offers, truth, random.Random(0)), truth))
    yield "headers hidden, noise added", f1(counts(disguised(offers, rng), truth))
    names = [Offer(*offer.key, {"x": next(iter(offer.values.values()))}) for offer in offers]
    yield "names alone", f1(counts(names, truth))
    yield "tables of five rows", f1(tiny(offers, truth, rng))
    yield "a third labelled", with_labels(offers, truth, rng)


def generated(sizes, shared):
    offers = catalogues(sizes, shared)
    sources = list(dict.fromkeys(offer.source for offer in offers))
    return offers, {((a, str(id)), (b, str(id))) for a, b in combinations(sources, 2) for id in range(shared)}


def in_threes(families):
    """Tables of three rows, in which each own offer meets one other of its family."""
    rows, tables = [(own, other) for own, *others in families for other in others], []
    random.Random(0).shuffle(rows)
    for own, other in rows:
        table = next((table for table in tables if len(table) < 6 and own not in table), None)
        if table is None:
            tables.append(table := [])
        table += [own, other]
    return tables


def outcomes(tables):
    """Of the true partners and of the look-alikes: how many are matched, up for review, and apart."""
    tally = Counter()
    for offers in tables:
        matching = match(offers)
        found = {pair.right.id: "review" for pair in matching.doubtful}
        found |= {pair.right.id: "matched" for pair in matching.pairs if pair.reason}
        tally.update((" same " in each.id, found.get(each.id)) for each in offers if each.source == "other")
    return "   ".join("/".join(str(tally[same, how]) for how in ("matched", "review", None)) for same in (True, False))


def lookalike_variants(families):
    yield "tables of three rows", outcomes(in_threes(families))
    unpriced = [[Offer(*each.key, {"name": each.values["name"]}) for each in family] for family in families]
    yield "the same without prices", outcomes(in_threes(unpriced))
    # The look-alikes copy the own offer's wording. Here they meet that of the true partner.
    reworded = [
        [Offer(*own.key, same.values), Offer(*same.key, own.values), *others] for own, same, *others in families
    ]
    yield "the same, worded apart", outcomes(in_threes(reworded))
    offers = [offer for family in families for offer in family]
    yield "one table", outcomes([offers])
    yield "one table without partners", outcomes([[offer for offer in offers if " same " not in offer.id]])


def main():
    sets = {}
    for folder in map(Path, sys.argv[1:]):
        pairs = read_table(folder / "matches.csv", ["left_id", "right_id"])
        truth = {(("left", left), ("right", right)) for left, right in pairs}
        sets[folder.name] = read_offers(folder / "left.csv", folder / "right.csv"), truth
    sets["generated"] = generated((1500, 5000), 1200)
    for name, (offers, truth) in sets.items():
        for variant, figure in variants(offers, truth):
            print(f"{name:16}{variant:30}{figure}", flush=True)
    print(f"{'generated':16}{'four sources':30}{f1(counts(*generated((1000,) * 4, 400)))}")
    for variant, figure in lookalike_variants(lookalikes()):
        print(f"{'look-alikes':16}{variant:30}{figure}", flush=True)


if __name__ == "__main__":
    main()
