"""Results go to standard output, progress to standard error, and users' text is never read as markup."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kennfeld._types import Progress


def printable(text: str) -> str:
    r"""Show control characters, which a terminal would obey, as escapes.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def show(result: object) -> None:
    print(printable(str(result)))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def show_json(result: Any) -> None:
    from kennfeld._text import plain

    print(json.dumps(plain(result), indent=2, allow_nan=False))


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    from rich import console, progress

    screen = console.Console(stderr=True)
    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    with progress.Progress(
        *columns, progress.TimeElapsedColumn(), console=screen, transient=True, disable=not screen.is_terminal
    ) as bar:
        task = bar.add_task("Reading", total=1.0)
        yield lambda stage, done: bar.update(task, description=printable(stage), completed=done)
