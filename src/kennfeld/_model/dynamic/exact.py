"""Moves without the solver's dust, which keep their step limits and rules to the last bit."""

from dataclasses import replace

import numpy as np

from kennfeld._dynamics.planner import ROOM, Task
from kennfeld._model.dynamic.wish import Wish
from kennfeld._search.rules import Rules, margin
from kennfeld._search.space import Space
from kennfeld._types import Bools, Floats


def exact_moves(wish: Wish, task: Task, values: Floats, scale: Floats) -> Floats:
    """From rows of inputs and targets to rows of inputs. A row that cannot be mended is left broken."""
    width, knobs = wish.future.shape[1], wish.knobs
    grain = 10.0 ** np.ceil(np.log10(10 * ROOM * scale[knobs]))
    rounded, former = np.round(values[:, knobs] / grain) * grain, wish.future[0, knobs]
    tidy = values.copy()
    tidy[:, knobs] = [[float(f"{value:.15g}") for value in row] for row in rounded.tolist()]
    for row, spoilt in zip(tidy, broken_rules(wish, tidy[:, :width]).T, strict=True):
        low, high = former - task.max_step, former + task.max_step
        low = np.where(former - low > task.max_step, np.nextafter(low, np.inf), low)
        high = np.where(high - former > task.max_step, np.nextafter(high, -np.inf), high)
        wanted = row[knobs]
        row[knobs] = np.where(np.abs(wanted - former) < grain, former, wanted).clip(low, high)
        if (spoilt.any() or (row[knobs] != wanted).any()) and broken_rules(wish, row[None, :width]).any():
            bottom, top = row.copy(), row.copy()
            bottom[knobs], top[knobs] = np.where(wish.whole, wanted, low), np.where(wish.whole, wanted, high)
            row[:] = Space(bottom, top, scale, _tightened(task.rules)).repair(row[None])[0]
        row[knobs[wish.whole]] = wanted[wish.whole]
        former = row[knobs]
    return tidy[:, :width] + 0.0  # No negative zero.


def broken_rules(wish: Wish, moves: Floats) -> Bools:
    """[rules, steps]. Only an equality may be off, by rounding."""
    columns, broken = wish.named(moves), np.zeros((len(wish.request.rules), len(moves)), bool)
    for index, rule in enumerate(wish.request.rules):
        broken[index] = ~rule.evaluate(columns)
        if rule.op == "==":
            broken[index] &= margin(rule, columns) < -1e-11 * np.abs(moves).max()
    return broken


def _tightened(rules: Rules) -> Rules:
    linear, curved = np.split(ROOM * ~rules.equal, [len(rules.offset)])
    bent = rules.curved
    return replace(rules, offset=rules.offset - linear, curved=bent and (lambda points: bent(points) - curved))
