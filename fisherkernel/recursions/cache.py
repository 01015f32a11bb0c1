"""Compiled loops on disk: a file for each signature and processor, behind a checksum."""

import pickle
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import numba
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.codegen import Codegen
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from .._utils.files import draft_of

_HERE = Path(__file__).parent
# Loops inline each other across files, so an edit to any of them outdates all.
_SOURCES = b"".join(map(Path.read_bytes, sorted(_HERE.rglob("*.py"))))
_STAMP = sha256(numba.__version__.encode() + _SOURCES).digest()


def _folders() -> list[Path]:
    """All are read, so a user who cannot write to the first still gains from it."""
    installation = Path("fisherkernel", sha256(bytes(_HERE)).hexdigest()[:16])
    if numba.config.CACHE_DIR:
        return [numba.config.CACHE_DIR / installation]
    return [_HERE / "__pycache__", user_cache_dir("numba", False) / installation]


class Cache(NullCache):
    """Unlike numba's own, it notices a damaged file, and reads where it cannot write."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _paths(self, signature: object, codegen: Codegen) -> list[Path]:
        key = repr((signature, codegen.magic_tuple(), sys.implementation.cache_tag))
        name = f"{self.name}.{sha256(key.encode()).hexdigest()[:16]}.nbc"
        return [folder / name for folder in _folders()]

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError):
                content = path.read_bytes()
                if content[:32] == sha256(_STAMP + content[32:]).digest():
                    return CompileResult._rebuild(context, *pickle.loads(content[32:]))  # noqa: SLF001
        return None

    def save_overload(self, signature: object, result: CompileResult) -> None:
        content = dumps(result._reduce())  # noqa: SLF001
        for path in self._paths(signature, result.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with draft_of(path) as draft:
                    draft.write_bytes(sha256(_STAMP + content).digest() + content)
                return
