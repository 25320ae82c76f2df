"""An expression as a tree: its value on columns, its linear form and its opposite."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from kennfeld._errors import InputError

MAX_DEPTH = 60
MAX_SIZE = 5_000

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "and": "or", "or": "and"}
COMPARE: dict[str, Callable[..., Any]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "min": np.minimum,
    "max": np.maximum,
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "negative": np.negative,
    **FUNCTIONS,
}


@dataclass(frozen=True)
class Expression:
    """A tree. Leaves are a "name", a "number" or a "text"; other nodes are named for their sign or function.

    There is no node for `not`: it is pushed down to the comparisons, so a missing value fails both `x > 1` and
    `not x > 1`.
    """

    op: str
    operands: tuple["Expression", ...] = ()
    value: Any = None
    text: str = field(default="", compare=False)
    size: int = field(init=False, compare=False)
    depth: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", 1 + sum(operand.size for operand in self.operands))
        object.__setattr__(self, "depth", 1 + max((operand.depth for operand in self.operands), default=0))
        if self.size > MAX_SIZE or self.depth > MAX_DEPTH:
            raise too_large()

    def __str__(self) -> str:
        return self.text

    def walk(self) -> Iterator["Expression"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that it uses, in order of appearance."""
        return tuple(dict.fromkeys(node.value for node in self.walk() if node.op == "name"))

    @property
    def is_condition(self) -> bool:
        return self.op in _OPPOSITE

    @property
    def conjuncts(self) -> tuple["Expression", ...]:
        """The conditions that must all hold: two for `1 <= x <= 2`."""
        return tuple(part for each in self.operands for part in each.conjuncts) if self.op == "and" else (self,)

    def evaluate(self, columns: Mapping[str, Any]) -> np.ndarray:
        """The value for each row. Columns broadcast, and hold numbers, text or datetime64."""
        with np.errstate(all="ignore"):
            return np.asarray(self._value(columns))

    def linear(self, constants: Mapping[str, float]) -> tuple[dict[str, float], float] | None:
        """Coefficients by name and the constant term, or None if it is not linear in the other columns.

        >>> from kennfeld._expression import parse
        >>> parse("2 * (a - b / 4) + c", "abc").linear({"c": 1.0})
        ({'a': 2.0, 'b': -0.5}, 1.0)
        """
        if self.op == "name" and self.value not in constants:
            return {self.value: 1.0}, 0.0
        if self.op == "text" or self.is_condition:
            return None
        forms = [form for operand in self.operands if (form := operand.linear(constants)) is not None]
        if len(forms) < len(self.operands):
            return None
        if not any(terms for terms, _ in forms):
            return {}, float(self.evaluate(constants))
        if self.op == "+":
            names = dict.fromkeys(name for terms, _ in forms for name in terms)
            return {name: sum(terms.get(name, 0.0) for terms, _ in forms) for name in names}, sum(c for _, c in forms)
        if self.op == "negative":
            (terms, constant), factor = forms[0], -1.0
        elif self.op == "*" and not (forms[0][0] and forms[1][0]):
            (terms, constant), (_, factor) = forms if forms[0][0] else forms[::-1]
        elif self.op == "/" and not forms[1][0] and forms[1][1] != 0:
            (terms, constant), factor = forms[0], 1 / forms[1][1]
        else:
            return None
        return {name: factor * weight for name, weight in terms.items()}, factor * constant

    def _value(self, columns: Mapping[str, Any]) -> Any:
        if self.op == "name":
            return np.asarray(columns[self.value])
        if not self.operands:
            return np.asarray(self.value)
        values = [operand._value(columns) for operand in self.operands]
        if self.op in ("and", "or"):
            return reduce(np.logical_and if self.op == "and" else np.logical_or, values)
        if self.op in COMPARE:
            return self._compare(*values)
        for operand, value in zip(self.operands, values, strict=True):
            if value.dtype.kind not in "fiub":
                raise InputError(f"Cannot calculate {self.text!r}, because {operand.text} is not a number.")
        values = [value.astype(float, copy=False) for value in values]
        function = _ARITHMETIC[self.op]
        return function(values[0]) if len(values) == 1 else reduce(function, values)

    def _compare(self, left: np.ndarray, right: np.ndarray) -> Any:
        kinds = {left.dtype.kind, right.dtype.kind}
        if kinds <= set("fiub"):
            if self.op not in ("==", "!="):
                return COMPARE[self.op](left, right)
            same = np.isclose(left, right, rtol=1e-14, atol=0)  # So that 0.1 + 0.2 == 0.3.
            return same if self.op == "==" else ~same & ~np.isnan(left) & ~np.isnan(right)
        if "M" in kinds:
            left, right = (self._time(side) for side in (left, right))
            return COMPARE[self.op](left, right) & ~np.isnat(left) & ~np.isnat(right)
        if self.op not in ("==", "!="):
            raise InputError(f"Cannot test {self.text!r}: text is compared only with ==, != or in.")
        left, right = (self._label(*side) for side in zip(self.operands, (left, right), strict=True))
        present = np.not_equal(left, None) & np.not_equal(right, None)  # type: ignore[call-overload]
        left, right = (np.char.lower(np.char.strip(side.astype(str))) for side in (left, right))
        return COMPARE[self.op](left, right) & present

    def _label(self, operand: "Expression", value: np.ndarray) -> np.ndarray:
        """A level may be written as a number, as in `line == 2`."""
        if value.dtype.kind in "fiub" and operand.op != "number":
            raise InputError(f"Cannot test {self.text!r}: {operand.text} is a number, and the other side is text.")
        return np.asarray(operand.text if operand.op == "number" else value, dtype=object)

    def _time(self, value: np.ndarray) -> np.ndarray:
        try:
            return value if value.dtype.kind == "M" else np.asarray(np.datetime64(_iso(value.item())))
        except (ValueError, TypeError):
            raise InputError(f"Cannot test {self.text!r}: write a time in quotes, as '2024-03-01 06:00'.") from None


def as_condition(expression: Expression) -> Expression:
    """A bare column, as in `running`, is true where it is not zero or false."""
    if expression.is_condition:
        return expression
    return Expression("!=", (expression, Expression("number", value=0.0, text="false")), text=expression.text)


def _iso(text: str) -> str:
    if not re.match(r"\d{4}(-|$)", text):  # NumPy would read '20240301' as a year, and 'now' from the clock.
        raise ValueError(text)
    return text


def negated(condition: Expression) -> Expression:
    operands = condition.operands if condition.op in COMPARE else tuple(map(negated, condition.operands))
    return Expression(_OPPOSITE[condition.op], operands, text=f"not ({condition.text})")


def too_large() -> InputError:
    return InputError(f"An expression may have {MAX_SIZE:,} terms, nested {MAX_DEPTH} deep. This one is larger.")
