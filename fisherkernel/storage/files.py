"""Files' names, faults that name them, and replacing them whole."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .._utils.errors import InputError, message_parts, ways_of
from .._utils.files import FilePath, draft_of

_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile, NotImplementedError)


class FileError(InputError):
    """A fault in a file, whose message starts with the file's name."""


def is_gzipped(path: FilePath) -> bool:
    """bgzip, which genomes and VCFs are packed with, writes valid gzip."""
    return Path(path).suffix.lower() in (".gz", ".bgz", ".bgzf")


def _unpacked(path: FilePath) -> Path:
    return Path(Path(path).stem if is_gzipped(path) else path)


def suffix_of(path: FilePath) -> str:
    """The suffix in lower case, behind any `.gz`."""
    return _unpacked(path).suffix.lower()


def stem_of(path: FilePath) -> str:
    return _unpacked(path).stem


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name in front of whatever is found wrong with it."""
    try:
        yield
    except FileError:
        raise
    except UnicodeDecodeError:
        raise FileError(f"{path}: this is not UTF-8 text; save it as UTF-8.") from None
    except _DAMAGE as error:
        raise FileError(f"{path}: the file is truncated or damaged ({error}).") from error
    except (ValueError, csv.Error) as error:
        raise FileError(f"{path}: ", *message_parts(error), ways=ways_of(error)) from error


@contextmanager
def replacing(path: FilePath, mode: str = "wb") -> Iterator[IO[Any]]:
    """Write to a new file that takes the place of `path` only once it is complete."""
    options: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    if Path(path).exists() and not Path(path).is_file():
        with open(path, mode, **options) as stream:
            yield stream
        return
    with draft_of(path) as draft, draft.open(mode, **options) as stream:
        yield stream
