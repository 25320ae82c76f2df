"""From a request to the search's terms: the space of its knobs, their dials, and where to start."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kennfeld._errors import InputError
from kennfeld._expression import Expression
from kennfeld._model.advice.request import Request
from kennfeld._model.advice.survey import Survey, as_columns
from kennfeld._search.rounding import Dials, tidy
from kennfeld._search.rules import compile_rules, margin
from kennfeld._search.space import Space
from kennfeld._types import Floats, Ints

_COARSE = 0.2
"""A step of this many standard deviations is a choice between values, and no longer a matter of rounding."""
_STARTS = 64


def embed(request: Request, settings: Floats) -> Floats:
    """Whole points from the values of the knobs."""
    points = np.tile(request.point, (len(settings), 1))
    points[:, request.free] = settings
    return points


def habits_in_play(survey: Survey, request: Request) -> list[Expression]:
    """The history's own rules that bind a knob. Those among given inputs are a matter for familiarity."""
    names = np.array([column.name for column in survey.history.schema.inputs], dtype=object)
    free, missing = set(names[request.free]), set(names[~request.free & ~np.isfinite(request.point)])
    return [habit for habit in survey.habits if free & set(habit.names) and not missing & set(habit.names)]


def dials_of(survey: Survey, request: Request) -> Dials:
    steps, firm = [], []
    for j in request.knobs:
        knob, stated = survey.knobs[j], request.steps.get(j)
        fine = 10.0 ** np.floor(np.log10(min(knob.scale, 3 * request.max_step[j] or np.inf) / 100))
        recorded = knob.recorded if stated is None else 0.0
        is_firm = recorded >= 1 or recorded >= _COARSE * knob.scale
        steps.append(stated or (recorded if is_firm else max(min(recorded, request.max_step[j]), fine)))
        firm.append(bool(stated) or is_firm)
    return Dials(np.array(steps), np.array(firm))


def space_of(
    survey: Survey, request: Request, rules: Sequence[Expression], typical: Floats, beyond: float = 0.0
) -> Space:
    """The knobs within the history's ranges, or `beyond` them by so many standard deviations."""
    inputs, dials = survey.history.schema.inputs, dials_of(survey, request)
    anchor = request.point[request.free] if request.has_current else None
    low, high, choices, doses = np.zeros(len(dials.step)), np.zeros(len(dials.step)), {}, {}
    for k, j in enumerate(request.knobs):
        knob, today = survey.knobs[j], request.point[j]
        low[k], high[k] = _range(knob.low, knob.high, beyond * knob.scale * (knob.positions is None))
        if (tolerance := request.tolerance[j]) and knob.positions is None:
            low[k], high[k] = low[k] + tolerance * (low[k] != 0), high[k] - tolerance
            if low[k] > high[k]:
                raise InputError(f"The tolerance of {inputs[j].name} is wider than its whole range in the history.")
        if anchor is not None and np.isfinite(request.max_step[j]):
            ends = today + request.max_step[j] * np.array([-1, 1])
            low[k], high[k] = np.clip([low[k], high[k]], *(tidy(ends, dials.step[k]) if ends[0] < ends[1] else ends))
        values = None if j in request.steps else knob.positions
        if values is None and dials.firm[k] and dials.step[k] >= _COARSE * knob.scale:
            multiples = np.arange(np.floor(low[k] / dials.step[k]), np.ceil(high[k] / dials.step[k]) + 1)
            values = tidy(multiples * dials.step[k], dials.step[k])
        if values is not None:
            values = np.union1d(values, [today]) if anchor is not None else values
            inside = values[(values >= low[k]) & (values <= high[k])]
            choices[k] = inside if len(inside) else values[[np.abs(values - low[k]).argmin()]]
            low[k], high[k] = choices[k][0], choices[k][-1]
        elif knob.dose and high[k] >= knob.dose:
            doses[k] = knob.dose
        elif knob.dose and low[k] == 0:
            high[k] = 0.0

    def columns(settings: Floats) -> dict[str, Any]:
        return as_columns(inputs, embed(request, settings))

    names, scale = [inputs[j].name for j in request.knobs], survey.scale[request.free]
    given = as_columns(inputs, request.point[None])
    constants = {c.name: given[c.name][0] for c in inputs if c.name not in names and not c.levels}
    typical = np.clip(typical[:16], low, high)
    for k, values in choices.items():
        typical[:, k] = values[np.searchsorted(values, typical[:, k])]
    compiled = compile_rules(rules, names, constants, columns, typical, scale, request.tolerance[request.free])
    limit = request.max_changes if request.max_changes is not None and request.max_changes < len(names) else None
    return Space(low, high, scale, compiled, choices, doses, anchor, limit)


def _range(low: float, high: float, more: float) -> tuple[float, float]:
    """A wider range, but not past zero or a whole, where physics is likely to stop it."""
    wall = next((whole for whole in (0.0, 1.0, 100.0) if high <= whole), np.inf)
    return max(low - more, 0.0 if low >= 0 else -np.inf), min(high + more, wall)


def situation_distances(survey: Survey, request: Request) -> Floats:
    """How far each row's given inputs are from today's, in standard deviations. Another level counts as 2."""
    given = ~request.free & np.isfinite(request.point)
    gaps = (survey.history.points[:, given] - request.point[given]) / survey.scale[given]
    gaps = np.where(survey.numeric[given], np.clip(gaps, -1e6, 1e6), 2.0 * (gaps != 0))
    return np.sqrt((np.nan_to_num(gaps, nan=1.0) ** 2).sum(1))


def starts_from_history(
    survey: Survey, request: Request, costs: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Settings of real rows, adjusted to today's situation: the usual ones, and those with the best and others.

    `costs` are the rows' measured costs.
    """
    distances = situation_distances(survey, request)
    order = np.lexsort((rng.random(len(distances)), distances))
    pool = order[: max(len(order) // 3, 3 * _STARTS, int((distances <= distances[order[0]]).sum()))]
    failed = sum((~(margin(each, survey.measured) >= 0)[pool] for each in request.rules + request.limits), 0 * pool)
    best = pool[np.lexsort((np.nan_to_num(costs[pool], nan=np.inf), failed))[:_STARTS]]
    rows = np.concatenate([order[:_STARTS], best, rng.choice(pool, _STARTS)])
    settings = _adjusted(survey, request, rows, pool[:2000])
    usual = settings[: min(_STARTS, max(8, len(order) // 8), len(order))]
    if request.has_current:
        today = request.point[request.free]
        towards = today + rng.random((_STARTS, 1)) * (rng.choice(settings, _STARTS) - today)
        settings = np.vstack([today, settings, np.where(survey.numeric[request.free], towards, today)])
    return usual, settings


def _adjusted(survey: Survey, request: Request, rows: Ints, pool: Ints) -> Floats:
    """Move each row's knobs as the operators would have, had its given inputs been today's."""
    points, scale = survey.history.points, survey.scale
    fallback = np.array([knob.low for knob in survey.knobs])
    seen = np.maximum(np.isfinite(points[pool]).sum(0), 1)
    centre = fallback + survey.numeric * np.nansum(points[pool] - fallback, axis=0) / seen
    scores = np.nan_to_num((points[pool] - centre) / scale)
    settings = np.where(np.isfinite(points[rows]), points[rows], centre)
    given = ~request.free & survey.numeric & np.isfinite(request.point)
    leads = scores[:, given]
    response = np.linalg.solve(leads.T @ leads + np.eye(given.sum()), leads.T @ scores)
    movable = np.array([knob.positions is None for knob in survey.knobs]) & (settings != 0)
    gaps = np.clip((request.point[given] - settings[:, given]) / scale[given], -10, 10)
    return (settings + movable * (gaps @ response) * scale)[:, request.free]
