"""Matching names and levels in spite of letter case and stray spaces."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

from kennfeld._errors import InputError, suggestion

BRACKETED = re.compile(r"\[([^\[\]]*)\]$|\(([^()]*)\)$")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def undefused(text: str) -> str:
    """Without the apostrophe that the writer puts before text which a spreadsheet would run."""
    return re.sub(r"^'(?=[=+@-])", "", text)


def fold(text: str) -> str:
    """The form in which two spellings of one level are equal.

    >>> fold(" Fly  Ash") == fold("fly ash")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def squeeze(name: str) -> str:
    """The form in which two spellings of one column name are equal."""
    return fold(name).replace(" ", "").replace("_", "")


def words(name: str) -> str:
    """A name as lower-case words, to look for a meaning in it.

    >>> words("SampleID"), words("feed_rate [t/h]")
    ('sample id', 'feed rate t h')
    """
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def match(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that is meant. The closest spelling wins, so `T` and `t` can be two columns.

    >>> match("flow", ["Flow [l/h]", "T"]), match("Flow [kg/h]", ["Flow [l/h]"])
    ('Flow [l/h]', None)
    """
    if name in names:
        return name
    for ours, theirs in ((tidy, tidy), (squeeze, squeeze), (squeeze, _without_unit)):
        wanted = ours(name)
        found = [other for other in names if theirs(other) == wanted]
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


def listed(wanted: Any) -> list[str]:
    """No name, one name or several, as a list."""
    if wanted is None:
        return []
    return [
        str(name) for name in (wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted])
    ]


def find_all(wanted: str | Iterable[str] | None, names: Collection[str]) -> list[str]:
    return list(dict.fromkeys(find(name, names) for name in listed(wanted)))


def unused(name: str, taken: Collection[str]) -> str:
    """`name`, with a number added if it is taken."""
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name}_{count}"
    return candidate


def _without_unit(name: str) -> str:
    return squeeze(BRACKETED.sub("", name.strip()))
