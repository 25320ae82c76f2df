"""The one exception that users see, and the messages that several layers share."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """The input is wrong. The message names the cause and what to try."""


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or lists the first few.

    >>> suggestion("strenght", ["water", "strength"])
    "Did you mean 'strength'?"
    """
    folded = {choice.casefold(): choice for choice in choices}
    wanted = name.casefold()
    close = get_close_matches(wanted, folded, n=1) or [key for key in folded if wanted and wanted in key]
    if close:
        return f"Did you mean {folded[close[0]]!r}?"
    listed = ", ".join(repr(choice) for choice in list(folded.values())[:12])
    return f"Choose from {listed}{', ...' if len(folded) > 12 else '.'}"


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:  # This way round, NaN is refused too.
        raise InputError(f"confidence must lie between 0 and 1, such as 0.9, but is {confidence}.")


def require_extra(extra: str, *modules: str) -> None:
    """Name the command that installs an optional part, in place of an ImportError."""
    if any(find_spec(module) is None for module in modules):
        raise InputError(f'This needs the {extra!r} extra. In kennfeld\'s folder, run: pip install ".[{extra}]"')
