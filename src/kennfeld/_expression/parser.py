"""From text to a tree, and how names and levels are spelt in it.

Python's parser will not do: columns are called `yield`, `Feed rate` or `µ`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from kennfeld._errors import InputError, suggestion
from kennfeld._expression.tree import COMPARE, FUNCTIONS, MAX_DEPTH, Expression, as_condition, negated, too_large

MAX_LENGTH = 10_000
_KEYWORDS = ("and", "or", "not", "in")
_SPELLINGS = {"=": "==", "<>": "!=", "^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "&": "and", "|": "or"}
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<word>\w+)|`(?P<quoted>(?:[^`]|``)*)`
    |(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")|(?P<sign>\*\*|[<>=!]=|<>|[-+*/^<>=≤≥≠&|(),\[\]])""",
    re.VERBOSE,
)


def parse(text: str, names: Iterable[str]) -> Expression:
    """Read a formula or a condition on the columns `names`.

    >>> import numpy as np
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


def spelt_name(name: str) -> str:
    """A column's name as an expression must spell it.

    >>> spelt_name("yield"), spelt_name("2nd pass"), spelt_name("in")
    ('yield', '`2nd pass`', '`in`')
    """
    return name if name.isidentifier() and name not in _KEYWORDS else "`{}`".format(name.replace("`", "``"))


def spelt_level(level: str) -> str:
    return "'{}'".format(level.replace("'", "''"))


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
            elif value.lower() in FUNCTIONS and text[end:].lstrip().startswith("("):
                kind, value = "function", value.lower()
            elif value.lower() in _KEYWORDS and value not in set(names) - {value.lower()}:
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
            raise too_large()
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
        return negated(as_condition(self.nested(self.negation))) if self.take("not") else self.comparison()

    def comparison(self) -> Expression:
        start, left = self.at, self.sum()
        if word := self.take("in", "not"):
            if word == "not":
                self.expect("in")
            options = self.listed(")" if self.expect("(", "[") == "(" else "]")
            among = self.node(start, "or", *(Expression("==", (left, o), text=f"{left} == {o}") for o in options))
            return among if word == "in" else negated(among)
        links = []
        while op := self.take(*COMPARE):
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
