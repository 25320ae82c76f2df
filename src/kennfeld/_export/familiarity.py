"""Familiarity as a graph. Each function mirrors its namesake in `_trust`."""

from collections.abc import Iterator

import numpy as np

from kennfeld._export.graph import Tensor, interpolate, side_by_side
from kennfeld._export.nets import Sight, stack
from kennfeld._trust.density import WHITE_REACH
from kennfeld._trust.familiarity import SECONDING, Familiarity
from kennfeld._trust.taboos import SAME, Taboos
from kennfeld._trust.views import Views


def share(familiarity: Familiarity, sight: Sight, width: int) -> Tensor:
    """`width` counts the features."""
    views = zip(_views(familiarity.views, sight, width), familiarity.usual, familiarity.unit, strict=True)
    by_view = side_by_side(*(((view.mean(0) - usual) / unit).column() for view, usual, unit in views))
    novelty = (1 - SECONDING) * by_view.max(1) + SECONDING * by_view.at_least(-1).mean(1)
    found = interpolate(novelty, familiarity.novelties, familiarity.shares)
    return _broken(familiarity.taboos, sight).choose(familiarity.shares[-1], found)


def _views(views: Views, sight: Sight, width: int) -> Iterator[Tensor]:
    """Each is [members, rows]."""
    inputs = seen = sight.inputs.take(np.arange(width)).astype(np.float64)
    if views.density.white is not None:
        seen = side_by_side(inputs, (inputs @ views.density.white).clip(-WHITE_REACH, WHITE_REACH))
    yield stack(views.density.nets, seen).take(0)("Neg")
    if views.denoisers:
        noise = stack(views.denoisers.nets, inputs)
        yield (noise * noise).sum(2)("Sqrt")
    if mixtures := views.mixtures:
        white = (inputs @ mixtures.maps).reshape(0, *mixtures.shifts.shape) - mixtures.shifts
        yield ((white * white).sum(3) + mixtures.costs).min(2)("Sqrt")("Transpose")
    if tails := views.tails:
        below = (tails.starts[0] - sight.scores) / tails.lengths[0]
        yield below.at_least((sight.scores - tails.starts[1]) / tails.lengths[1]).max(2)
    if views.loners is not None:
        yield abs(sight.scores @ views.loners).max(2)


def _broken(taboos: Taboos, sight: Sight) -> Tensor:
    points, gaps = sight.points, sight.gaps
    allowed = ~points.equals(points) & taboos.may_miss
    faults = [gaps & ~allowed, gaps.count().column() > taboos.most_gaps]
    if len(taboos.fixed):
        faults.append(abs(points.take(taboos.fixed) - taboos.values) > SAME * np.abs(taboos.values))
    if len(taboos.strangers):
        first, first_level, second, second_level = taboos.strangers.T
        faults.append(points.take(first).equals(first_level) & points.take(second).equals(second_level))
    return side_by_side(*faults).count() > 0
