"""Plans with knobs that take only whole numbers. Each goes to one setting as fast as it may, and stays there."""

from dataclasses import replace
from itertools import product
from math import prod

import numpy as np

from kennfeld._dynamics.outlook import Outlook
from kennfeld._dynamics.planner import Judged, Task, best_plan, judge
from kennfeld._types import Bools, Floats

_MOST_COMBINATIONS = 64


def best_whole_plan(outlook: Outlook, task: Task, future: Floats, whole: Bools) -> Judged:
    """Every combination of the `whole` knobs is tried, or if they are many, each knob in turn, twice."""
    columns, smooth = outlook.knobs[whole], replace(task, max_step=np.where(whole, 0.0, task.max_step))
    now, steps = future[0, columns], np.minimum(np.arange(1, len(future) + 1), outlook.horizon)
    reach = steps[:, None] * np.floor(task.max_step[whole])
    tried: dict[tuple[float, ...], Judged] = {}

    def rank(setting: tuple[float, ...]) -> tuple[bool, float]:
        if setting not in tried:
            points = future.copy()
            points[:, columns] = np.clip(setting, now - reach, now + reach)
            shifted = outlook.rebased(points)
            held = shifted(np.zeros(outlook.size))
            found = (judge if whole.all() else best_plan)(shifted, smooth, held)
            moves = np.diff(points[:, columns], axis=0, prepend=[now]) / outlook.scale[columns]
            tried[setting] = replace(found, cost=found.cost + task.move_price * float((moves**2).sum()))
        return tried[setting].rank

    ranges = [np.arange(low, high + 1).tolist() for low, high in zip(task.low[whole], task.high[whole], strict=True)]
    best = tuple(now.tolist())
    if prod(map(len, ranges)) <= _MOST_COMBINATIONS:
        return tried[min([best, *product(*ranges)], key=rank)]
    for k in [*range(len(ranges))] * 2:
        best = min([best, *((*best[:k], value, *best[k + 1 :]) for value in ranges[k])], key=rank)
    return tried[best]
