"""Turns clues into the chance that a pair is one product, with no labels and no threshold.

The weights start from the clues' own and are refitted on the pairs that win clearly, against their rivals. How much
evidence is enough is then estimated in two ways that err differently, and their log odds are averaged.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from elog.market.matcher.records import Floats, Indices, Matrix, ranks

_BIAS = -6.5
_NO_RIVAL = -8.0
_TRUST_IN_CLUES = 3.5
_WEIGHT_OF_A_LABEL = 3.0
_FOLDS = 5
_LEAST_FOR_A_SECOND = 4.0


def weigh(
    left: Indices, right: Indices, clues: Floats, weights: Floats, unshared: Matrix, known: Floats
) -> tuple[Floats, Floats]:
    """Each pair's chance, and what each clue adds to its evidence, the last column being for the `unshared` words.

    `known` is 1 for a certain match, -1 for a certain mismatch and else 0. `unshared` has a column for each word.
    """
    values = np.column_stack([clues, np.zeros(len(left)), np.ones(len(left))])
    fitted = start = np.array([*weights, 0.5, _BIAS])
    forced = 40 * known
    for _ in range(3):
        evidence = values @ fitted
        total = evidence + forced
        wins = (total - np.maximum(_rival(left, total), _rival(right, total)) > 1) & (total > 0)
        settled = np.zeros(right.max() + 1, bool)
        settled[left[wins]] = settled[right[wins]] = True
        labelled = np.zeros_like(settled)
        labelled[left[known > 0]] = labelled[right[known > 0]] = True
        trust = np.where(labelled[left] | labelled[right] | (known != 0), _WEIGHT_OF_A_LABEL, 1)
        trust *= settled[left] | settled[right] | (known != 0)
        wins |= known > 0
        values[:, -2] = _telling_words(unshared, left % _FOLDS, trust * wins, trust * ~wins)
        refitted = _logistic(values[trust > 0], (trust * wins)[trust > 0], (trust * ~wins)[trust > 0], start)
        fitted = _on_the_scale_of(evidence, values, refitted, expit(_one_to_one(left, right, evidence)))
    evidence = values @ fitted + forced
    odds = (_against_runners_up(left, right, evidence) + _by_share_of_partners(left, right, evidence)) / 2
    return np.where(known == 0, expit(odds), known > 0), (values * fitted)[:, :-1].astype(np.float16)


def second_listings(
    left: Indices, right: Indices, evidence: Floats, chances: Floats
) -> Iterator[tuple[int, int, float]]:
    """Pairs that lost only because a shop lists the product twice: each with the pair that won, and its chance.

    Such a pair is nearly as convincing as the winner, and more so than the weakest matches are.
    """
    won = (chances > 0.5) & (ranks(left, chances) == 0) & (ranks(right, chances) == 0)
    if not won.any():
        return
    winners = np.full(right.max() + 1, -1)
    winners[left[won]] = winners[right[won]] = np.flatnonzero(won)
    weak = max(np.quantile(evidence[won], 0.1), _LEAST_FOR_A_SECOND)
    for own, other in ((left, right), (right, left)):
        losers = np.flatnonzero((winners[own] < 0) & (winners[other] >= 0) & (ranks(own, evidence) == 0))
        rivals = winners[other[losers]]
        odds = 1 + (evidence[losers] - weak) - (evidence[rivals] - evidence[losers])
        yield from zip(*(each[odds > 0].tolist() for each in (losers, rivals, expit(odds))), strict=True)


def _on_the_scale_of(evidence: Floats, values: Floats, weights: Floats, chances: Floats) -> Floats:
    """Clear cases tell which clues count, but not where the line between the unclear ones lies."""
    spread = (values @ weights).std()
    if spread > 1e-6:
        weights = weights * evidence.std() / spread
    weights[-1] += np.average(evidence - values @ weights, weights=chances * (1 - chances) + 1e-9)
    return weights


def _telling_words(unshared: Matrix, folds: Indices, matches: Floats, rivals: Floats) -> Floats:
    """A word such as "refurbished" is often missing from a rival, and hardly ever from a match.

    Each pair is judged by the counts of other pairs, or it would only confirm itself.
    """
    scores = np.zeros(len(folds))
    for fold in range(_FOLDS):
        in_matches, in_rivals = (unshared.T @ (pairs * (folds != fold)) for pairs in (matches, rivals))
        usual = (in_matches.sum() + 1) / (in_matches.sum() + in_rivals.sum() + 2)
        ratios = np.log((in_matches / usual + 10) / (in_rivals / (1 - usual) + 10))
        scores[folds == fold] = (unshared @ ratios)[folds == fold]
    return np.tanh(scores / 4) * 2


def _against_runners_up(left: Indices, right: Indices, evidence: Floats) -> Floats:
    """An offer's runner-up is what its best candidate would be if it had no partner.

    So runners-up show how convincing a false match gets in these tables. The best candidates are a mixture of such
    and of true ones, which expectation maximisation takes apart.
    """
    own, other = (left, right) if len(np.unique(left)) <= len(np.unique(right)) else (right, left)
    places = ranks(own, evidence)
    best, second = np.flatnonzero(places == 0), np.flatnonzero(places == 1)
    lead = np.clip(evidence - _rival(own, evidence), 0, 6)
    their_lead = np.clip(evidence - _rival(other, evidence), -3, 4)
    standing = np.column_stack([np.clip(evidence, -12, 12), lead, their_lead, np.ones(len(own))])
    decoys = standing[second]
    decoys[:, 1] = np.clip(evidence[second] - _at_place(2, own, places, evidence)[own[second]], 0, 6)
    cases, partnered = np.vstack([standing[best], decoys]), np.zeros(own.max() + 1)
    weights = start = np.array([0.7, 0.5, 0.7, -1.5])
    for _ in range(25):
        partnered[own[best]] = chances = expit(standing[best] @ weights)
        # A best candidate that seems false counts half: it is a guess, and a runner-up is not.
        false = np.concatenate([(1 - chances) / 2, partnered[own[second]]])
        weights = _logistic(cases, np.pad(chances, (0, len(second))), false, start, np.array([20, 20, 20, 1]))
        weights[-1] += np.log((false.sum() + 1) / ((1 - chances).sum() + 1))
    return np.asarray(standing @ weights)


def _by_share_of_partners(left: Indices, right: Indices, evidence: Floats) -> Floats:
    """The more offers turn out to have a partner, the less evidence the next one needs."""
    possible, leniency = min(len(np.unique(left)), len(np.unique(right))), 0.0
    for _ in range(10):
        odds = _one_to_one(left, right, evidence + leniency)
        expected = min(expit(odds).sum(), possible)
        leniency = np.log((expected + 1) / (possible - expected + 1))
    return np.clip(odds, -14, 14)


def _one_to_one(left: Indices, right: Indices, evidence: Floats) -> Floats:
    """Each pair's log odds, given that an offer has at most one partner: belief propagation."""
    odds = np.exp(np.clip(evidence, -30, 25))
    right_is_free: Floats = np.ones(len(left))

    def free(side: Indices, claims: Floats) -> Floats:
        return 1 / np.maximum(1 + np.bincount(side, claims)[side] - claims, 1)

    for _ in range(20):
        left_is_free = free(left, odds * right_is_free)
        right_is_free = free(right, odds * left_is_free)
    return np.log(odds * left_is_free * right_is_free)


def _rival(side: Indices, evidence: Floats) -> Floats:
    """The evidence for the best other pair of the same offer."""
    places = ranks(side, evidence)
    return np.where(places == 0, *(_at_place(place, side, places, evidence)[side] for place in (1, 0)))


def _at_place(place: int, side: Indices, places: Indices, evidence: Floats) -> Floats:
    by_offer = np.full(side.max() + 1, _NO_RIVAL)
    by_offer[side[places == place]] = evidence[places == place]
    return by_offer


def _logistic(cases: Floats, true: Floats, false: Floats, start: Floats, pull: Floats | None = None) -> Floats:
    """Logistic regression that is pulled towards `start`, not towards zero, so that few cases change little."""
    pull = np.full(len(start), _TRUST_IN_CLUES) if pull is None else pull
    weights = start.copy()
    for _ in range(12):
        chances = expit(cases @ weights)
        slope = cases.T @ (true * (1 - chances) - false * chances) - pull * (weights - start)
        curvature = (cases.T * ((true + false) * chances * (1 - chances))) @ cases + np.diag(pull)
        step = np.linalg.solve(curvature, slope)
        weights += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-3:
            break
    return weights
