"""How long a series remembers its past."""

import numpy as np

from kennfeld._types import Floats


def autocorrelation(series: Floats) -> Floats:
    """The correlation of a series with itself, at lags 1, 2, ... up to a quarter of its length."""
    values = series[np.isfinite(series)].astype(float)
    lags = max(len(values) // 4, 1)
    if len(values) < 4 or np.ptp(values) == 0:
        return np.zeros(lags)
    size = 1 << (len(values) + lags).bit_length()
    products = np.fft.irfft(np.abs(np.fft.rfft(values - values.mean(), size)) ** 2)
    return products[1 : lags + 1] / products[0]


def memory_of(series: Floats) -> float:
    """How many rows tell as much as one independent row."""
    correlation = autocorrelation(series)
    return 1 + 2 * float(correlation[np.minimum.accumulate(correlation) > 0.02].sum())
