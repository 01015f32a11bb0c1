"""The column that says where items come from, such as a mouse or a machine, whatever its name."""

from itertools import combinations

import numpy as np
import pandas as pd

from .._utils.types import Array
from .layout import Layout
from .rows import chance_of_same, nearly_gives
from .rules import AS_ASKED, CONSTANT, NO_STEP, NOT_CHOSEN
from .spelling import is_number, plain_number
from .table import Table

# Values that are shared by few items must be this unlikely to have one label by chance.
_CHANCE = 0.01
_MOST_FACTS, _MOST_PAIRED = 100, 10
# Among more sources than this, none gives most of the items.
_FEW_SOURCES = 20


def skipped_as_asked(layout: Layout) -> list[str]:
    return [name for name, reason in layout.skipped.items() if reason == AS_ASKED]


def item_facts(table: Table, layout: Layout, skipped: dict[str, str]) -> pd.DataFrame:
    """A row for each item, of the `skipped` columns that describe whole items."""
    is_long = layout.form == "long"
    reasons = (CONSTANT,) if is_long else (NO_STEP, NOT_CHOSEN)
    names = [name for name, reason in skipped.items() if reason in reasons][:_MOST_FACTS]
    asked = [name for name, reason in skipped.items() if reason == AS_ASKED][:_MOST_FACTS]
    for name in filter(None, map(table.get, asked)):
        if not is_long or _is_constant(table, name, layout.ids):
            names.append(name)
    names += layout.ids if len(layout.ids) > 1 else []
    names = [name for name in filter(None, map(table.get, names)) if table.kind(name) != "array"]
    if layout.form == "columns" or not names:
        return pd.DataFrame()
    firsts = pd.Series(table.key(layout.ids)).drop_duplicates().index if is_long else slice(None)
    return pd.DataFrame({name: table.text(name, firsts) for name in names})


def _is_constant(table: Table, name: str, ids: list[str]) -> bool:
    return table.kind(name) != "array" and table.n_distinct(*ids, name) == table.n_distinct(*ids)


def source_among(facts: pd.DataFrame, labels: Array) -> pd.Series | None:
    """The coarsest column whose values are shared by items that all have one label, or nearly.

    `facts` has a row for each item. Failing one column, two may do, such as a cage and an ear tag.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return None
    numbers = [float(plain_number(label)) for label in classes.astype(str) if is_number(label)]
    is_regression = not all(map(float.is_integer, numbers))
    columns = [values.reset_index(drop=True) for _, values in facts.items()]
    source = _coarsest(columns, codes, is_regression)
    if source is not None:
        return source
    # Beside a column that spells the label, any other would seem to mark sources.
    halves = [c for c in columns[:_MOST_PAIRED] if not nearly_gives(pd.factorize(c)[0], codes)]
    pairs = [(a + "/" + b).rename(f"{a.name}/{b.name}") for a, b in combinations(halves, 2)]
    pairs = [pair for pair in pairs if 3 * len(classes) <= pair.nunique() <= len(labels) / 2]
    return _coarsest(pairs, codes, is_regression)


def _coarsest(columns: list[pd.Series], labels: Array, is_regression: bool) -> pd.Series | None:
    """One that leaves a class with a single source, as a dose of 0 does, comes last.

    A column that only spells the classes is no source, but one with a value for each target of a
    regression is.
    """
    ranks = {}
    for place, values in enumerate(columns):
        filled = (values != "").to_numpy()
        if 2 * filled.sum() <= len(labels):
            continue
        rows = pd.DataFrame({"key": pd.factorize(values[filled])[0], "label": labels[filled]})
        n_values = rows.key.nunique()
        n_shared = len(rows) - n_values
        is_telling = 2 * n_shared >= len(labels) or chance_of_same(labels) ** n_shared < _CHANCE
        is_finer = n_values > rows.label.nunique() or is_regression
        is_pure = len(rows.drop_duplicates()) == n_values
        has_several = rows.groupby("key").label.first().value_counts().min() > 1
        is_nearly = has_several and nearly_gives(rows.key.to_numpy(), rows.label.to_numpy())
        # Such as the days to a death, which are -1 for all who live.
        has_default = n_values > _FEW_SOURCES and 2 * np.bincount(rows.key).max() > len(rows)
        if is_telling and is_finer and (is_pure or is_nearly) and not has_default:
            ranks[place] = not has_several, n_values
    return columns[min(ranks, key=ranks.__getitem__)] if ranks else None
