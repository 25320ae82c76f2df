"""Formulas and conditions on columns, read by a small parser of our own and never by `eval`."""

from kennfeld._expression.parser import parse, spelt_level, spelt_name
from kennfeld._expression.tree import Expression, as_condition

__all__ = ["Expression", "as_condition", "parse", "spelt_level", "spelt_name"]
