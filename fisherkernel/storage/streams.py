"""Files as streams, within limits that keep a small file from filling the memory."""

import codecs
import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .._utils.errors import InputError, Setting, input_error
from .files import FilePath, is_gzipped

LONGEST_LINE = 20_000_000
# Data shrinks some 3 to 30 times. A file may unpack to FREE_SIZE whatever its own size.
MOST_COMPRESSION, FREE_SIZE = 200, 50_000_000
_BLOCK = 1 << 20


def refuse_bomb(size: int, packed_size: int) -> None:
    if size > max(FREE_SIZE, MOST_COMPRESSION * packed_size):
        raise ValueError(
            f"it unpacks to over {MOST_COMPRESSION} times its size, which is the limit. If it is "
            "sound, unpack it first."
        )


class _Limited(io.RawIOBase):
    """Passes bytes on until the file has grown too much or, in text, a line has."""

    def __init__(self, stream: io.BufferedIOBase, file: IO[bytes], limits_lines: bool) -> None:
        self._stream, self._file, self._limits_lines = stream, file, limits_lines
        self._size = self._line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._stream.read(min(len(buffer), _BLOCK))
        self._size += len(block)
        refuse_bomb(self._size, self._file.tell())
        if self._limits_lines:
            self._measure(block)
        buffer[: len(block)] = block
        return len(block)

    def _measure(self, block: bytes) -> None:
        ends = [at for at in map(block.find, (b"\n", b"\r")) if at >= 0]
        self._line += min(ends, default=len(block))
        if self._line > LONGEST_LINE:
            raise ValueError(f"a line is longer than the limit of {LONGEST_LINE:,} bytes.")
        if ends:
            self._line = len(block) - 1 - max(map(block.rfind, (b"\n", b"\r")))


@contextmanager
def open_bytes(path: FilePath, limits_lines: bool = False) -> Iterator[io.BufferedReader]:
    with Path(path).open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if is_gzipped(path) else file
        yield io.BufferedReader(_Limited(stream, file, limits_lines), _BLOCK)


@contextmanager
def open_text(
    path: FilePath, encoding: str | None = None, *, limits_lines: bool = True
) -> Iterator[IO[str]]:
    try:
        name = codecs.lookup(encoding or "utf-8").name
        "".encode(name)
    except LookupError:
        raise InputError(Setting("encoding", encoding), " is not an encoding of text.") from None
    advice = "Give its encoding with {encoding}, such as cp1252 or utf-16."
    not_text = input_error(f"this is not {encoding or 'UTF-8'} text.", advice)
    with open_bytes(path, limits_lines) as stream:
        if not name.startswith(("utf-16", "utf-32")) and stream.peek(2)[1:2] == b"\0":
            raise not_text
        try:
            yield io.TextIOWrapper(stream, "utf-8-sig" if name == "utf-8" else name)
        except UnicodeError:
            raise not_text from None
