"""How much each kind of net counts, judged on rows that it never saw.

`pairs` is [kinds, 2, rows, outputs] throughout: the answers of the two members that held a row out.
`worth` is how much of an independent row each row counts for, and `robust` whether wild rows may be faulty.
"""

from itertools import combinations

import numpy as np

from kennfeld._types import Floats

_LEAST_WEIGHT = 0.08
"""A kind that counts for less is not worth its time at every prediction."""
_DECISIVE = 300
"""A race on more independent rows than this has found the kinds that matter."""
_AGREEMENT = 1.8  # Standard errors. The plain weights were fitted to these very rows, and so start ahead.
_FEE = 0.004
"""The share of the squared error that one more kind must remove."""


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(-1, keepdims=True))
    return raised / raised.sum(-1, keepdims=True)


def contenders(pairs: Floats, truth: Floats, worth: float, robust: bool) -> list[int]:
    """The kinds still worth training, after a first few members. The other answers in `pairs` are NaN."""
    side, rows = np.nonzero(np.isfinite(pairs[0, :, :, 0]))
    if len(rows) < 10:
        return list(range(len(pairs)))
    answers, truth = pairs[:, side, rows].astype(float), truth[rows]
    twice = np.stack([answers, answers], axis=1)
    if truth.shape[1] > 1:
        weights = blend_classes(twice, truth)
        losses = -np.log((softmax(answers * max(weights.sum(), 0.1)) * truth).sum(-1) + 1e-6)
    else:
        # In a short race nearly any kind helps a little by chance, and single members gain more from company.
        weights = blend_numbers(twice, truth, 2, worth, robust, float(np.clip(16 / len(rows), _FEE, 0.04)))
        losses = ((answers - truth) ** 2)[..., 0]
    if worth * len(rows) > _DECISIVE:
        return np.flatnonzero(weights).tolist()
    # A kind also stays while the race is too short to tell it from the best.
    behind = losses - losses[losses.mean(1).argmin()]
    close = behind.mean(1) < 1.5 * behind.std(1) / np.sqrt(worth * len(rows))
    return np.flatnonzero((weights > 0) | close).tolist()


def blend_numbers(
    pairs: Floats, truth: Floats, members: int, worth: float, robust: bool = False, fee: float = _FEE
) -> Floats:
    """Weights that sum to 1, with the least squared error for an ensemble of `members`."""
    misses = (pairs - truth)[..., 0].astype(float)
    plain = _least_squares(misses, members, worth, fee)
    if not robust:
        return plain
    # A few wild rows must not choose the weights. Where even the three best kinds all miss by more than three
    # times the usual, a row counts by its size, not its square.
    squares = (misses**2).mean(1)
    sizes = np.sqrt(squares[squares.mean(1).argsort()[:3]].min(0))
    tempered = misses / (1 + (sizes / (3 * sizes.mean() + 1e-20)) ** 2) ** 0.25
    calm = _least_squares(tempered, members, worth, fee)
    # Unless those rows agree with each other: then they are a rare truth that some kinds have learnt.
    gains = (calm @ misses.mean(1)) ** 2 - (plain @ misses.mean(1)) ** 2
    return plain if gains.sum() > _AGREEMENT * np.linalg.norm(gains) else calm


def _least_squares(misses: Floats, members: int, worth: float, fee: float) -> Floats:
    common, apart = misses.mean(1), (misses[:, 0] - misses[:, 1]) / np.sqrt(2)
    pair = common @ common.T
    spread, axes = np.linalg.eigh(pair - 0.5 * (1 / 2 - 1 / members) * apart @ apart.T)
    errors = (axes * np.maximum(spread, 0)) @ axes.T
    # Few rows cannot tell close kinds apart.
    errors += np.diag(np.diag(pair) * (0.002 + 3 / (worth * misses.shape[2])) + 1e-20)
    best, lowest = np.zeros(len(misses)), np.inf
    for count in range(1, len(misses) + 1):
        for chosen in map(list, combinations(range(len(misses)), count)):
            solved = np.linalg.solve(errors[np.ix_(chosen, chosen)], np.ones(count))
            cost = (1 + fee * count) / solved.sum()
            if solved.min() >= _LEAST_WEIGHT * solved.sum() and cost < lowest:
                best, lowest = np.zeros(len(misses)), cost
                best[chosen] = solved / solved.sum()
    return best


def straighten(predicted: Floats, truth: Floats, worth: float) -> tuple[float, float]:
    """The offset and gain that take out a credible bias. Under skewed noise, robust nets aim short of the mean."""
    misses, noise = truth - predicted, np.empty(len(truth))
    for band in np.array_split(np.argsort(predicted), int(np.clip(len(truth) // 60, 1, 8))):
        noise[band] = np.sqrt(np.mean(misses[band] ** 2)) + 1e-12
    causes = np.column_stack([np.ones(len(truth)), predicted]) / noise[:, None]
    change = np.linalg.lstsq(causes, misses / noise, rcond=None)[0]
    change *= max(0.0, 1 - 4 / (worth * np.sum((causes @ change) ** 2) + 1e-12))
    # Without skill, held-out answers lean the wrong way, since each lacks its own row. That is no bias of the nets.
    change *= np.clip(change[1], -0.05, 1) / change[1] if change[1] else 1
    return float(change[0]), 1 + float(change[1])


def blend_classes(pairs: Floats, truth: Floats) -> Floats:
    """Weights on the logits with the least log loss. Their sum is free, which calibrates the probabilities."""
    from scipy.optimize import minimize

    logits, pull = pairs.astype(float), 1 / len(truth)

    def loss(weights: Floats) -> tuple[float, Floats]:
        chances = softmax(np.tensordot(weights, logits, 1))
        right = (chances * truth).sum(-1, keepdims=True)
        both = right.mean(0) + 1e-4  # A class that the holders never saw must not flatten all the others.
        slopes = np.tensordot(logits, right * (chances - truth) / both, 3) / (2 * len(truth))
        return -np.log(both).mean() + pull * weights @ weights, slopes + 2 * pull * weights

    def solve(allowed: Floats) -> Floats:
        bounds = [(0.01 * flag, 3.0 * flag) for flag in allowed]
        return minimize(loss, allowed / allowed.sum(), jac=True, method="L-BFGS-B", bounds=bounds).x

    weights = solve(np.ones(len(pairs)))
    return solve((weights >= _LEAST_WEIGHT * weights.sum()).astype(float))
