"""What is promised for a setting: its outcomes, and its gain over the reference."""

import numpy as np

from kennfeld._model.advice.problem import Problem
from kennfeld._model.advice.request import Goal
from kennfeld._model.advice.result import ClassOutcome, Gain, Outcome
from kennfeld._search.objective import root_squared_miss, worst_within
from kennfeld._trust.sampling import evenly
from kennfeld._types import Floats

_NOISE_DOUBT = 0.1
"""The share by which the error net may misjudge the difference between two settings."""
_BEYOND_CHANCE = 2.0
_PLAIN = 3.0
"""A gain of this many typical errors is more than nets make up from noise."""
_WORTHWHILE = 0.02
"""A smaller gain, in standard deviations of the goal, is not worth touching a knob for."""


def outcomes_at(problem: Problem, settings: Floats) -> dict[str, Outcome | ClassOutcome]:
    outlook, request = problem.look(settings[None]), problem.request
    outcomes: dict[str, Outcome | ClassOutcome] = {}
    for t, column in enumerate(problem.model.schema.targets):
        if column.levels:
            chances = outlook.forecast(t).probabilities[0]
            likeliest = column.decode(float(chances.argmax()))
            outcomes[column.name] = ClassOutcome(likeliest, dict(zip(column.levels, chances.tolist(), strict=True)))
            continue
        tails = outlook.forecast(t).shape(0.5 + np.array([-0.5, 0.5]) * request.confidence)

        def interval(settings: Floats, t: int = t, tails: Floats = tails) -> Floats:
            estimate = problem.look(settings).number(t)
            return estimate.value[:, None] + estimate.error[:, None] * tails

        worst = worst_within(interval, request.tolerance[request.free], np.array([-1, 1]))
        low, high = worst(settings[None])[0] if np.isfinite(tails).all() else (-np.inf, np.inf)
        low, high = np.clip([low, high], *outlook.forecast(t).bounds)
        estimate = outlook.number(t)
        outcomes[column.name] = Outcome(float(estimate.value[0]), float(estimate.error[0]), float(low), float(high))
    return outcomes


def goal_values(problem: Problem, settings: Floats) -> dict[str, float]:
    outlook, request = problem.look(settings[None]), problem.request
    return {str(g): float(outlook.estimate(g.expression, g.sense).value[0]) for g in request.goals + request.tie_breaks}


def gain_of(problem: Problem, goal: Goal, settings: Floats) -> Gain:
    """The improvement on the reference: today's settings if they are known, and otherwise the usual ones."""
    new = problem.look(settings[None]).estimate(goal.expression, goal.sense)
    old = problem.view(problem.view.reference).estimate(goal.expression, goal.sense)
    value, doubt = goal.sense * (new.value[0] - old.value.mean()), new.doubt[0]
    moves = (settings - problem.view.reference[:, problem.request.free].mean(0)) / problem.space.scale
    moves = np.where(problem.survey.numeric[problem.request.free], moves, moves != 0)
    # Each knob that was searched is another chance of a spurious slope.
    doubt = max(
        doubt,
        problem.least_doubt(goal, new.error[0]) * np.linalg.norm(moves) * np.sqrt(problem.view.moving),
    )
    if not goal.sense:
        before, after = (root_squared_miss(each.value, each.error, goal.wanted).mean() for each in (old, new))
        value = before - after
        doubt = np.hypot(
            doubt * np.abs(old.value - goal.wanted).mean() / max(before, 1e-300), _NOISE_DOUBT * new.error[0]
        )
        doubt *= value != 0
    return Gain(float(value), float(value - problem.sureness * doubt), float(value + problem.sureness * doubt))


def is_credible(problem: Problem, goals: tuple[Goal, ...], settings: Floats) -> bool:
    """Whether the goals together gain something worth having, with the confidence asked for."""
    gains = [(goal.weight / problem.unit(goal), gain_of(problem, goal, settings)) for goal in goals]
    value = sum(weight * gain.value for weight, gain in gains)
    doubt = np.linalg.norm([weight * (gain.value - gain.low) for weight, gain in gains])
    if not any(_rests_on_evidence(problem, goal, gain) for goal, (_, gain) in zip(goals, gains, strict=True)):
        return False
    precise = all(gain.value > 20 * (gain.value - gain.low) for _, gain in gains)
    return bool(value > doubt and (precise or value > _WORTHWHILE * sum(goal.weight for goal in goals)))


def _rests_on_evidence(problem: Problem, goal: Goal, gain: Gain) -> bool:
    """For a small gain in a target: does what the nets credit to the knobs show in rows that they never saw?"""
    model, free = problem.model, problem.request.free
    names = [None if column.levels else column.name for column in model.schema.targets]
    if not goal.sense or goal.expression.op != "name" or goal.expression.value not in names:
        return True
    predictor = model.trust.predictors[target := names.index(goal.expression.value)]
    scored = predictor.scored
    if gain.value > _PLAIN * np.median(predictor.held_out_error[scored]):
        return True
    worth, scored = predictor.effective / len(scored), scored[evenly(len(scored), 5000)]
    unmoved = model.trust.forecast(
        np.where(free, problem.view.reference[0], model.history.points[scored]), target
    ).value
    credited, seen = predictor.held_out[scored] - unmoved, model.history.outcomes[scored, target] - unmoved
    credited -= credited.mean()
    scatter = np.linalg.norm(credited * predictor.held_out_error[scored]) / np.sqrt(min(worth, 1))
    return bool(credited @ seen > _BEYOND_CHANCE * scatter)
