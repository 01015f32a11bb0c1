"""The column that says where items come from, such as a mouse or a machine, whatever its name."""

import numpy as np
import pandas as pd

from .._utils.types import Array
from .layout import Layout
from .rows import chance_of_same, nearly_gives
from .rules import CONSTANT, NO_STEP, NOT_CHOSEN
from .spelling import is_number, plain_number
from .table import Table

# Values that are shared by few items must be this unlikely to have one label by chance.
_CHANCE = 0.01
_MOST_FACTS = 100


def item_facts(table: Table, layout: Layout, skipped: dict[str, str]) -> pd.DataFrame:
    """A row for each item, of the `skipped` columns that describe whole items."""
    is_long = layout.form == "long"
    reasons = (CONSTANT,) if is_long else (NO_STEP, NOT_CHOSEN)
    names = [name for name, reason in skipped.items() if reason in reasons][:_MOST_FACTS]
    names += layout.ids if len(layout.ids) > 1 else []
    names = [name for name in filter(None, map(table.get, names)) if table.kind(name) != "array"]
    if layout.group or layout.form == "columns" or not names:
        return pd.DataFrame()
    firsts = pd.Series(table.key(layout.ids)).drop_duplicates().index if is_long else slice(None)
    return pd.DataFrame({name: table.text(name, firsts) for name in names})


def source_among(facts: pd.DataFrame, labels: Array) -> str | None:
    """The coarsest column whose values are shared by items that all have one label, or nearly.

    `facts` has a row for each item. A column that only spells the classes is no source, but one
    with a value for each target of a regression is. One that leaves a class with a single source,
    as a dose of 0 does, comes last.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    numbers = [float(plain_number(label)) for label in classes.astype(str) if is_number(label)]
    is_regression = not all(map(float.is_integer, numbers))
    ranks = {}
    for name, values in facts.items():
        filled = (values != "").to_numpy()
        if 2 * filled.sum() <= len(labels) or len(classes) < 2:
            continue
        pairs = pd.DataFrame({"key": pd.factorize(values[filled])[0], "label": codes[filled]})
        n_values = pairs.key.nunique()
        n_shared = len(pairs) - n_values
        is_telling = 2 * n_shared >= len(labels) or chance_of_same(codes) ** n_shared < _CHANCE
        is_finer = n_values > pairs.label.nunique() or is_regression
        is_pure = len(pairs.drop_duplicates()) == n_values
        has_several = pairs.groupby("key").label.first().value_counts().min() > 1
        is_nearly = has_several and nearly_gives(pairs.key.to_numpy(), pairs.label.to_numpy())
        if is_telling and is_finer and (is_pure or is_nearly):
            ranks[name] = not has_several, n_values
    return min(ranks, key=ranks.__getitem__, default=None)
