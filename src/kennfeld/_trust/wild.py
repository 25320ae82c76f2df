"""Wild misses: faulty rows that a robust net should ignore, or a rare truth that it must not."""

from typing import Literal

import numpy as np

from kennfeld._types import Floats

Wildness = Literal["rare", "unclear", "real"]
_WILD = 6.5  # Mean misses. For normal noise that is five standard deviations.
_SOME, _MUCH, _NEARLY_ALL = 0.15, 0.3, 0.9  # Shares of the squared error.


def judge_wildness(misses: Floats, held_out: Floats) -> Wildness:
    """From a robust net's misses on all rows, and the part of them that it never saw.

    Many wild misses to one side are a cliff, a peak or a long tail, and in each case belong in the mean.

    >>> calm = np.tile([-1.0, 1.0], 200)
    >>> [judge_wildness(np.append(calm, wild), calm) for wild in ([7], [20, -20] * 4, [20] * 8)]
    ['rare', 'unclear', 'real']
    """
    usual = np.abs(held_out).mean()
    wild = misses[np.abs(misses) > _WILD * usual]
    tame = np.minimum(held_out**2, (_WILD * usual) ** 2).mean() * len(misses)
    share = wild @ wild / (wild @ wild + tame + 1e-30)
    one_sided = np.sign(wild).sum() ** 2 > 4 * len(wild)
    if share > _NEARLY_ALL and abs(np.sign(wild).sum()) == len(wild) >= 3:  # Else a lone cliff stays unlearnt.
        return "real"
    if share > _MUCH:
        return "real" if one_sided else "unclear"
    return "unclear" if one_sided and share > _SOME else "rare"
