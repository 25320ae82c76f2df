"""A Gaussian mixture: the view of familiarity that knows clusters and sum rules, and always falls off far away."""

from dataclasses import dataclass

import numpy as np

from kennfeld._errors import InputError
from kennfeld._trust.sampling import evenly
from kennfeld._types import Floats, Ints, Pulse

_FEWEST_ROWS = 5
"""A smaller cluster would be an outlier made familiar, and would give away a row of the history."""


@dataclass(frozen=True)
class Mixtures:
    """Several members' mixtures, laid side by side so that one product scores them all."""

    maps: Floats  # [features, members * clusters * features]: to each cluster's own white space.
    shifts: Floats  # [members, clusters, features]
    costs: Floats  # [members, clusters]: minus twice the log of each cluster's peak density.

    def __post_init__(self) -> None:
        shifts = self.shifts
        if (
            shifts.ndim != 3
            or self.maps.shape != (shifts.shape[2], shifts.size)
            or self.costs.shape != shifts.shape[:2]
        ):
            raise InputError("The clusters of the history have parts of different sizes.")

    def __call__(self, scores: Floats) -> Floats:
        """[members, rows]: a distance to the nearest cluster, allowing for its size and weight."""
        white = (scores @ self.maps).reshape(len(scores), *self.shifts.shape)
        white -= self.shifts
        squared = np.einsum("nmkd,nmkd->mkn", white, white) + self.costs[:, :, None]
        return np.sqrt(squared.min(1))


def whitener(rows: Floats, held_out: Floats, least: float = 1e-6) -> Floats:
    """The map to uncorrelated columns of variance 1.

    Directions in which `rows` never moved get the variance that fits `held_out` best: nearly none
    for a sum rule, and a good deal when there are just too few rows to span the columns.
    """
    centre = rows.mean(0)
    spread, axes = np.linalg.eigh((rows - centre).T @ (rows - centre) / len(rows))
    squares = ((held_out - centre) @ axes) ** 2
    floors = np.geomspace(least, 1, 13) * max(spread.mean(), 1e-12)
    variances = np.maximum(spread, 0) + floors[:, None]
    distances = np.sort(squares @ (1 / variances).T, axis=0)[: max(1, int(0.97 * len(squares)))]
    return axes / np.sqrt(variances[np.argmin(distances.mean(0) + np.log(variances).sum(1))])


def fit_mixtures(scores: Floats, parts: list[tuple[Ints, Ints]], seed: np.random.SeedSequence, _: Pulse) -> Mixtures:
    """One mixture for each pair of training and held-out rows, with as many clusters as the first pair rewards."""
    rng, width = np.random.default_rng(seed), scores.shape[1]
    pairs = [[scores[rows[evenly(len(rows), 3000)]].astype(float) for rows in part] for part in parts]
    whites = np.array([whitener(rows, held_out) for rows, held_out in pairs])
    samples = [rows @ white for (rows, _), white in zip(pairs, whites, strict=True)]
    check = pairs[0][1] @ whites[0]
    best, count, lowest, misses = None, 1, np.inf, 0
    for size in (1, 2, 4, 8, 16):
        if size > 1 and (size * 25 > len(samples[0]) or size * width > 320 or misses == 2):
            break
        clusters = _fit(samples[0], size, rng)
        cost = float(np.sort(_costs(check, *clusters).min(0))[: max(1, int(0.99 * len(check)))].mean())
        misses = 0 if cost < lowest - 0.1 else misses + 1
        if not misses:
            best, count, lowest = clusters, size, cost
    assert best is not None
    members = [best, *(_fit(sample, count, rng) for sample in samples[1:])]
    # A member that lost clusters repeats its others, so that all have the same shape.
    maps, shifts, costs = (
        np.stack([part[np.arange(count) % len(part)] for part in parts]) for parts in zip(*members, strict=True)
    )
    side_by_side = np.moveaxis(whites[:, None] @ maps, 2, 0).reshape(width, -1)
    return Mixtures(np.ascontiguousarray(side_by_side), shifts, costs - costs.min(1, keepdims=True))


def _costs(rows: Floats, maps: Floats, shifts: Floats, peaks: Floats) -> Floats:
    white = rows @ maps - shifts[:, None]
    return np.einsum("knd,knd->kn", white, white) + peaks[:, None]


def _fit(rows: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Expectation-maximisation, with each covariance drawn toward the pooled one so that small clusters stay sane."""
    size, width = rows.shape
    distances = [((rows - rows[rng.integers(size)]) ** 2).sum(1)]
    for _ in range(count - 1):
        gap = np.min(distances, axis=0)
        gap = np.minimum(gap, np.quantile(gap, 0.99)) + 1e-12
        distances.append(((rows - rows[rng.choice(size, p=gap / gap.sum())]) ** 2).sum(1))
    belonging = (np.argmin(distances, axis=0) == np.arange(count)[:, None]).astype(float)
    for _ in range(12 if count > 1 else 1):
        mass = belonging.sum(1)
        kept = mass >= min(_FEWEST_ROWS, mass.max())
        belonging, mass = belonging[kept], mass[kept]
        means = belonging @ rows / mass[:, None]
        offsets = (rows - means[:, None]) * np.sqrt(belonging)[:, :, None]
        scatter = offsets.transpose(0, 2, 1) @ offsets
        covariance = (scatter + width * scatter.sum(0) / size) / (mass + width)[:, None, None]
        covariance += np.diag(0.003 + np.maximum(1 - rows.var(0), 0))  # White space has variance 1, seen or not.
        root = np.linalg.cholesky(covariance)
        maps = np.linalg.inv(root).transpose(0, 2, 1)
        peaks = 2 * np.log(np.diagonal(root, axis1=1, axis2=2)).sum(1) - 2 * np.log(mass / size)
        clusters = maps, np.einsum("kd,kde->ke", means, maps), peaks
        costs = _costs(rows, *clusters)
        belonging = np.exp(np.maximum(costs.min(0) - costs, -100) / 2)
        belonging /= belonging.sum(0)
    return clusters
