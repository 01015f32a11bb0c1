"""A sheet of an Excel workbook. It has titles and blank rows as text has, so it is read as text."""

import csv
import io
import os
import re
from contextlib import closing
from itertools import islice
from typing import Any

from ..._utils.errors import InputError
from ..._utils.extras import require
from ...storage.files import FilePath
from ...storage.numeric import checked_archive
from ...storage.streams import refuse_bomb
from ...tables.spelling import listed

_NOTES = re.compile(r"read ?me|notes?|info|about|legend|licen[cs]e", re.IGNORECASE)


def sheet_as_text(path: FilePath, name: str | None) -> str:
    """With tabs between the cells. An error such as #DIV/0! stays what it is."""
    openpyxl = require("openpyxl", "tables")
    with checked_archive(path) as archive:
        refuse_bomb(sum(part.file_size for part in archive.infolist()), os.path.getsize(path))
        try:
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
                sheet = _chosen_sheet(book.worksheets, name)
                rows = [list(map(_on_one_line, row)) for row in _rows(sheet)]
                # A sheet that is read as a stream does not list its merged cells.
                source = archive.read(sheet._worksheet_path).decode(errors="replace")  # noqa: SLF001
        except (KeyError, SyntaxError, TypeError) as error:
            raise ValueError(f"this is no Excel workbook, or it is damaged ({error}).") from error
    for cells in re.findall(r'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source):
        column, top, _, bottom = openpyxl.utils.range_boundaries(cells)
        for above, row in zip(rows[top - 1 : bottom], rows[top:bottom], strict=False):
            if column <= min(len(above), len(row)):
                row[column - 1] = above[column - 1]
    # A note beside the table makes its row longer than the header, which is among the first.
    width = max(map(len, rows), default=0)
    rows[:50] = [row + [None] * (width - len(row)) for row in rows[:50]]
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _on_one_line(cell: object) -> object:
    return " ".join(cell.splitlines()) if isinstance(cell, str) else cell


def _rows(sheet: Any) -> Any:
    # Some programs state a wrong size.
    sheet.reset_dimensions()
    return sheet.iter_rows(values_only=True)


def _chosen_sheet(sheets: list[Any], name: str | None) -> Any:
    if name is not None:
        chosen = [sheet for sheet in sheets if sheet.title.casefold() == name.casefold()]
    else:
        chosen = [sheet for sheet in sheets if len(sheets) == 1 or _holds_a_table(sheet)]
    if len(chosen) != 1:
        cause = f"it is unclear which of its sheets to read: {listed(s.title for s in sheets)}."
        raise InputError(cause, ways=[{"sheet": sheet.title} for sheet in chosen or sheets])
    return chosen[0]


def _holds_a_table(sheet: Any) -> bool:
    """A sheet of notes says so by its name, or has hardly a row of several cells."""
    n_cells = [sum(cell is not None for cell in row) for row in islice(_rows(sheet), 50)]
    return not _NOTES.fullmatch(sheet.title.strip()) and sum(n > 1 for n in n_cells) > 1
