"""Requirements on targets, which hold only with some chance and must hold together."""

from dataclasses import dataclass
from functools import lru_cache, reduce
from statistics import NormalDist

import numpy as np

from kennfeld._expression import Expression
from kennfeld._model.advice.outlook import Outlook
from kennfeld._search.objective import row_quantile
from kennfeld._search.rules import margin
from kennfeld._types import Floats


@dataclass(frozen=True, eq=False)
class Chances:
    """Limits on numbers are tried on a fixed set of possible errors, so any formula of any targets will do.

    The chances of missing a limit on a class are added to theirs, which is safe however the two are related.
    """

    numeric: tuple[Expression, ...]
    classes: tuple[Expression, ...]
    units: Floats
    errors: dict[int, Floats]
    """For each number target: the possible misses, in units of its expected error."""
    confidence: float

    @classmethod
    def of(cls, limits: tuple[Expression, ...], confidence: float, usual: Outlook) -> "Chances":
        classes = tuple(limit for limit in limits if usual.targets_of(limit)[1] is not None)
        numeric = tuple(limit for limit in limits if limit not in classes)
        targets = sorted({t for limit in numeric for t in usual.targets_of(limit)[0]})
        count = int(np.clip(10 / (1 - confidence), 500 if len(targets) > 1 else 100, 5000))
        levels = _levels(count, usual.view.survey.correlation[np.ix_(targets, targets)])
        errors = {t: usual.forecast(t).shape(levels[:, i], earned=False) for i, t in enumerate(targets)}
        margins = cls(numeric, classes, np.ones(len(numeric)), errors, confidence).margins(usual)
        units = [np.subtract(*np.quantile(each, [0.84, 0.16])) / 2 for each in margins]
        return cls(numeric, classes, np.array([unit if unit > 0 else 1.0 for unit in units]), errors, confidence)

    @property
    def count(self) -> int:
        """How many slacks there are."""
        return bool(self.classes) + bool(self.numeric)

    def margins(self, outlook: Outlook) -> list[Floats]:
        """For each limit on numbers: [points, possible errors]."""
        columns = {name: values[:, None] for name, values in outlook.columns.items()}
        for t, errors in self.errors.items():
            estimate = outlook.number(t)
            draws = estimate.value[:, None] + estimate.error[:, None] * errors
            columns[outlook.schema.targets[t].name] = np.clip(draws, *outlook.forecast(t).bounds)
        return [margin(limit, columns) / unit for limit, unit in zip(self.numeric, self.units, strict=True)]

    def slacks(self, outlook: Outlook) -> list[Floats]:
        """All are zero or more where the limits hold together with the confidence asked for."""
        risk = 1 - self.confidence
        slacks: list[Floats] = []
        lost = sum(self._class_misses(outlook), np.zeros(len(outlook.points)))
        if self.classes:
            slacks.append(
                0.3
                * (
                    _log_odds(np.array(risk * (0.95 if self.numeric else 1)))
                    - _log_odds(lost / np.maximum(1, 1e-3 + lost))
                )
            )
        if self.numeric:
            slacks.append(row_quantile(reduce(np.minimum, self.margins(outlook)), risk - lost))
        return slacks

    def each(self, outlook: Outlook) -> tuple[dict[str, float], float]:
        """At the first point: the chance of each limit, and of all together."""
        margins, misses = self.margins(outlook), [float(miss[0]) for miss in self._class_misses(outlook)]
        chances = {limit.text: _share_above_zero(each[0]) for limit, each in zip(self.numeric, margins, strict=True)}
        chances |= {limit.text: 1 - miss for limit, miss in zip(self.classes, misses, strict=True)}
        together = _share_above_zero(reduce(np.minimum, margins)[0]) if margins else 1.0
        return chances, max(together - sum(misses), 0.0)

    def _class_misses(self, outlook: Outlook) -> list[Floats]:
        return [1 - outlook.estimate(limit, lean=1).value for limit in self.classes]


def _log_odds(chance: Floats) -> Floats:
    return np.log((chance + 1e-9) / (1 - chance + 1e-9))


def _share_above_zero(draws: Floats) -> float:
    """The inverse of `row_quantile`."""
    return 1 - float(
        np.interp(-1e-12, np.sort(draws), (np.arange(len(draws)) + 0.5) / len(draws), left=0.5 / len(draws), right=1.0)
    )


def _levels(count: int, correlation: Floats) -> Floats:
    """[count, targets]: evenly spread levels for each target, paired as correlated normal errors would be."""
    if len(correlation) < 2:
        return (np.arange(count)[:, None] + 0.5) / count
    normal = _even_normals(count, len(correlation)) @ np.linalg.cholesky(correlation).T
    return (np.argsort(np.argsort(normal, axis=0), axis=0) + 0.5) / count


@lru_cache(maxsize=8)
def _even_normals(count: int, size: int) -> Floats:
    """Normal points from an additive sequence, which covers the space far more evenly than random ones."""
    root = 2.0
    for _ in range(40):
        root = (1 + root) ** (1 / (size + 1))
    uniform = (0.5 + np.arange(1, count + 1)[:, None] * root ** -np.arange(1.0, size + 1)) % 1
    return np.vectorize(NormalDist().inv_cdf)(uniform)
