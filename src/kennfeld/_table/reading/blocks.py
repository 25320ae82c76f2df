"""A text file of any size as pieces of UTF-8."""

import codecs
import io
import mmap
import re
from collections.abc import Iterator
from typing import IO

from kennfeld._errors import InputError
from kennfeld._table import limits

BLOCK_BYTES = 16 << 20


class Text:
    def __init__(self, file: IO[bytes], encoding: str | None, legacy: str) -> None:
        self.file = file
        self.encoding = encoding
        """Stays None while the file is plain ASCII, which reads the same in all of them."""
        self.legacy = legacy
        self.lone_returns: bool | None = None

    def is_plain(self) -> bool:
        """Whether polars can map the file as it is: it starts as UTF-8, and has no quotes or stray control codes."""
        if self.encoding not in (None, "utf-8") or self.lone_returns or not isinstance(self.file, io.BufferedReader):
            return False
        try:
            with mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                return all(mapped.find(byte, 0) < 0 for byte in (b'"', b"\0", b"\x1a"))
        except (OSError, ValueError):
            return False

    def blocks(self, short_start: bool) -> Iterator[bytes]:
        """Pieces that end with a line and, if the quotes allow, outside quotes."""
        carried = b""
        for data, ended in self._decoded(BLOCK_BYTES // 16 if short_start else BLOCK_BYTES):
            data = carried + data
            if self.lone_returns is None:
                self.lone_returns = bool(re.search(rb"\r[^\n]", data[: 1 << 18]))
            end = len(data) if ended else _last_line_end(data, self.lone_returns)
            block, carried = data[:end], data[end:]
            limits.check(len(carried), limits.LINE_BYTES, "The length of a line in bytes", "Is this file a table?")
            if self.lone_returns:
                block = re.sub(rb"\r+\n|\r", b"\n", block)
            if b"\0" in block or b"\x1a" in block:  # Padding, and the end mark of DOS programs.
                block = block.translate(None, b"\0\x1a")
            if block:
                yield block

    def _decoded(self, step: int) -> Iterator[tuple[bytes, bool]]:
        start, ended, decoder = 0, False, None
        while not ended:
            self.file.seek(start + step)
            size = step + len(self.file.readline(1 << 20))  # Reading up to a line end saves copying later.
            self.file.seek(start)
            data = self.file.read(size)
            start, ended, step = start + size, len(data) < size, BLOCK_BYTES
            if self.encoding not in (None, "utf-8", "cp1252") or not data.isascii() or b"\0" in data[:100]:
                self.encoding = self.encoding or _encoding(data, self.legacy)
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                try:
                    data = decoder.decode(data, ended).replace("\ufeff", "").encode()
                except UnicodeError as error:
                    raise InputError(f"The file is not {self.encoding} throughout. Name its --encoding.") from error
            yield data, ended


def _encoding(data: bytes, legacy: str) -> str:
    from charset_normalizer import from_bytes

    wide = data.count(b"\0", 0, 1000) > min(len(data), 1000) / 5
    codes = (
        ["utf_16", "utf_16_le", "utf_16_be"] if wide or data[:2] in (b"\xff\xfe", b"\xfe\xff") else ["utf_8", legacy]
    )
    matches = from_bytes(data[: len(data) // 2 * 2] if wide else data, cp_isolation=codes, threshold=10)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise InputError("The file is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding (--encoding).")
    return codecs.lookup(match.encoding).name


def _last_line_end(data: bytes, lone_returns: bool) -> int:
    last = end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1) if lone_returns else -1) + 1
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    while quotes % 2 and end > max(0, last - 4 * limits.CELL_CHARACTERS):
        previous = data.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - data.count(b'"', previous, end), previous
    return last if quotes % 2 else end
