"""Numbers that loggers write when they have no value."""

import re

import numpy as np

from kennfeld._types import Floats

_CERTAIN = re.compile(
    r"-9{3,}(\.9+|\.25)?|9{4,}(\.9+)?|999\.9+|-?888+\.8+|-88\.8+|-3276[78]|32767|-?3276\.[78]|65535|-?214748364[78]"
)
_LIKELY = re.compile(r"-?99+(\.9+)?|-(200|1000|10000|100000)|-?8888+|-1|-273\.15|6553\.5")


def find_sentinels(values: Floats, known: tuple[float, ...] = ()) -> tuple[float, ...]:
    """The codes at either end of a column that stand apart from its other values.

    A code that is `known` from other columns needs less proof.

    >>> find_sentinels(np.r_[np.linspace(7, 1189, 50), -200]), find_sentinels(np.array([-200.0, 0, 200]))
    ((-200.0,), ())
    """
    if not len(values) or not any(map(_is_code, (np.fmin.reduce(values), np.fmax.reduce(values)))):
        return ()
    distinct = np.unique(values[np.isfinite(values)])
    found = []
    while len(distinct):
        for code, rest in ((distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])):
            if _is_code(code) and _stands_apart(code, rest, code in known):
                found.append(float(code))
                distinct = rest
                break
        else:
            break
    return tuple(found)


def _is_code(value: float) -> bool:
    return _is_certain(value) or bool(_LIKELY.fullmatch(f"{value:.7g}"))


def _is_certain(value: float) -> bool:
    return 9e29 < abs(value) < np.inf or any(_CERTAIN.fullmatch(f"{value:.{digits}g}") for digits in (7, 10))


def _stands_apart(code: float, rest: Floats, known: bool) -> bool:
    certain = known or _is_certain(code)
    rest = rest[[not (_is_certain(value) and abs(value) < 9e29) for value in rest]] if len(rest) < 4 else rest
    if not len(rest):
        return certain
    if len(rest) < 8 and not certain:  # The levels of a designed experiment lie far apart too.
        return False
    if abs(code) > 9e29:
        return bool(abs(code) > 1e6 * np.median(np.abs(rest)))
    low, high = rest[len(rest) // 50], rest[-1 - len(rest) // 50]
    gap = min(abs(code - rest[0]), abs(code - rest[-1]))
    if code == -1:
        return bool(rest[0] > 0 and gap > 3 * (high - low))
    if code < 0 and (rest[0] > 0.1 * code or (certain and gap > max(0.25 * (high - low), -0.1 * code))):
        return True
    return bool(gap > (1 if certain else 5) * (high - low) and gap > 0.3 * abs(code))
