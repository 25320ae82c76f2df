"""A request as a problem for the solver: what a setting costs, and what it must stay within."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from kennfeld._expression import Expression
from kennfeld._model.advice.chances import Chances
from kennfeld._model.advice.domain import (
    dials_of,
    embed,
    habits_in_play,
    situation_distances,
    space_of,
    starts_from_history,
)
from kennfeld._model.advice.outlook import Estimate, Outlook, Viewpoint
from kennfeld._model.advice.request import Goal, Request
from kennfeld._model.advice.survey import Survey, survey_of
from kennfeld._model.advice.territory import Territory
from kennfeld._search.objective import root_squared_miss, worst_within
from kennfeld._search.rules import margin
from kennfeld._search.scored import Scored
from kennfeld._search.solver import minimise
from kennfeld._search.space import Space
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.model import Model

CAUTION = 0.3
"""What a goal pays for each unit of the model's own doubt, beyond the correction for luck."""
RISK = 0.2
"""What a goal pays for each unit of expected error."""
TERRITORY = slice(1, 3)
"""The columns of the scores that keep a point familiar, and near a real row."""


@dataclass(frozen=True)
class Pledge:
    """A goal that is held to a cost already reached, while another is pursued."""

    goal: Goal
    cost: float
    miss: float | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    model: "Model"
    survey: Survey
    request: Request
    view: Viewpoint
    usual: Floats
    starts: Floats
    space: Space
    territory: Territory
    chances: Chances
    goals: tuple[Goal, ...]
    yardsticks: dict[Expression, tuple[float, float]]
    """Each goal's centre and spread in the history."""
    knows_current: bool
    pledges: tuple[Pledge, ...] = ()

    @classmethod
    def of(cls, model: "Model", request: Request) -> "Problem":
        survey, trust = survey_of(model), model.trust
        measured = {
            goal: goal.expression.evaluate(survey.measured).astype(float) for goal in request.goals + request.tie_breaks
        }
        yardsticks = {goal.expression: _yardstick(values) for goal, values in measured.items()}
        costs = measured_costs(survey, request.goals, yardsticks)
        usual, starts = starts_from_history(survey, request, costs, np.random.default_rng(request.seed))
        today = trust.features.look(request.point[None])
        knows_current = request.has_current and bool(trust.familiarity.known(trust.familiarity(today))[0])
        reference = today.points if knows_current else embed(request, usual[:16])
        moving = min(len(request.knobs), request.max_changes or len(request.knobs))
        view = Viewpoint(model, survey, _leanings(survey, request), moving, reference, today if knows_current else None)
        space = space_of(survey, request, [*habits_in_play(survey, request), *request.rules], usual)
        ordinary = view(embed(request, usual))
        territory = Territory.around(trust.familiarity, survey, ordinary.sight, situation_distances(survey, request))
        chances = Chances.of(request.limits, request.confidence, ordinary)
        return cls(
            model,
            survey,
            request,
            view,
            usual,
            starts,
            space,
            territory,
            chances,
            request.goals,
            yardsticks,
            knows_current,
        )

    def widened(self) -> "Problem":
        """The same with all known territory open, for a request that cannot be met in comfort."""
        return replace(self, territory=self.territory.widened(self.survey))

    @cached_property
    def sureness(self) -> float:
        """How many doubts a gain must exceed to hold with the confidence asked for."""
        return max(NormalDist().inv_cdf(self.request.confidence), 0.0)

    def look(self, settings: Floats) -> Outlook:
        return self.view(embed(self.request, settings))

    def assess(self, settings: Floats) -> Floats:
        """The cost, the two slacks of territory, then those of the limits and the pledges."""
        outlook = self.look(settings)
        promises = self.promises(settings) if self.request.tolerance.any() else self._promises(outlook)
        return np.column_stack([promises[:, 0], self.territory.slacks(outlook.sight), promises[:, 1:]])

    def promises(self, settings: Floats) -> Floats:
        """The cost and the slacks that depend on outcomes, at their worst within the dosing tolerance."""
        count = self.chances.count + sum(1 + 2 * (pledge.miss is not None) for pledge in self.pledges)
        tolerance, worse = self.request.tolerance[self.request.free], np.r_[1, -np.ones(count)]
        return worst_within(lambda tried: self._promises(self.look(tried)), tolerance, worse)(settings)

    def worst_cost(self, goal: Goal, settings: Floats) -> Floats:
        """One goal's cost within the dosing tolerance, as a pledge measures it."""
        return -replace(self, pledges=(Pledge(goal, 0.0),)).promises(settings)[:, -1]

    def _promises(self, outlook: Outlook) -> Floats:
        slacks = self.chances.slacks(outlook)
        if self.goals:
            cost = self.cost(outlook, self.goals) + self._straying(outlook)
        else:  # Requirements alone: meet them with room to spare.
            cost = -np.tanh(np.min(slacks, axis=0) / 3) if slacks else np.zeros(len(outlook.points))
        for pledge in self.pledges:
            slacks.append(pledge.cost - self.cost(outlook, (pledge.goal,)))
            if pledge.miss is not None:
                miss = outlook.estimate(pledge.goal.expression).value - pledge.goal.wanted
                slacks += [(pledge.miss + side * miss) / self.unit(pledge.goal) for side in (1, -1)]
        return np.column_stack([cost, *slacks])

    def _straying(self, outlook: Outlook) -> Floats:
        """A toll on leaving the usual settings, as steep as a slope that noise alone would show."""
        numbers = self.request.free & self.survey.numeric
        moves = (outlook.points - self.view.reference.mean(0))[:, numbers] / self.survey.scale[numbers]
        return self._toll * np.hypot(moves, 0.3).sum(1)

    @cached_property
    def _toll(self) -> float:
        if self.knows_current:  # Today's idle knobs are spared after the search.
            return 0.0
        usual = self.view(self.view.reference)
        slopes = [
            g.weight * self.least_doubt(g, float(usual.estimate(g.expression).error.mean())) / self.unit(g)
            for g in self.goals
            if g.sense
        ]
        return float(np.nansum(slopes)) / sum(goal.weight for goal in self.goals)

    def least_doubt(self, goal: Goal, error: float) -> float:
        """The standard error of a straight line's slope, per standard deviation. No net can know a slope better."""
        pairs = zip(self.model.schema.targets, self.model.trust.predictors, strict=True)
        return error / np.sqrt(
            min((p.effective for column, p in pairs if column.name in goal.expression.names), default=1)
        )

    def cost(self, outlook: Outlook, goals: tuple[Goal, ...]) -> Floats:
        """The goals' weighted costs, each in units of its spread in the history. Misses add up as squares."""
        straight, squares = np.zeros((2, len(outlook.points)))
        total = sum(goal.weight for goal in goals)
        for goal in goals:
            cost = self._cost(goal, outlook.estimate(goal.expression, goal.sense))
            if goal.sense:
                straight += goal.weight / total * cost
            else:
                squares += goal.weight / total * cost**2
        return straight + np.sqrt(squares * sum(goal.weight for goal in goals if not goal.sense) / total)

    def _cost(self, goal: Goal, estimate: Estimate) -> Floats:
        centre, unit = self.yardsticks[goal.expression]
        if not goal.sense:
            return (
                root_squared_miss(
                    estimate.value, estimate.error, np.clip(goal.wanted, centre - 1e3 * unit, centre + 1e3 * unit)
                )
                / unit
            )
        return (goal.sense * (centre - estimate.value) + CAUTION * estimate.doubt + RISK * estimate.error) / unit

    def unit(self, goal: Goal) -> float:
        return self.yardsticks[goal.expression][1]

    def scored(self, settings: Floats) -> Scored:
        return Scored.of(settings, self.assess, self.space)

    def search(self, hints: Floats | None = None) -> Scored:
        """Everything tried, the best first."""
        starts = self.starts if hints is None else np.vstack([hints, self.starts])
        return minimise(self.assess, self.space, starts, np.random.default_rng(self.request.seed))

    def dialled(self, found: Scored) -> Scored:
        """The allowed roundings of the best that was found, the best first. There may be none."""
        dials, rng = dials_of(self.survey, self.request), np.random.default_rng(self.request.seed)
        allowed = found.points[found.allowed]
        for point in [allowed[rank] for rank in (0, 3, 10, 30, 100, 300) if rank < len(allowed)]:
            roundings = dials.roundings(point, self.space, rng)
            if len(roundings) and (scored := self.scored(roundings).ranked()).allowed[0]:
                return scored[scored.allowed]
        return found[:0]


def measured_costs(
    survey: Survey, goals: tuple[Goal, ...], yardsticks: dict[Expression, tuple[float, float]]
) -> Floats:
    """What each row of the history cost, by what was measured."""
    costs = np.zeros(len(survey.history.points))
    for goal in goals:
        values = goal.expression.evaluate(survey.measured).astype(float)
        cost = -goal.sense * values if goal.sense else np.abs(values - goal.wanted)
        costs += goal.weight * cost / yardsticks[goal.expression][1]
    return costs


def _yardstick(values: Floats) -> tuple[float, float]:
    values = values[np.isfinite(values)]
    if not len(values):
        return 0.0, 1.0
    low, centre, high = np.quantile(values, [0.16, 0.5, 0.84])
    return float(centre), float((high - low) / 2 or values.std() or abs(centre) or 1.0)


def _leanings(survey: Survey, request: Request) -> Floats:
    """Which way the request pushes each target, found by nudging it in the history's rows."""
    rows = {name: values[:: len(values) // 200 + 1] for name, values in survey.measured.items()}
    leanings = []
    for column in survey.history.schema.targets:
        pushes = set()
        if not column.levels:
            nudged = rows | {column.name: rows[column.name] + 1e-3 * np.nanstd(survey.measured[column.name])}
            with np.errstate(invalid="ignore"):
                changes = [
                    margin(limit, nudged) - margin(limit, rows)
                    for limit in request.limits
                    if column.name in limit.names
                ]
                for goal in request.goals + request.tie_breaks:
                    if column.name in goal.expression.names:
                        before, after = (goal.expression.evaluate(each).astype(float) for each in (rows, nudged))
                        changes.append(goal.sense * (after - before) if goal.sense else np.array([-1.0, 1.0]))
            pushes = {sign for change in changes for sign in (-1, 1) if (sign * change > 0).any()}
        leanings.append(sum(pushes))
    return np.array(leanings, float)
