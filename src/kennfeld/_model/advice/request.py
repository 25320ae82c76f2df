"""The user's question, checked and put in terms of the model's columns."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from kennfeld._errors import InputError, check_confidence, suggestion
from kennfeld._expression import Expression, as_condition, parse, spelt_level, spelt_name
from kennfeld._table import Column, Schema
from kennfeld._table.names import match
from kennfeld._types import Bools, Floats, Ints

MAX_CONFIDENCE = 0.999
MAX_GOALS = 20
MAX_REQUIREMENTS = 200
Texts = str | Iterable[str] | None


@dataclass(frozen=True)
class Goal:
    expression: Expression
    sense: int
    """1 to maximise, -1 to minimise, 0 to hit `wanted`."""
    wanted: float = 0.0
    weight: float = 1.0

    def __str__(self) -> str:
        return self.expression.text


@dataclass(frozen=True, eq=False)
class Request:
    goals: tuple[Goal, ...]
    tie_breaks: tuple[Goal, ...]
    rules: tuple[Expression, ...]
    """The requirements on inputs alone."""
    limits: tuple[Expression, ...]
    """The requirements that involve a target."""
    given: dict[str, Any]
    """The values of `current` and `fix`, as the user wrote them."""
    point: Floats
    """The same as a point, with NaN for the rest."""
    free: Bools
    has_current: bool
    max_step: Floats
    max_changes: int | None
    steps: dict[int, float]
    tolerance: Floats
    confidence: float
    seed: int

    @property
    def knobs(self) -> Ints:
        return np.flatnonzero(self.free)


def read_request(
    schema: Schema,
    *,
    maximize: Texts = None,
    minimize: Texts = None,
    hit: Mapping[str, Any] | None = None,
    weights: Mapping[str, float] | None = None,
    then_maximize: Texts = None,
    then_minimize: Texts = None,
    fix: Mapping[str, Any] | None = None,
    current: Mapping[str, Any] | None = None,
    vary: Texts = None,
    require: Texts = None,
    max_step: Mapping[str, float] | None = None,
    max_changes: int | None = None,
    steps: Mapping[str, float] | None = None,
    tolerance: Mapping[str, float] | None = None,
    confidence: float = 0.9,
    seed: int = 0,
) -> Request:
    check_confidence(_number(confidence, "confidence"))
    hits = [_hit(schema, text, value) for text, value in _mapping(hit, "hit").items()]
    first = _extremes(schema, maximize=maximize, minimize=minimize)
    later = _extremes(schema, then_maximize=then_maximize, then_minimize=then_minimize)
    if hits and not weights and not later:
        first, later = [], first
    goals = _weighted(schema, hits + first + later, _mapping(weights, "weights"))
    conditions = [part for text in _texts(require, "require") for part in _requirement(schema, text).conjuncts]
    if not hits and not first and (later or not conditions):
        raise InputError("Say what you want: give maximize, minimize, hit or require.")
    if len(conditions) > MAX_REQUIREMENTS:
        raise InputError(f"A request may have {MAX_REQUIREMENTS} requirements, but this one has {len(conditions)}.")
    given, free = _situation(schema, fix, current, vary)
    if current is None and (max_step or max_changes is not None):
        raise InputError("max_step and max_changes count from today's settings, so give `current` too.")
    point = np.array([_code(column, given.get(column.name)) for column in schema.inputs])
    if current is not None and (blank := _names(schema, free & ~np.isfinite(point))):
        raise InputError(f"current needs a value for {blank}.")
    tolerances = _spread(schema, _amounts(schema, tolerance, "tolerance"), 0.0)
    if unmoved := _names(schema, (tolerances > 0) & ~free):
        raise InputError(f"tolerance is for inputs that may vary, but {unmoved} is given. Ask for both of its ends.")
    targets = {column.name for column in schema.targets}
    if confidence > MAX_CONFIDENCE and any(not targets.isdisjoint(each.names) for each in conditions):
        raise InputError(
            f"A limit on a target can hold with a confidence of {MAX_CONFIDENCE} at most, not {confidence}."
        )
    return Request(
        goals=tuple(goals[: len(hits + first)]),
        tie_breaks=tuple(goals[len(hits + first) :]),
        rules=tuple(dict.fromkeys(each for each in conditions if targets.isdisjoint(each.names))),
        limits=tuple(dict.fromkeys(each for each in conditions if not targets.isdisjoint(each.names))),
        given=given,
        point=point,
        free=free,
        has_current=current is not None,
        max_step=_spread(schema, _amounts(schema, max_step, "max_step"), math.inf),
        max_changes=None if max_changes is None else _count(max_changes, "max_changes"),
        steps=_amounts(schema, steps, "steps"),
        tolerance=tolerances,
        confidence=float(confidence),
        seed=_count(seed, "seed"),
    )


def _formula(schema: Schema, text: str) -> Expression:
    """Parse `text`, and try it once so that wrong kinds of value are named before any search."""
    columns = {column.name: column for column in schema.inputs + schema.targets}
    expression = _with_true_levels(parse(text, columns), columns)
    if not expression.names:
        raise InputError(f"{text!r} names no column.")
    for part in expression.conjuncts:
        if len(classes := [c.name for c in schema.targets if c.levels and c.name in part.names]) > 1:
            raise InputError(f"{text!r} uses the class targets {classes[0]} and {classes[1]}. State each on its own.")
    if expression.evaluate({n: columns[n].decode(np.zeros(1)) for n in expression.names}).dtype.kind not in "fiub":
        level = columns[expression.names[0]].levels[0]
        raise InputError(f'{text} is not a number. Name the level that you want, as in "{text} == {level!r}".')
    return expression


def _with_true_levels(node: Expression, columns: Mapping[str, Column]) -> Expression:
    """Spell each level as the model does. A misspelt one would silently never match."""
    operands = tuple(_with_true_levels(operand, columns) for operand in node.operands)
    if node.op in ("==", "!="):
        name, other = sorted(operands, key=lambda operand: operand.op != "name")
        if name.op == "name" and other.op in ("text", "number") and (column := columns[name.value]).levels:
            written = other.value if other.op == "text" else other.text
            if not (code := column.encode(written)) >= 0:
                raise InputError(f"{column.name} has no level {written!r}. {suggestion(written, column.levels)}")
            level = column.decode(code)
            operands = name, Expression("text" if isinstance(level, str) else "number", value=level, text=str(level))
    return replace(node, operands=operands)


def _requirement(schema: Schema, text: str) -> Expression:
    expression = _formula(schema, text)
    if not expression.is_condition and not (expression.op == "name" and schema.find(expression.value).levels):
        example = f'"{text} <= 10"'
        raise InputError(f"The requirement {text!r} is not a condition. Add a limit, in quotes for a shell: {example}.")
    for part in as_condition(expression).conjuncts:
        targets = [column for column in schema.targets if column.name in part.names]
        if len(targets) > 1 and any(column.levels for column in targets):
            raise InputError(f"{part.text!r} mixes a class target with another target. State each on its own.")
        if part.op == "==" and targets and not targets[0].levels:
            raise InputError(f"A measured outcome never meets {part.text!r} exactly. Use hit, or give two limits.")
    return as_condition(expression)


def _extremes(schema: Schema, **arguments: Texts) -> list[Goal]:
    return [
        Goal(_formula(schema, text), 1 if argument.endswith("maximize") else -1)
        for argument, texts in arguments.items()
        for text in _texts(texts, argument)
    ]


def _hit(schema: Schema, text: str, value: Any) -> Goal:
    name = match(str(text), [column.name for column in schema.inputs + schema.targets if column.levels])
    if name is None:
        return Goal(_formula(schema, text), 0, _number(value, f"The value to hit for {text}"))
    return Goal(_formula(schema, f"{spelt_name(name)} == {spelt_level(str(value))}"), 1)


def _weighted(schema: Schema, goals: list[Goal], weights: Mapping[str, float]) -> list[Goal]:
    expressions = [goal.expression for goal in goals]
    if len(goals) > MAX_GOALS:
        raise InputError(f"A request may have {MAX_GOALS} goals, but this one has {len(goals)}.")
    if twice := [each for each in expressions if expressions.count(each) > 1]:
        raise InputError(f"{twice[0]} is given as a goal twice.")
    for text, weight in weights.items():
        if (expression := _formula(schema, text)) not in expressions:
            raise InputError(f"weights names {text!r}, which is not a goal. {suggestion(text, map(str, goals))}")
        if not _number(weight, f"The weight of {text}") > 0:
            raise InputError(f"The weight of {text} must be above 0, but is {weight}.")
        at = expressions.index(expression)
        goals[at] = replace(goals[at], weight=float(weight))
    return goals


def _situation(schema: Schema, fix: Any, current: Any, vary: Texts) -> tuple[dict[str, Any], Bools]:
    """The given values by input, and which inputs may move. `current` may hold other columns too."""
    names = [column.name for column in schema.inputs]
    fixed = {names[_input(schema, name, "fix")]: value for name, value in _mapping(fix, "fix").items()}
    today = {found: v for name, v in _mapping(current, "current").items() if (found := match(str(name), names))}
    free = np.array([name not in fixed for name in names])
    if vary is not None:
        free = np.isin(np.arange(len(names)), [_input(schema, name, "vary") for name in _texts(vary, "vary")])
        if both := _names(schema, free & np.isin(names, list(fixed))):
            raise InputError(f"{both} cannot be in both fix and vary.")
    given = {**today, **fixed}
    lacking = np.array([name not in given for name in names])
    if current is not None and lacking.any():
        raise InputError(f"current has no value for {_names(schema, lacking)}.")
    if unsaid := _names(schema, lacking & ~free):
        raise InputError(f"{unsaid} may not vary, so give a value in fix or current.")
    if not free.any():
        raise InputError("No input is left to vary. To see what given settings yield, use predict.")
    return given, free


def _input(schema: Schema, name: str, argument: str) -> int:
    column = schema.find(name)
    if column not in schema.inputs:
        raise InputError(f"{argument} takes inputs, but {column.name} is a target. Use hit or require for it.")
    return schema.inputs.index(column)


def _code(column: Column, value: Any) -> float:
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise InputError(f"{column.name} takes one value, but got {value!r}. For a range, use require.")
    return float(value) if isinstance(value, float) and math.isinf(value) else column.encode(value)


def _amounts(schema: Schema, amounts: Any, argument: str) -> dict[int, float]:
    result = {}
    for name, amount in _mapping(amounts, argument).items():
        index = _input(schema, name, argument)
        if schema.inputs[index].levels:
            raise InputError(f"{argument} is for numbers, but {name} is a category.")
        if _number(amount, f"{argument} for {name}") < 0:
            raise InputError(f"{argument} for {name} cannot be negative, but is {amount}.")
        result[index] = float(amount)
    return result


def _spread(schema: Schema, amounts: dict[int, float], default: float) -> Floats:
    return np.array([amounts.get(index, default) for index in range(len(schema.inputs))])


def _names(schema: Schema, chosen: Bools) -> str:
    return ", ".join(schema.inputs[index].name for index in np.flatnonzero(chosen))


def _number(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not value < 1e300 or value <= -1e300:
        raise InputError(f"{what} must be a finite number, but is {value!r}.")
    return float(value)


def _count(value: Any, what: str) -> int:
    if _number(value, what) < 0 or value != int(value):
        raise InputError(f"{what} must be a whole number from 0 up, but is {value!r}.")
    return int(value)


def _mapping(value: Any, argument: str) -> Mapping[str, Any]:
    if value is not None and not hasattr(value, "keys"):
        raise InputError(f"{argument} takes names with values, such as {{'name': 1.5}}, but got {value!r}.")
    return {} if value is None else dict(value)


def _texts(value: Texts, argument: str) -> list[str]:
    if isinstance(value, Mapping) or not (value is None or isinstance(value, Iterable)):
        raise InputError(f"{argument} takes a text or a list of texts, but got {value!r}.")
    return [] if value is None else [value] if isinstance(value, str) else list(value)
