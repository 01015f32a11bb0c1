"""Opening files that may be gzipped, and replacing files whole."""

import gzip
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

FilePath = str | os.PathLike[str]


def open_binary(path: FilePath) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if Path(path).suffix.lower() == ".gz" else Path(path).open("rb")


@contextmanager
def draft_of(path: FilePath) -> Iterator[Path]:
    """A new file's path. It takes the place of `path` only if the block completes."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
