"""Picking rows where all of them would cost more than they tell."""

import numpy as np

from kennfeld._types import Ints


def evenly(count: int, most: int) -> Ints:
    """At most `most` row numbers in order, one from each equal stretch, so that no period in the rows is favoured.

    >>> evenly(3, 10)
    array([0, 1, 2])
    """
    if count <= most:
        return np.arange(count)
    edges = np.arange(most + 1) * count // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])
