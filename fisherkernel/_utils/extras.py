"""Optional dependencies."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs the '{extra}' extra ({error}). "
            f'In a clone of fisherkernel, run: pip install ".[{extra}]"'
        ) from error
