"""From the arguments of `evaluate` to a `Dataset`, as a reader would give it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._utils.types import Array
from ..data.containers import arrow_to_pandas, as_items, is_frame, is_pandas
from ..io import Dataset, Layout, read
from ..predictors.targets import as_targets, column_names
from ..tables.spelling import as_labels, listed
from ..tables.table import as_text
from ..validation import CheckedInput, InputSpec, check_input
from .tasks.multilabel import joined


def read_if_table(
    X: Any, y: Any, groups: Any, kind: object, layout: Layout | None = None
) -> tuple[Any, Any, Any]:
    """A path, or a DataFrame that holds the labels or the groups, becomes a `Dataset`."""
    is_path = isinstance(X, str | os.PathLike)
    if is_path or (is_frame(X) and (y is None or isinstance(y, str) or isinstance(groups, str))):
        # A name stands for that column.
        label, group = (value if isinstance(value, str) else None for value in (y, groups))
        sets = "descriptors" if kind == "descriptors" else None
        X = read(X, label_column=label, group_column=group, kind=sets, layout=layout)
        y, groups = None if label else y, None if group else groups
    if isinstance(y, str) or isinstance(groups, str):
        raise TypeError("y and groups may name a column only if X is a DataFrame or a path.")
    return X, y, groups


def dataset_of(
    name: str, spec: InputSpec, X: Any, y: Any = None, groups: Any = None, static: Any = None
) -> tuple[Dataset, InputSpec, Array | None]:
    """The data with `Items`, the settled spec, and `y` as an array if it was given."""
    X, y, groups = read_if_table(X, y, groups, spec.kind.name, spec.layout)
    y = None if y is None else as_targets(y)
    if isinstance(X, Dataset):
        if spec.time_axis == "last":
            raise ValueError("time_axis applies to arrays; a reader has put the time first.")
        if spec.layout is not None:
            _require_same_channels(spec.layout, X.layout)
        columns = list(static.values()) if isinstance(static, Mapping) else [static]
        for title, values in [("y", y), ("groups", groups), *(("static", c) for c in columns)]:
            _require_same_order(title, values, X.ids)
        checked = check_input(as_items(X.items), spec, y, owner="evaluate")
        data = replace(X, name=X.name or name, notes=dict(X.notes))
    else:
        checked = check_input(X, spec, y, owner="evaluate")
        data = _described(name, checked)
    data.items = checked.items.local("evaluate")
    if y is not None:
        data.labels, data.continuous = _labels(name, checked, y), False
    if groups is not None:
        data.groups = _text(name, "group", checked.one_for_each("groups", groups))
        data.notes["groups"] = ""
    elif not isinstance(X, Dataset):
        data.groups = checked.groups(None, data.labels)
        for column, values in data.static.items():
            if data.layout.group is None and (values.to_numpy() == data.groups).all():
                data.layout = replace(data.layout, group=str(column))
        data.notes["groups"] = f"the column {data.layout.group}" if data.layout.group else ""
    if static is not None:
        given = _static(checked, static)
        data.static = given.join(data.static.drop(columns=given.columns, errors="ignore"))
    # A test set's DataFrame is then read as the training data was.
    spec = replace(checked.spec, layout=data.layout) if data.layout.form else checked.spec
    return data, spec, None if y is None else np.asarray(y).ravel()


def _require_same_channels(trained: Layout, tested: Layout) -> None:
    are_named = trained.has_named_channels and tested.has_named_channels
    if are_named and trained.channels != tested.channels:
        raise ValueError(
            f"The test set has the channels {listed(tested.channels)}, but the training data has "
            f"{listed(trained.channels)}. Read it with layout=, and the training data's layout."
        )


def _require_same_order(name: str, values: Any, ids: list[str]) -> None:
    """Values go by position, so an index that lists the items must agree."""
    if not is_pandas(values):
        return
    levels = [as_text(values.index.get_level_values(n)) for n in range(values.index.nlevels)]
    theirs = ["/".join(parts) for parts in zip(*levels, strict=True)]
    if theirs != ids and sorted(theirs) == sorted(ids):
        raise ValueError(
            f"The index of {name} lists the items in another order than X, whose order is "
            f"{listed(ids, 4)}. Put {name} in that order."
        )


def _described(name: str, checked: CheckedInput) -> Dataset:
    """Items with no ids go by their positions, as in other errors."""
    index, layout = checked.origin.index, checked.spec.layout or Layout()
    ids = list(map(str, range(len(checked.items)))) if index is None else index.ids
    static = pd.DataFrame() if index is None else index.static()
    return Dataset(checked.items, ids, layout=layout, static=static, name=name)


def has_several_labels(y: Any) -> bool:
    shape = np.shape(as_targets(y))
    return len(shape) == 2 and shape[1] > 1


def _labels(name: str, checked: CheckedInput, y: Any) -> Array:
    if not has_several_labels(y):
        return _text(name, "label", checked.one_for_each("y", y))
    marks, names = np.asarray(y), column_names(y)
    if not np.isin(marks, (0, 1)).all():
        raise ValueError(f"y has {marks.shape[1]} columns of targets; evaluate one at a time.")
    names = np.arange(marks.shape[1]) if names is None else names
    # On the way through text, these would part one name into two.
    names = pd.Index(names).astype(str).str.replace("[;|,]", "/", regex=True).to_numpy()
    return np.array([joined(names[row > 0]) for row in marks])


def _text(name: str, what: str, values: Array) -> Array:
    missing = pd.isna(values)
    if missing.any():
        raise ValueError(f"The {what} of item {missing.argmax()} of {name} is missing.")
    return as_labels(values.tolist())


def _static(checked: CheckedInput, static: Any) -> pd.DataFrame:
    static = arrow_to_pandas(static)
    if isinstance(static, pd.Series):
        static = static.to_frame(static.name or "static")
    if not isinstance(static, pd.DataFrame | Mapping):
        raise TypeError("static must be a DataFrame, or a dict of columns by their names.")
    columns = {
        str(name): as_text(pd.Index(checked.one_for_each(f"static[{name!r}]", values)))
        for name, values in static.items()
    }
    return pd.DataFrame(columns)
