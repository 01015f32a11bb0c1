"""Checks on output files, made before the work and not after it."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from ..io.readers.listing import list_files


def require_writable(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Each output needs a folder, and must be neither an input nor another output."""
    paths = list(filter(None, outputs))
    for path in paths:
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise ValueError(f"{path} cannot be written: it is a folder, or its folder is missing.")
        if path.is_file() and any(map(path.samefile, _files_of(inputs, path))):
            raise ValueError(f"{path} is an input, and would be overwritten; name another output.")
    for first, second in combinations(paths, 2):
        if first.resolve() == second.resolve():
            raise ValueError(f"{first} is named for two outputs.")


def _files_of(inputs: Sequence[Path | None], output: Path) -> Iterator[Path]:
    for path in filter(None, inputs):
        if path.is_file():
            yield path
        elif path.is_dir():
            try:
                listing = list_files([path])
            except ValueError:
                # The reader will say what is wrong with the folder, or will leave a table out.
                if output.resolve().is_relative_to(path.resolve()):
                    yield output
            else:
                yield from (entry.path for entry in listing.entries + listing.labels)
