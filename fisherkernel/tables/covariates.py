"""Each item's covariates, from the columns or the stacked variables that the user named."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from .._utils.errors import InputError, Setting
from .._utils.types import Array
from .column import MOST_CLASSES
from .layout import Layout
from .names import plain_name
from .rows import Rows, in_time_order
from .spelling import MISSING, counted, is_missing, without_markers
from .steps import variable_places
from .table import MissingColumnError, Table, parse_numbers


def with_covariates(table: Table, layout: Layout, known: Layout) -> Layout:
    """With the categories among its covariates: those that a model has as such, or else text."""
    if not layout.covariates:
        return layout
    if layout.form == "columns":
        raise InputError(Setting("covariates"), " does not apply, since each column is a series.")
    spelled = {plain_name(name): name for name in known.covariates}
    names = [spelled.get(plain_name(name), name) for name in layout.covariates]
    layout = replace(layout, covariates=names)
    if known.covariates:
        return replace(layout, categories=known.categories)
    cells = _cells(table, layout)
    return replace(layout, categories=[name for name in names if _is_category(name, cells[name])])


def _is_category(name: str, cells: Array) -> bool:
    kind = Table(pd.DataFrame({name: cells})).kind(name)
    if kind in ("date", "array"):
        raise ValueError(f"the covariate {name!r} holds {kind}s, not numbers or categories.")
    # Such as the wards 1, 2 and ICU. A stray word among measurements is a fault.
    counts = Counter(filter(None, cells))
    recurring = [cell for cell, count in counts.items() if count > 1 and not is_missing(cell)]
    has_words = bool(recurring) and bool(np.isnan(parse_numbers(recurring, None)).any())
    return kind != "number" or (has_words and len(counts) <= MOST_CLASSES)


def covariates_in(table: Table, layout: Layout, ids: list[str]) -> list[dict[str, object]]:
    """A dict for each item, in which None is missing."""
    columns = []
    for name, cells in _cells(table, layout).items():
        if name in layout.categories:
            columns.append([cell or None for cell in cells])
            continue

        def place(item: int, name: str = name) -> str:
            return f"the covariate {name!r} of the item {ids[item]!r}"

        numbers = parse_numbers(cells, place)
        columns.append([None if number != number else number for number in numbers.tolist()])
    return [dict(zip(layout.covariates, row, strict=True)) for row in zip(*columns, strict=True)]


def _cells(table: Table, layout: Layout) -> dict[str, Array]:
    """For each covariate, the text of each item's first value in time; "" if it has none."""
    is_long = layout.form == "long"
    rows = Rows.in_file_order(table.key(layout.ids) if is_long else np.arange(len(table)))
    variables = variable_places(table, layout, layout.covariates) if layout.stacked_by else None
    by_name = {}
    for index, name in enumerate(layout.covariates):
        column, filled = table.get(name), rows
        if column is None:
            if variables is None or index not in variables:
                raise _absent(table, layout, name)
            column, filled = layout.values[0], rows.without(variables != index)
        filled = filled.without(_is_blank(table, layout, column))
        by_name[name] = np.full(len(rows.starts), "", object)
        if len(filled.order):
            if layout.time:
                filled = in_time_order(table, filled, layout.time, layout.date_format)[0]
            firsts = filled.order[filled.starts]
            by_name[name][rows.key[firsts]] = table.text(column, firsts)
    return by_name


def _is_blank(table: Table, layout: Layout, name: str) -> Array:
    """A category may be called "none"."""
    texts = pd.Series(table.distinct(name))
    is_blank = texts.str.lower().isin(set(MISSING) - {"none"}).to_numpy()
    if layout.missing:
        numbers = parse_numbers(texts, None)
        is_marked = np.isnan(without_markers(numbers, layout.missing)) != np.isnan(numbers)
        is_blank = is_blank | is_marked
    return is_blank[table.coded(name)[0]]


def _absent(table: Table, layout: Layout, name: str) -> MissingColumnError:
    item = (table.ids(layout.ids, np.array([0])) or counted(1))[0]
    what = "column or variable" if layout.stacked_by else "column"
    return MissingColumnError(
        f"the item {item!r} has no covariate {name!r}, since there is no such {what}.",
        " If its values are unknown, add it and leave it empty.",
    )
