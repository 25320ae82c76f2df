"""Writing files so that a failed run leaves the old ones as they were."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kennfeld._errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to. It takes the place of `path` only if the block succeeds."""
    final = Path(path).expanduser().resolve()
    if final.exists() and not final.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device, not a file.")
    draft = final.with_name(f".{uuid.uuid4().hex[:12]}.part{final.suffix}")
    try:
        draft.touch()
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(final)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def refuse_overwrite(out: str | os.PathLike[str], *sources: str | os.PathLike[str]) -> None:
    """Stop before a result lands on one of the files that it was made from."""
    for source in sources:
        if os.path.exists(out) and os.path.exists(source) and os.path.samefile(out, source):
            raise InputError(f"{out} is an input of this run and would be overwritten. Choose another name.")


def check_writable(path: str | os.PathLike[str]) -> None:
    """Find a missing or locked folder before long work, not after it."""
    folder = Path(path).expanduser().resolve().parent
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder does not exist, or is read-only.")
