"""The largest tables that are accepted. Each limit lies well above what plants and labs export."""

from kennfeld._errors import InputError

COLUMNS = 5_000
LEVELS = 1_000
CELL_CHARACTERS = 32_767  # As in Excel.
LINE_BYTES = 16 << 20
WORKBOOK_BYTES = 1 << 30
SHEET_CELLS = 30_000_000


def check(count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a `count` past its limit. `what` is a sentence start that is followed by the count."""
    if count > limit:
        raise InputError(f"{what} is {count:,}, and the limit is {limit:,}. {remedy}")


def check_columns(count: int) -> None:
    check(count, COLUMNS, "The number of columns", "Export only the columns that matter, with one row per observation.")
