"""CSV and TSV tables, with a row for each time step or for each sequence."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._utils.types import Array
from ..files import FilePath, naming, suffix_of
from .dataset import Dataset, as_text, counted, refuse_repeats
from .grid import Grid, read_grid
from .numbers import is_missing, is_number, parse_numbers, parse_times, without_padding

_NUMBERED = re.compile(r"(\D*)(\d+)")


def read_table(
    path: FilePath,
    *,
    id_column: str | None = None,
    time_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    columns: Sequence[str] | None = None,
) -> Dataset:
    """Read a table of series or of sequences, or a UCR `.tsv` file.

    A table with a time column, or whose ids mostly repeat, has a row for each step and a column
    for each channel. Any other has a row for each item: a sequence in one cell, or a number in
    each. Columns get their roles from the arguments, or else from their names. `columns` picks
    the columns that hold the values, in this order.
    """
    chosen = {"id": id_column, "time": time_column, "label": label_column, "group": group_column}
    with naming(path):
        grid = read_grid(path, (*chosen.values(), *(columns or ())))
        if grid.header is None:
            if columns:
                raise ValueError(f"there is no header in which to find {', '.join(columns[:5])}.")
            roles = _roles_by_content(grid, grid.roles(chosen, set()), suffix_of(path) != ".csv")
            return _by_item(grid, roles, _others(grid, roles))
        picked = [grid.find(name) for name in columns or ()]
        roles = grid.roles(chosen, set(picked))
        if "id" not in roles and "time" in roles and "group" in roles:
            roles["id"] = roles["group"]
        elif "id" not in roles and not grid.header[0]:
            roles["id"] = 0
        # A first column with no name is the row index that pandas and R write.
        values = picked or [index for index in _others(grid, roles) if index or grid.header[0]]
        ids = grid.column(roles["id"]) if "id" in roles else counted(len(grid.rows))
        if "sequence" not in roles and ("time" in roles or len(set(ids)) <= len(ids) / 2):
            return _by_step(grid, roles, values)
        refuse_repeats(ids, "in a table that has a row for each item")
        steps = None if picked else _numbered_steps(grid, roles, values)
        data = _by_item(grid, roles, steps or values)
    # Numbered steps need no names to be put in order, and other data may have more or fewer.
    return replace(data, columns=None) if steps else data


def _others(grid: Grid, roles: dict[str, int]) -> list[int]:
    return [index for index in range(len(grid.rows[0])) if index not in roles.values()]


def _is_text(cells: list[str]) -> bool:
    return 2 * sum(is_number(cell) or is_missing(cell) for cell in cells[:500]) <= len(cells[:500])


def _roles_by_content(grid: Grid, roles: dict[str, int], label_first: bool) -> dict[str, int]:
    """Roles in a table with no header."""
    free = _others(grid, roles)
    text = [index for index in free if _is_text(grid.column(index))]
    if text and len(free) <= min(3, len(text) + 1):
        roles["sequence"] = max(text, key=lambda index: sum(map(len, grid.column(index))))
        text = [index for index in free if index != roles["sequence"]]
    for index in text:
        cells = grid.column(index)
        role = "label" if len(set(cells)) < len(cells) * 0.75 else "id"
        if roles.setdefault(role, index) != index:
            raise ValueError(
                "there is no header, and the roles of the columns are unclear: add one."
            )
    if "label" not in roles and "sequence" not in roles and (free := _others(grid, roles)):
        whole = [
            i
            for i in free
            if all(re.fullmatch(r"[-+]?\d+([.,]0*(e\+00)?)?", c) for c in grid.column(i))
        ]
        if free[0] in whole and (label_first or whole == free[:1]):
            roles["label"] = free[0]
        elif whole == free[-1:]:
            roles["label"] = free[-1]
        elif free[0] in whole or free[-1] in whole:
            raise ValueError("there is no header to say which column is the label: add one.")
    return roles


def _numbered_steps(grid: Grid, roles: dict[str, int], values: list[int]) -> list[int] | None:
    """Columns named like t1, t2, ... go by their numbers, and no other may stand among them."""
    header = grid.header or []
    matches = {index: _NUMBERED.fullmatch(header[index].casefold()) for index in values}
    numbered = {index: match for index, match in matches.items() if match}
    if "sequence" in roles or len(numbered) < max(len(values) / 2, 3):
        return None
    prefix = next(iter(numbered.values()))[1]
    for index in values:
        if index not in numbered or numbered[index][1] != prefix:
            raise ValueError(
                f"the column {header[index]!r} stands among the steps {prefix}1, {prefix}2, ... "
                "Name it id, label or group, or choose the columns that hold the values."
            )
    return sorted(values, key=lambda index: int(numbered[index][2]))


def _numbers(grid: Grid, values: list[int]) -> Array:
    if not values:
        raise ValueError("no column is left to hold the values.")

    def place(cell: int) -> str:
        row, index = cell // len(values), values[cell % len(values)]
        return f"line {grid.lines[row]}, column {grid.header[index] if grid.header else index + 1},"

    cells = [row[index] for row in grid.rows for index in values]
    return parse_numbers(cells, place, grid.delimiter).reshape(len(grid.rows), len(values))


def _names(grid: Grid, values: list[int]) -> list[str] | None:
    return [grid.header[index] for index in values] if grid.header else None


def _by_item(grid: Grid, roles: dict[str, int], values: list[int]) -> Dataset:
    cells = {role: grid.column(index) for role, index in roles.items()}
    if "sequence" not in cells and len(values) == 1 and _is_text(grid.column(values[0])):
        cells["sequence"] = grid.column(values[0])
    if "sequence" in cells:
        items, names = _sequences(cells["sequence"], grid.lines), None
    else:
        items, names = list(map(without_padding, _numbers(grid, values))), _names(grid, values)
    for item, line in zip(items, grid.lines, strict=True):
        if len(item) < (1 if "sequence" in cells else min(len(values), 2)):
            raise ValueError(f"line {line} holds no sequence. Is it a note, or a wrapped line?")
    ids = cells.get("id") or counted(len(items))
    return Dataset(items, ids, as_text(cells.get("label")), as_text(cells.get("group")), names)


def _sequences(cells: list[str], lines: list[int]) -> list[Any]:
    """Strings of letters or, where cells hold spaces, lists of numbers or of words."""
    words = [cell.split() for cell in cells]
    if 2 * sum(len(own) > 1 for own in words) <= len(words):
        return ["".join(own).rstrip("*") for own in words]
    if not all(is_number(word) for own in words for word in own):
        return words
    pairs = zip(words, lines, strict=True)
    return [parse_numbers(own, lambda _, line=line: f"line {line}") for own, line in pairs]  # type: ignore[misc]


def natural_order(name: str) -> tuple[list[Any], str]:
    """A key that puts item2 before item10, in either letter case."""
    parts = re.split(r"(\d{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _by_step(grid: Grid, roles: dict[str, int], values: list[int]) -> Dataset:
    if "id" not in roles:
        raise ValueError("the table has a time column, but no id column to tell the items apart.")
    rows_of = defaultdict(list)
    for row, name in enumerate(grid.column(roles["id"])):
        if not name:
            raise ValueError(f"line {grid.lines[row]} has no id.")
        rows_of[name].append(row)
    symbolic = len(values) == 1 and _is_text(grid.column(values[0]))
    table = np.array(grid.column(values[0]), object) if symbolic else _numbers(grid, values)
    times = np.arange(len(table))
    if "time" in roles:
        times = parse_times(grid.column(roles["time"]), lambda row: f"line {grid.lines[row]}")
    # In the order of the ids, so that the order of the rows changes nothing.
    ids, items = sorted(rows_of, key=natural_order), []
    for name in ids:
        rows = np.array(rows_of[name])[np.argsort(times[rows_of[name]], kind="stable")]
        for first in rows[1:][np.diff(times[rows]) == 0][:1]:
            raise ValueError(f"line {grid.lines[first]} repeats a time of the id {name!r}.")
        items.append(table[rows].tolist() if symbolic else without_padding(table[rows]))
    labels, groups = (
        as_text(_one_value(grid, roles[role], name, rows_of[name]) for name in ids)
        if role in roles
        else None
        for role in ("label", "group")
    )
    return Dataset(items, ids, labels, groups, _names(grid, values))


def _one_value(grid: Grid, column: int, name: str, rows: list[int]) -> str:
    found = sorted({grid.rows[row][column] for row in rows} - {""})
    if len(found) > 1:
        title = (grid.header or [])[column]
        raise ValueError(f"the id {name!r} has both {found[0]!r} and {found[1]!r} as its {title}.")
    return found[0] if found else ""
