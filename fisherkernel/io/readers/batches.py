"""Many small tables with one header, parsed as one text, since each parse has a cost of its own."""

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ...storage.files import is_gzipped
from ...storage.streams import open_text
from ...tables.frames import Part
from ...tables.table import Table
from .delimited import Opener, has_footers
from .options import Options

_SMALL_FILE, _BATCH_BYTES = 200_000, 8_000_000


def batches(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """The first file alone, so that a fault in it is found at once; and then runs of small ones."""
    batch, total = [paths[0]], _BATCH_BYTES
    for path in paths[1:]:
        size = path.stat().st_size
        # A compressed file may be far larger than it looks.
        size = size if size < _SMALL_FILE and not is_gzipped(path) else _BATCH_BYTES
        if total + size > _BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(path)
        total += size
    yield batch


def parsed_together(
    paths: list[Path], options: Options, parse: Callable[[Opener, int], Table]
) -> Part:
    """One table, whose rows have the numbers of their lines in their own files.

    It raises a ValueError wherever a file might read otherwise if it were alone.
    """
    headers, bodies = set(), []
    for path in paths:
        with open_text(path, options.encoding) as file:
            header, _, body = file.read().partition("\n")
        headers.add(header)
        bodies.append(body.rstrip("\n"))
    if len(headers) > 1:
        raise ValueError("The first lines differ.")
    text = "\n".join([*headers, *bodies, ""]).encode()
    table = parse(lambda: io.TextIOWrapper(io.BytesIO(text), "utf-8"), len(text))
    counts = np.array([body.count("\n") + 1 for body in bodies])
    lines = table.frame.index.to_numpy()
    # Titles, rows of units, blank rows and cells of several lines all upset the count.
    is_plain = table.header and len(lines) == counts.sum() and lines[0] == 2
    if not is_plain or has_footers(table.frame.iloc[counts.cumsum() - 1]):
        raise ValueError("Not every line below the first is a row.")
    table.frame.index = lines - (counts.cumsum() - counts).repeat(counts)
    return table, counts.tolist()
