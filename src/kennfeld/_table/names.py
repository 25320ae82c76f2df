"""Matching names and levels in spite of letter case and stray spaces."""

import unicodedata
from collections.abc import Collection, Iterable

from kennfeld._errors import InputError, suggestion


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The form in which two spellings of one name are equal.

    >>> fold(" Fly  Ash") == fold("fly ash")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def match(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that is meant. An exact match wins, so that `T` and `t` can be two columns."""
    if name in names:
        return name
    for form in (tidy, fold):
        found = [other for other in names if form(other) == form(name)]
        if len(found) > 1:
            raise InputError(f"{name!r} could mean {found[0]!r} or {found[1]!r}. Spell it exactly.")
        if found:
            return found[0]
    return None


def find(name: object, names: Collection[str], owner: str = "The table") -> str:
    found = match(str(name), names)
    if found is None:
        raise InputError(f"{owner} has no column {name!r}. {suggestion(str(name), names)}")
    return found


def find_all(wanted: str | Iterable[str] | None, names: Collection[str]) -> list[str]:
    if wanted is None:
        return []
    several = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    return list(dict.fromkeys(find(name, names) for name in several))
