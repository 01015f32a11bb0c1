"""Tables and pictures, for spreadsheets and for other programs."""

import csv
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from .._utils.types import Array
from ..evaluation.figures import picture_bytes
from ..evaluation.tasks import Answers
from ..io import Dataset
from ..storage.files import replacing
from ..tables.spelling import is_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if isinstance(cell, str) and len(cell) > 1 and cell.lstrip().startswith(tuple("=+-@")):
        return cell if is_number(cell) else f"'{cell}"
    return cell


def writing(path: Path | None) -> AbstractContextManager[IO[str]]:
    return nullcontext(sys.stdout) if path is None else replacing(path, "w")


def write_tsv(path: Path | None, rows: Iterable[Sequence[object]]) -> None:
    with writing(path) as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerows(map(_inert, row) for row in rows)


def write_answers(path: Path | None, data: Dataset, answers: Answers) -> None:
    """A row for each item. Only the confidence is rounded, and NaN is an empty cell."""
    columns = {"id": data.ids, **(data.timeline or {})}
    for name, values in answers.items():
        cells = ["" if value != value else value for value in values.tolist()]
        if name == "confidence":
            cells = [cell if cell == "" else f"{cell:.4f}" for cell in cells]
        columns[name] = cells
    write_tsv(path, chain([list(columns)], zip(*columns.values(), strict=True)))


def save_picture(figure: "Figure", path: Path) -> None:
    with replacing(path) as stream:
        stream.write(picture_bytes(figure, path.suffix[1:] or "png"))


def write_npy(path: Path, n_rows: int, blocks: Iterator[Array]) -> None:
    """Write blocks of rows as they come."""
    first = next(blocks)
    header = {"descr": first.dtype.str, "fortran_order": False, "shape": (n_rows, first.shape[1])}
    with replacing(path) as stream:
        np.lib.format.write_array_header_1_0(stream, header)
        for block in chain([first], blocks):
            stream.write(np.ascontiguousarray(block, first.dtype).data)


def write_libsvm(path: Path, labels: Sequence[str], rows: Iterable[Array]) -> None:
    """LIBSVM's precomputed format: the label, 0:<row number>, then <column>:<kernel> from 1."""
    with replacing(path, "w") as stream:
        for number, (label, row) in enumerate(zip(labels, rows, strict=True), 1):
            values = " ".join(f"{column}:{value!r}" for column, value in enumerate(row.tolist(), 1))
            stream.write(f"{label} 0:{number} {values}\n")
