"""Conditions as margins: numbers that are negative by as much as the condition is broken."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from kennfeld._expression import Expression
from kennfeld._search.objective import worst_within
from kennfeld._types import Bools, Floats

SLACK = 1e-10
"""A margin this far below zero is rounding error."""
_STRICT = 1e-6
_PROBE = 1e-6


@dataclass(frozen=True)
class Rules:
    """Limits that are cheap to test and must hold exactly. The linear ones come first."""

    matrix: Floats
    offset: Floats
    equal: Bools
    """Whether each margin must be zero, and not just at least zero."""
    curved: Callable[[Floats], Floats] | None = None

    @classmethod
    def none(cls, size: int) -> "Rules":
        return cls(np.zeros((0, size)), np.zeros(0), np.zeros(0, bool))

    def margins(self, points: Floats) -> Floats:
        linear = points @ self.matrix.T + self.offset
        return linear if self.curved is None else np.hstack([linear, self.curved(points)])

    def slopes(self, points: Floats, scale: Floats) -> Floats:
        """[points, rules, variables]: the change of each margin for a step of one `scale`."""
        linear = np.broadcast_to(self.matrix * scale, (len(points), *self.matrix.shape))
        return linear if self.curved is None else np.hstack([linear, _slopes(self.curved, points, scale)])

    def violation(self, points: Floats) -> Floats:
        margins = self.margins(points)
        broken = np.where(self.equal, np.abs(margins), -margins)
        return np.where(broken > SLACK, broken, 0.0).sum(1)


def margin(condition: Expression, columns: Mapping[str, Any]) -> Floats:
    """By how much `condition` holds. Where there is no measure for that, as between levels, it is 1 or -1.

    >>> from kennfeld._expression import parse
    >>> margin(parse("1 <= x <= 4", ["x"]), {"x": np.array([0.0, 3.0])})
    array([-1.,  1.])
    """
    if condition.op in ("and", "or"):
        parts = (margin(operand, columns) for operand in condition.operands)
        return reduce(np.fmin if condition.op == "and" else np.fmax, parts)
    left, right = (operand.evaluate(columns) for operand in condition.operands)
    if condition.op == "!=" or not _are_numbers(left, right):
        return np.where(condition.evaluate(columns), 1.0, -1.0)
    gap = _difference(left, right)
    signed = -np.abs(gap) if condition.op == "==" else gap if condition.op[0] == ">" else -gap
    signed = np.where(np.isnan(signed), -1e30, signed)
    return signed if "=" in condition.op else np.where(signed == 0, -_STRICT, signed)


def compile_rules(
    conditions: Sequence[Expression],
    names: Sequence[str],
    constants: Mapping[str, float],
    columns: Callable[[Floats], Mapping[str, Any]],
    typical: Floats,
    scale: Floats,
    tolerance: Floats,
) -> Rules:
    """Rules on the variables `names`, each scaled so that its margin is about a distance in units of `scale`.

    `columns` turns points into what the conditions read, `constants` are the numbers among the rest, and
    `typical` are a few ordinary points. Inequalities hold wherever within `tolerance` a variable lands.
    """
    sample, index = columns(typical), {name: j for j, name in enumerate(names)}
    rows, offsets, equal, others = [], [], [], []
    for condition in (part for whole in conditions for part in unfolded(whole)):
        sides = [side.evaluate(sample) for side in condition.operands]
        measurable = condition.op not in ("or", "!=") and _are_numbers(*sides)
        form = _gap(condition).linear(constants) if measurable else None
        plain = form and all(
            name in index and np.array_equal(sample[name], typical[:, index[name]]) for name in form[0]
        )
        if form is None or not plain or not np.isfinite([*form[0].values(), form[1]]).all():
            others.append((condition, measurable and condition.op == "=="))
            continue
        row = np.array([form[0].get(name, 0.0) for name in names])
        unit = max(float(np.linalg.norm(row * scale)), 1e-4 * abs(form[1]), 1e-300)
        room = 0.0 if condition.op == "==" else np.abs(row) @ tolerance / unit + _STRICT * ("=" not in condition.op)
        rows.append(row / unit)
        offsets.append(form[1] / unit - room)
        equal.append(condition.op == "==")
    matrix = np.reshape(rows, (len(rows), len(names)))
    if not others:
        return Rules(matrix, np.array(offsets), np.array(equal, bool))
    exact = np.array([is_equality for _, is_equality in others])
    strict = _STRICT * np.array([condition.op in "<>" for condition, _ in others])

    def raw(points: Floats) -> Floats:
        values, result = columns(points), np.empty((len(points), len(others)))
        for k, (condition, is_equality) in enumerate(others):
            result[:, k] = _gap(condition).evaluate(values) if is_equality else margin(condition, values)
        return np.clip(np.where(np.isnan(result), -1e30, result), -1e30, 1e30)

    units = np.median(np.linalg.norm(_slopes(raw, typical, scale), axis=2), axis=0)
    units = np.where(units > 0, units, 1.0)
    robust = worst_within(raw, tolerance, np.where(exact, 0, -1))
    return Rules(matrix, np.array(offsets), np.r_[equal, exact].astype(bool), lambda x: robust(x) / units - strict)


def unfolded(condition: Expression) -> list[Expression]:
    """The same condition as several smooth ones, where `abs`, `min` or `max` stands for an "and"."""
    if condition.op == "and":
        return [part for operand in condition.operands for part in unfolded(operand)]
    if condition.op[0] not in "<>":
        return [condition]
    small, large = condition.operands if condition.op[0] == "<" else condition.operands[::-1]
    if small.op == "abs":
        pairs = [(small.operands[0], large), (Expression("negative", small.operands), large)]
    elif small.op == "max":
        pairs = [(operand, large) for operand in small.operands]
    elif large.op == "min":
        pairs = [(small, operand) for operand in large.operands]
    else:
        return [condition]
    return [Expression(condition.op.replace(">", "<"), pair, text=condition.text) for pair in pairs]


def _gap(comparison: Expression) -> Expression:
    small, large = comparison.operands if comparison.op[0] == "<" else comparison.operands[::-1]
    return Expression("+", (large, Expression("negative", (small,))), text=comparison.text)


def _are_numbers(*values: np.ndarray) -> bool:
    return all(value.dtype.kind in "fiub" for value in values)


def _difference(left: np.ndarray, right: np.ndarray) -> Floats:
    with np.errstate(all="ignore"):
        return np.subtract(left, right, dtype=float)


def _slopes(function: Callable[[Floats], Floats], points: Floats, scale: Floats) -> Floats:
    count, size = points.shape
    probes = points[:, None] + _PROBE * np.vstack([np.zeros(size), np.diag(scale)])
    values = function(probes.reshape(count * (size + 1), size)).reshape(count, size + 1, -1)
    return ((values[:, 1:] - values[:, :1]) / _PROBE).transpose(0, 2, 1)
