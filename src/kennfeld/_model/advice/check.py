"""The last word on any settings that leave this package. It reads the values shown, and none of the search's rules."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from kennfeld._expression import Expression
from kennfeld._model.advice.problem import Problem
from kennfeld._model.advice.request import Request
from kennfeld._table import Schema

DUST = 1e-12
"""The share by which binary arithmetic may miss an inequality."""
_MOST_CORNERS = 12


def breaches(problem: Problem, settings: Mapping[str, Any]) -> list[str]:
    """Everything that speaks against advising `settings`."""
    model, request = problem.model, problem.request
    found = broken_rules(model.schema, request, settings)
    point = np.array([[column.encode(settings[column.name]) for column in model.schema.inputs]])
    if not model.trust.familiarity.known(model.trust.novelty(point))[0]:
        found.append("known territory")
    chances, together = problem.chances.each(problem.view(point))
    if together < request.confidence - 1e-6:
        found += [text for text, chance in chances.items() if chance < request.confidence] or list(chances)
    return found


def broken_rules(schema: Schema, request: Request, settings: Mapping[str, Any], dust: float = DUST) -> list[str]:
    """The demands on inputs that `settings` break. An inequality may be missed by the share `dust`."""
    found, changes = [], 0
    for j, column in enumerate(schema.inputs):
        value, given = column.encode(settings[column.name]), request.point[j]
        if value == given or (np.isnan(value) and np.isnan(given) and not request.free[j]):
            continue
        changes += 1
        if not request.free[j] or not np.isfinite(value):
            found.append(f"the given {column.name}")
        if abs(value - given) > request.max_step[j] + DUST * max(abs(value), abs(given)):
            found.append(f"the largest step of {column.name}")
        if (step := request.steps.get(j)) and abs(value / step - round(value / step)) > 1e-6:
            found.append(f"the steps of {column.name}")
    if request.max_changes is not None and changes > request.max_changes:
        found.append("max_changes")
    tolerance = {column.name: amount for column, amount in zip(schema.inputs, request.tolerance, strict=True) if amount}
    values = {name: np.nan if value is None else value for name, value in settings.items()}
    return found + [rule.text for rule in request.rules if not _holds(rule, values, tolerance, dust)]


def _holds(rule: Expression, values: Mapping[str, Any], tolerance: Mapping[str, float], dust: float) -> bool:
    if rule.op in ("and", "or"):
        return (all if rule.op == "and" else any)(_holds(part, values, tolerance, dust) for part in rule.operands)
    loose = [name for name in rule.names if name in tolerance and rule.op != "=="][:_MOST_CORNERS]
    corners = np.array([[0] * len(loose), *product((-1, 1), repeat=len(loose))])
    columns = {**values, **{name: values[name] + corners[:, i] * tolerance[name] for i, name in enumerate(loose)}}
    if rule.evaluate(columns).all():
        return True
    left, right = (side.evaluate(columns) for side in rule.operands)
    if rule.op not in ("==", "<=", ">=") or left.dtype.kind != "f" or right.dtype.kind != "f":
        return False
    terms = [
        np.abs(part.evaluate(columns)).max()
        for side in rule.operands
        for part in (side, *side.operands)
        if part.op != "text"
    ]
    close = np.abs(left - right) <= (1e-9 if rule.op == "==" else dust) * max(terms)
    return bool((rule.evaluate(columns) | (close & np.isfinite(left - right))).all())
