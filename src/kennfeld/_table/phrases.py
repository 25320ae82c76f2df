"""Pieces of the sentences that say what was found, and where."""

from collections.abc import Iterable, Sequence

import numpy as np

from kennfeld._types import Ints


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def spans(lines: Ints | Sequence[int], most: int = 4) -> str:
    """Line numbers, with neighbours joined.

    >>> spans([7]), spans([2, 3, 4, 9, 12], most=2)
    ('line 7', 'lines 2-4, 9, ...')
    """
    ordered = np.sort(lines)
    cuts = np.flatnonzero(np.diff(ordered) > 1)
    starts, ends = np.r_[0, cuts + 1][:most], np.r_[cuts, len(ordered) - 1][:most]
    parts = [f"{a}" if a == b else f"{a}-{b}" for a, b in zip(ordered[starts], ordered[ends], strict=True)]
    return f"line{'s' if len(ordered) > 1 else ''} {', '.join(parts)}{', ...' if len(cuts) >= most else ''}"


def quoted(texts: Iterable[str], most: int = 6) -> str:
    """
    >>> quoted("abc", most=2)
    "'a', 'b' and 1 more"
    """
    every = list(texts)
    shown = ", ".join(repr(clip(text)) for text in every[:most])
    return shown + (f" and {len(every) - most:,} more" if len(every) > most else "")


def clip(text: str, width: int = 60) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."
