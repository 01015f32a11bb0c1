"""Tables for the terminal, for spreadsheets and for other programs."""

import csv
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._utils.types import Array
from ..io import Dataset
from ..io.files import replacing
from ..tables.spelling import is_number
from .messages import printable


def print_tables(tables: dict[str, list[list[str]]]) -> None:
    # Wide enough never to cut a cell short. rich would answer a closed pipe by exiting.
    text = io.StringIO()
    console = Console(file=text, width=100_000, force_terminal=sys.stdout.isatty())
    for title, (header, *rows) in tables.items():
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for index, name in enumerate(header):
            table.add_column(Text(printable(name)), justify="right" if index else "left")
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print(Text(title, style="bold"), table, "", sep="\n")
    sys.stdout.write(text.getvalue())


def inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    risky = isinstance(cell, str) and len(cell) > 1 and cell.lstrip()[:1] in tuple("=+-@")
    return f"'{cell}" if risky and not is_number(cell) else cell


def write_tsv(path: Path | None, rows: Iterable[Sequence[Any]]) -> None:
    with nullcontext(sys.stdout) if path is None else replacing(path, "w") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerows(map(inert, row) for row in rows)


def write_answers(path: Path | None, data: Dataset, answers: dict[str, Any]) -> None:
    """A row for each item. Only the confidence is rounded, and NaN is an empty cell."""
    columns = {"id": data.ids, **(data.timeline or {})}
    for name, values in answers.items():
        cells = ["" if value != value else value for value in values.tolist()]
        columns[name] = (
            [c if c == "" else f"{c:.4f}" for c in cells] if name == "confidence" else cells
        )
    write_tsv(path, chain([list(columns)], zip(*columns.values(), strict=True)))


def write_npy(path: Path, n_rows: int, blocks: Iterator[Array]) -> None:
    """Write blocks of rows as they come."""
    with replacing(path) as stream:
        dtype = None
        for block in blocks:
            if dtype is None:
                dtype = block.dtype
                header = {
                    "descr": dtype.str,
                    "fortran_order": False,
                    "shape": (n_rows, block.shape[1]),
                }
                np.lib.format.write_array_header_1_0(stream, header)
            stream.write(np.ascontiguousarray(block, dtype).data)


def write_libsvm(path: Path, labels: Sequence[str], rows: Iterable[Array]) -> None:
    """LIBSVM's precomputed format: the label, 0:<row number>, then <column>:<kernel> from 1."""
    with replacing(path, "w") as stream:
        for number, (label, row) in enumerate(zip(labels, rows, strict=True), 1):
            values = " ".join(f"{column}:{value!r}" for column, value in enumerate(row.tolist(), 1))
            stream.write(f"{label} 0:{number} {values}\n")
