"""The checks that stand between a user's arrays and the kernels, which trust theirs."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kennfeld._errors import InputError, suggestion
from kennfeld._types import Floats


def as_numbers(values: ArrayLike, name: str, dtype: np.dtype) -> Floats:
    """An array of the one memory order and kind that the kernels are compiled for."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it holds {array.dtype}")
        if array.dtype != dtype or not array.flags.carray:
            with np.errstate(over="ignore"):
                array = np.array(array, dtype, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers ({error}).") from None
    return array


def as_matrix(values: ArrayLike, name: str, columns: int, dtype: np.dtype) -> Floats:
    """Rows by `columns`. A flat array is a column if one column is wanted, and otherwise a row."""
    array = as_numbers(values, name, dtype)
    if array.ndim < 2 and columns in (1, array.size):
        return array.reshape(-1, columns)
    if array.ndim != 2 or array.shape[1] != columns:
        raise InputError(f"{name} must have the shape (rows, {columns}) for this network, but has {array.shape}.")
    return array


def as_finite(values: ArrayLike, name: str, shape: tuple[int, ...], dtype: np.dtype) -> Floats:
    array = as_numbers(values, name, dtype)
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape}, but has {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite in {dtype}, but holds NaN or infinity.")
    return array


def check_choice(value: str, name: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"There is no {name} {value!r}. {suggestion(str(value), choices)}")


def check_count(value: Any, name: str, most: int) -> None:
    if not (isinstance(value, Integral) and 1 <= int(value) <= most):
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, but is {value!r}.")


def check_amount(value: Any, name: str, *, or_zero: bool = False) -> None:
    if not (isinstance(value, Real) and (0 < float(value) < math.inf or (or_zero and value == 0))):
        raise InputError(f"{name} must be a positive number{' or 0' if or_zero else ''}, but is {value!r}.")
