"""Formulas and conditions on columns, read by a small parser of our own and never by `eval`.

Python's parser will not do: columns are called `yield`, `Feed rate` or `µ`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from kennfeld._errors import InputError, suggestion

MAX_LENGTH = 10_000
MAX_DEPTH = 60
MAX_SIZE = 5_000

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "and": "or", "or": "and"}
_COMPARE: dict[str, Callable[..., Any]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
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
    **_FUNCTIONS,
}
_SPELLINGS = {"=": "==", "<>": "!=", "^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "&": "and", "|": "or"}
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<word>\w+)|`(?P<quoted>(?:[^`]|``)*)`
    |(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")|(?P<sign>\*\*|[<>=!]=|<>|[-+*/^<>=≤≥≠&|(),\[\]])""",
    re.VERBOSE,
)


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
            raise _too_large()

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
        if self.op in _COMPARE:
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
                return _COMPARE[self.op](left, right)
            same = np.isclose(left, right, rtol=1e-14, atol=0)  # So that 0.1 + 0.2 == 0.3.
            return same if self.op == "==" else ~same & ~np.isnan(left) & ~np.isnan(right)
        if "M" in kinds:
            left, right = (self._time(side) for side in (left, right))
            return _COMPARE[self.op](left, right) & ~np.isnat(left) & ~np.isnat(right)
        if self.op not in ("==", "!="):
            raise InputError(f"Cannot test {self.text!r}: text is compared only with ==, != or in.")
        left, right = (self._label(*side) for side in zip(self.operands, (left, right), strict=True))
        present = np.not_equal(left, None) & np.not_equal(right, None)  # type: ignore[call-overload]
        left, right = (np.char.lower(np.char.strip(side.astype(str))) for side in (left, right))
        return _COMPARE[self.op](left, right) & present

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


def parse(text: str, names: Iterable[str]) -> Expression:
    """Read a formula or a condition on the columns `names`.

    >>> rule = parse("0.3 <= water / `cement (kg)` < 0.6", ["water", "cement (kg)"])
    >>> rule.evaluate({"water": np.array([150.0, 200.0]), "cement (kg)": 300.0})
    array([ True, False])
    """
    if not isinstance(text, str):
        raise InputError(f"An expression must be text, such as 'water / cement <= 0.6', but got {text!r}.")
    if len(text) > MAX_LENGTH:
        raise InputError(f"An expression may have {MAX_LENGTH:,} characters, but this one has {len(text):,}.")
    names = list(names)
    if text.strip() in names:
        return Expression("name", value=text.strip(), text=text.strip())
    parser = _Parser(text, names)
    expression = parser.either()
    parser.expect("end")
    return expression


def as_condition(expression: Expression) -> Expression:
    """A bare column, as in `running`, is true where it is not zero or false."""
    if expression.is_condition:
        return expression
    return Expression("!=", (expression, Expression("number", value=0.0, text="false")), text=expression.text)


def _iso(text: str) -> str:
    if not re.match(r"\d{4}(-|$)", text):  # NumPy would read '20240301' as a year, and 'now' from the clock.
        raise ValueError(text)
    return text


def _negated(condition: Expression) -> Expression:
    operands = condition.operands if condition.op in _COMPARE else tuple(map(_negated, condition.operands))
    return Expression(_OPPOSITE[condition.op], operands, text=f"not ({condition.text})")


def _too_large() -> InputError:
    return InputError(f"An expression may have {MAX_SIZE:,} terms, nested {MAX_DEPTH} deep. This one is larger.")


def _tokens(text: str, names: list[str]) -> Iterator[tuple[str, Any, int, int]]:
    """Kind, value, start and end. A column's name is recognised without backticks if it starts with a letter."""
    spelt = sorted((name for name in names if name[:1].isalpha() and name in text), key=len, reverse=True)
    at = 0
    while (at := len(text) - len(text[at:].lstrip())) < len(text):
        found = _TOKEN.match(text, at)
        if found is None:
            raise InputError(f"Cannot read {text!r} at {text[at : at + 12]!r}. Put an unusual name in `backticks`.")
        kind, end = str(found.lastgroup), found.end()
        value: Any = found[kind]
        if kind == "word":
            longer = (name for name in spelt if len(name) > len(value) and text.startswith(name, at))
            if name := next((name for name in longer if not re.match(r"\w", text[at + len(name) :])), None):
                kind, value, end = "name", name, at + len(name)
            elif value.lower() in _FUNCTIONS and text[end:].lstrip().startswith("("):
                kind, value = "function", value.lower()
            elif value.lower() in ("and", "or", "not", "in") and value not in set(names) - {value.lower()}:
                kind = value.lower()
            elif value.lower() in ("true", "false") and value not in names:
                kind, value = "number", value.lower() == "true"
            else:
                kind, value = "name", _column(value, names, text)
        elif kind == "quoted":
            kind, value = "name", _column(value.replace("``", "`"), names, text)
        elif kind == "text":
            value = value[1:-1].replace(value[0] * 2, value[0])
        elif kind == "sign":
            kind = _SPELLINGS.get(value, value)
        yield kind, float(value) if kind == "number" else value, at, end
        at = end
    yield "end", None, at, at


def _column(word: str, names: list[str], text: str) -> str:
    if word in names:
        return word
    alike = [name for name in names if name.strip().casefold() == word.strip().casefold()]
    if len(alike) != 1:
        raise InputError(
            f"{text!r} uses {word!r}, which is not a column. {suggestion(word, names)} "
            "Levels go in 'quotes', and unusual names in `backticks`."
        )
    return alike[0]


class _Parser:
    """Recursive descent: one method for each level of precedence, from the loosest down."""

    def __init__(self, text: str, names: list[str]) -> None:
        self.text, self.tokens, self.at, self.nesting = text, list(_tokens(text, names)), 0, 0

    def take(self, *kinds: str) -> str | None:
        kind = self.tokens[self.at][0]
        self.at += kind in kinds
        return kind if kind in kinds else None

    def expect(self, *kinds: str) -> str:
        if kind := self.take(*kinds):
            return kind
        rest = self.text[self.tokens[self.at][2] :]
        raise InputError(
            f"Cannot read {self.text!r}: " + (f"{rest[:20]!r} is unexpected." if rest else "it ends early.")
        )

    def node(self, start: int, op: str, *operands: Expression, value: Any = None) -> Expression:
        return Expression(op, operands, value, self.text[self.tokens[start][2] : self.tokens[self.at - 1][3]])

    def nested(self, rule: Callable[[], Expression]) -> Expression:
        self.nesting += 1
        if self.nesting > MAX_DEPTH:
            raise _too_large()
        inner = rule()
        self.nesting -= 1
        return inner

    def joined(self, op: str, rule: Callable[[], Expression]) -> Expression:
        start, parts = self.at, [rule()]
        while self.take(op):
            parts.append(rule())
        return self.node(start, op, *map(as_condition, parts)) if parts[1:] else parts[0]

    def either(self) -> Expression:
        return self.joined("or", lambda: self.joined("and", self.negation))

    def negation(self) -> Expression:
        return _negated(as_condition(self.nested(self.negation))) if self.take("not") else self.comparison()

    def comparison(self) -> Expression:
        start, left = self.at, self.sum()
        if word := self.take("in", "not"):
            if word == "not":
                self.expect("in")
            options = self.listed(")" if self.expect("(", "[") == "(" else "]")
            among = self.node(start, "or", *(Expression("==", (left, o), text=f"{left} == {o}") for o in options))
            return among if word == "in" else _negated(among)
        links = []
        while op := self.take(*_COMPARE):
            right = self.sum()
            links.append(Expression(op, (left, right), text=f"{left} {op} {right}"))
            left = right
        if links[1:]:
            return self.node(start, "and", *links)
        return self.node(start, links[0].op, *links[0].operands) if links else left

    def sum(self) -> Expression:
        start, terms = self.at, [self.product()]
        while sign := self.take("+", "-"):
            at, term = self.at - 1, self.product()
            terms.append(term if sign == "+" else self.node(at, "negative", term))
        return self.node(start, "+", *terms) if terms[1:] else terms[0]

    def product(self) -> Expression:
        start, left = self.at, self.power()
        while op := self.take("*", "/"):
            left = self.node(start, op, left, self.power())
        return left

    def power(self) -> Expression:
        start = self.at
        if sign := self.take("+", "-"):
            inner = self.nested(self.power)
            if sign == "-" and inner.op == "number":
                return self.node(start, "number", value=-inner.value)
            return inner if sign == "+" else self.node(start, "negative", inner)
        base = self.atom()
        return self.node(start, "**", base, self.nested(self.power)) if self.take("**") else base

    def atom(self) -> Expression:
        start, value = self.at, self.tokens[self.at][1]
        kind = self.expect("number", "name", "text", "function", "(")
        if kind == "(":
            inner = self.nested(self.either)
            self.expect(")")
            return self.node(start, inner.op, *inner.operands, value=inner.value) if inner.operands else inner
        if kind != "function":
            return self.node(start, kind, value=value)
        self.expect("(")
        arguments, several = self.listed(")"), value in ("min", "max")
        if (len(arguments) > 1) != several:
            raise InputError(f"In {self.text!r}, {value} takes {'two or more values' if several else 'one value'}.")
        return self.node(start, value, *arguments)

    def listed(self, closing: str) -> list[Expression]:
        items = [self.nested(self.either)]
        while self.expect(",", closing) == ",":
            items.append(self.nested(self.either))
        return items
