"""The words that exports use in place of values, for units and for totals. Patterns suit both `re` and polars."""

import re

from kennfeld._table.names import BRACKETED

FAULT = (
    r"(?i)^(?:#(?:n/?a|nv|div/0!|value!|wert!|ref!|bezug!|name\?|num!|zahl!|null!|##+)|\[-\d+\] .*"
    r"|bad (?:input|value|data|quality|total|output)|i/?o time ?out|calc (?:failed|off|overflow|timeout)"
    r"|comm fail(?:ure)?|no (?:good )?data|no (?:sample|result)|scan (?:off|timeout)|pt created|intf shut"
    r"|arc off-line|not connect(?:ed)?|out of serv(?:ice)?|(?:over|under) range|tag not found)$"
)
"""A historian's or spreadsheet's own complaint. It is never a category."""

BLANK = (
    r"(?i)^(?:n[./]? ?[adv]\.?|k\. ?a\.|nan|nat|<na>|null|none|nil|missing|bad|err(?:or)?|failed|invalid|shutdown"
    r"|configure|\\N|[-–—?.*]+)$"
)
"""Means "no value" among numbers or dates, but may be a level elsewhere."""

COMPARISON = r"^\s*(?:[<>]=?|[≤≥])\s*"
_TOO_LOW = r"< ?(?:lo[dq]|ll?oq|m?dl|ng|nwg|bg)"
UNDETECTED = rf"(?i)^\s*(?:{_TOO_LOW}|b[dq]l|blq|not detected|n\. ?n\.)\s*$"
NAMED_LIMIT = rf"^\s*(?i:{_TOO_LOW}) ?\( ?<? ?([.,]?[0-9][^()]*)\)\s*$"
"""As in `<LOQ (0.1)`."""
CENSORED = rf"{UNDETECTED}|{NAMED_LIMIT}|{COMPARISON}[+\-−]?[.,]?[0-9]"
"""A lab result beyond the range of its method: known to be low or high, and so not missing."""
OPEN_ENDED = r"^(?:[>≥]|[<≤]=?\s*[-−])"
"""Those of them that zero does not bound on the other side."""

SUMMARY = (
    r"(?i)^(?:(?:grand |sub-? ?)?totals?|sum|(?:gesamt|zwischen)?summe|gesamt(?:ergebnis)?|ergebnis|insgesamt|Σ|[Ø⌀]"
    r"|mean|average|avg|mittel(?:wert)?|durchschnitt|median|min(?:imum)?|max(?:imum)?|st\.? ?d\.?(?: ?d?ev)?"
    r"|count|anzahl)(?:[ :.(].{0,30})?$"
)

_SYMBOL = (
    r"(?:[GMkhdcmµμun]?(?:g|m|s|l|L|Wh?|V|A|Pa|N|Nm|J|Hz|bar[ag]?|mol|S|VAr?|Ω)|[KthdCFU%‰€$£]"
    r"|(?:°|º|(?i:deg\.?|grad) ?)[CFK]?|(?i:min|sec|hrs?|hours?|days?|rpm|upm|pp[mb]v?|psi[ag]?|lbs?|ft|in|gal|gpm"
    r"|s?cfm|btu|atm|torr|mmhg|cp|cst|bar[ag]?|kg|[km]wh?|[km]pa|tph|tons?|pcs|stk|ntu|ph|db|rad|kcal|ohm|volts?"
    r"|amps?|watts?|eur|usd|pct|percent|(?:wt|vol|mol)[ .-]*%))(?:\^?-?[23]|[²³])?"
)
_UNIT = re.compile(rf"(?:1/)?{_SYMBOL}(?:[/·* ]{_SYMBOL}){{0,3}}")
_SYNONYMS = {"hr": "h", "hour": "h", "day": "d", "sec": "s", "pct": "%", "percent": "%", "ton": "t", "upm": "rpm"}
_SYNONYMS |= {"lb": "lb", "volt": "v", "amp": "a", "watt": "w", "eur": "€", "usd": "$"}
_ABSENT = re.compile(f"{FAULT[4:]}|{BLANK[4:]}", re.IGNORECASE)
_VALUE = re.compile(
    r"[(+\-−]?[€$£]? ?(?:(?:\d{1,3}(?:[.,'’\s]\d{3})+|\d+)(?:[.,]\d+|\.)?|[.,]\d+)(?:[eEdD][+-]?\d+)?[)-]?"
    r"(?P<unit>\D.{0,9})?|[+-]?(?i:inf(?:inity)?)"
)
_CLOCK = r"\d\d?[:.h]\d\d?(?:[:.]\d\d?(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|Uhr|[A-Z]{3,4}|[+-]\d\d:?(?:\d\d)?))?"
WEEKDAY = r"(?:Mo|Tue|Wed|Thu|Fr|Sa|Sun|Di|Mi|Do|So)[a-z]*\.?,? "
_MOMENT = re.compile(
    f"(?:{WEEKDAY})?"
    r"(?:\d{1,4}([./-]|\. )\d\d?\1\d{1,4}"
    r"|\d\d?\.?[ /-]?[^\W\d]{3,9}\.?[ /-]?\d{2,4}|[^\W\d]{3,9}\.? \d\d?,? \d{4})"
    rf"(?:(?:,?\s+|[T_:]){_CLOCK})?|\d{{8}}[T _]\d\d:?\d\d:?\d\dZ?|(?=\d\d?:){_CLOCK}"
)


def is_absent(cell: str) -> bool:
    return not cell or bool(_ABSENT.fullmatch(cell))


def is_censored(cell: str) -> bool:
    return bool(re.match(CENSORED, cell))


def is_moment(cell: str) -> bool:
    return bool(_MOMENT.fullmatch(cell.replace("\u202f", " ")))


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a time, and so not like a name.

    >>> [is_value(cell) for cell in ("1.234,5", "12 kg", "14-May-11 00:00", "2nd stage")]
    [True, True, True, False]
    """
    if len(cell) > 64:
        return False
    found = _VALUE.fullmatch(cell)
    return bool(found and (not found["unit"] or is_unit(found["unit"].strip()))) or is_moment(cell)


def is_unit(cell: str) -> bool:
    return len(cell) <= 20 and bool(_UNIT.fullmatch(cell))


def unit_in(name: str) -> str:
    """The unit at the end of a column name.

    >>> unit_in("Flow [ l/h]"), unit_in("T (°C)"), unit_in("CO(GT)")
    ('l/h', '°C', '')
    """
    found = BRACKETED.search(name)
    inside = (found[1] or found[2] or "").strip() if found else ""
    return inside if is_unit(inside) else ""


def same_unit(one: str, other: str) -> bool:
    """Whether two spellings may be one unit. Only those that are known units can be told apart.

    >>> same_unit("deg C", "°C"), same_unit("m3/hr", "m³/h"), same_unit("t", "kg"), same_unit("mW", "MW")
    (True, True, False, False)
    """

    def normal(unit: str) -> str:
        unit = re.sub(r"(?i)deg\.?|grad|[°º^ ]", "", unit).translate(str.maketrans("²³µμ", "23uu"))
        unit = re.sub(r"^m(?=W|Pa|J)", "milli", unit).casefold()
        return re.sub(r"[a-z]+", lambda word: _SYNONYMS.get(word[0].removesuffix("s"), word[0]), unit).replace(
            "1/min", "rpm"
        )

    return normal(one) == normal(other) or not (is_unit(one) and is_unit(other))
