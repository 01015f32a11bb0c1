"""Tables for the terminal, for spreadsheets and for other programs."""

import csv
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._utils.types import Array
from ..evaluation.tasks import Answers, Measures
from ..io import Dataset
from ..io.files import replacing
from ..tables.spelling import is_number
from .messages import printable

# Tables of text by their titles, each with its header first.
Tables = dict[str, list[list[str]]]


def tables_of(summary: Measures) -> Tables:
    figures = [
        [name.replace("_", " "), f"{value:.4g}"]
        for name, value in summary.items()
        if isinstance(value, float)
    ]
    tables = {f"{summary['n_items']} items, {summary['method']}": [["measure", "value"], *figures]}
    for key, title in (("folds", "By fold"), ("classes", "By class")):
        if rows := summary.get(key):
            header = [name.replace("_", " ") for name in rows[0]]
            tables[title] = [header, *(list(map(_cell, row.values())) for row in rows)]
    if "confusion" in summary:
        labels = [row["label"] for row in summary["classes"]]
        counts = zip(labels, summary["confusion"], strict=True)
        confusion = [[label, *map(str, row)] for label, row in counts]
        tables["Confusion matrix (rows: true; columns: predicted)"] = [["", *labels], *confusion]
    return tables


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def print_tables(tables: Tables) -> None:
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
