"""How loops are compiled, and cached on disk."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from .._utils.files import draft_of

# Loops inline each other across files, while numba watches only a function's own.
_SOURCES = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))
_STAMP = sha256(numba.__version__.encode() + _SOURCES).digest()


class _CheckedFiles:
    """A file for each signature, behind a checksum of the sources and of its own content."""

    def __init__(self, stem: Path) -> None:
        self.stem = stem

    def _path(self, key: tuple[object, ...]) -> Path:
        return Path(f"{self.stem}.{sha256(repr(key[:2]).encode()).hexdigest()[:16]}.nbc")

    def load(self, key: tuple[object, ...]) -> object:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            if content[:32] == sha256(_STAMP + content[32:]).digest():
                return pickle.loads(content[32:])
        return None

    def save(self, key: tuple[object, ...], data: object) -> None:
        content = dumps(data)
        with suppress(OSError), draft_of(self._path(key)) as draft:
            draft.write_bytes(sha256(_STAMP + content).digest() + content)


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(Path(self.cache_path, self._impl.filename_base))


def compiled(function: Callable[..., Any], **options: object) -> Callable[..., Any]:
    """Compile on first use, free of the GIL, and cache on disk where there is a place to write.

    There is no `fastmath`, which would turn −inf into NaN.
    """
    loop = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):
        loop._cache = _Cache(function)  # noqa: SLF001  (numba has no public way to set a cache)
    return loop


def borrowing(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a short loop that makes no array: counting references would cost more than its work."""
    return compiled(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a helper of compiled loops that is too small to be worth a call."""
    return numba.njit(inline="always")(function)
