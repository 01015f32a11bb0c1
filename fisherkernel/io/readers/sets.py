"""Files of arrays that each hold one item, such as a slide's embeddings."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..._utils.types import Array
from ...data.collection import LazyItems
from ...storage.bundles import (
    Shapes,
    is_set_name,
    load_set,
    opened_bundle,
    set_array_in,
    without_batch_axis,
)
from ...storage.files import naming
from ...tables.layout import SOURCE
from .arrays import is_collection, oriented
from .dataset import Dataset
from .options import Options


def holds_one_set(path: Path, form: str, options: Options, *, alone: bool) -> bool:
    """Unless the kind says so, an `.npy`, `.npz` or `.mat` file is not taken for a set."""
    if form == "npy":
        return options.are_sets and load_set(path).ndim == 2
    if form != "tensors" and not (form in ("npz", "mat") and options.are_sets):
        return False
    with naming(path), opened_bundle(path) as (shapes, load):
        has_ids = options.choices.ids or set(options.trained.ids) - {SOURCE}
        if is_collection(shapes) or has_ids or options.choices.window:
            return False
        if form == "tensors" and (not alone or SOURCE in options.trained.ids):
            return True
        if form == "mat" and any(_holds_matrices(load(name)) for name in shapes):
            return False
        largest = max(shapes, key=lambda name: math.prod(shapes[name] or ()), default="")
        is_matrix = len(without_batch_axis(shapes.get(largest) or ())) == 2
        return is_matrix and (options.are_sets or is_set_name(largest))


def _holds_matrices(array: Array) -> bool:
    """Whether it is a cell array of items."""
    return array.dtype == object and np.ndim(array.flat[0]) > 1


def sets_of(data: Dataset, paths: list[Path], options: Options) -> Dataset:
    """They are read when they are needed, each from the array that the first file shows."""
    with naming(paths[0]), opened_bundle(paths[0]) as (shapes, _):
        name = _chosen_array(shapes, options)
    items = LazyItems(partial(load_set, name=name), paths)
    data = replace(data, items=items, layout=replace(data.layout, values=[name]))
    if is_set_name(name) and options.time_axis is None and options.trained.time_axis is None:
        return replace(data, kind="descriptors")
    return oriented(data, options)


def _chosen_array(shapes: Shapes, options: Options) -> str:
    names = options.choices.values or options.trained.values
    if len(names) > 1:
        raise ValueError(f"one array holds each item, so give only one of {list(names)}.")
    return names[0] if names else set_array_in(shapes)
