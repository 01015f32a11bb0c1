"""Collections in arrays: `.npy`, `.npz`, HDF5, safetensors and MATLAB's `.mat`."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ..._utils.errors import InputError, Setting, Way
from ..._utils.types import Array, ItemsLike
from ...data.collection import Items, Listed, split_lengths
from ...data.numeric import is_symbolic
from ...data.time_axis import require_time_first, with_time_first
from ...storage.bundles import Shapes, is_set_name, opened_bundle
from ...storage.files import FilePath, naming
from ...storage.numeric import load_npy
from ...tables.layout import NONE, Choices, Layout
from ...tables.names import hints_at, with_role
from ...tables.spelling import as_labels, counted, listed
from .dataset import Dataset
from .options import Options
from .splits import chosen_split, without_split

# The usual names for each role. All but "lengths" are also fields of `Choices`.
_KEYS = {
    "values": ("x", "data", "series", "signals", "sequences"),
    "lengths": ("lengths",),
    "ids": ("ids", "id"),
    "label": ("y", "labels", "label", "target", "targets", "class", "classes"),
    "group": ("groups",),
}


def npy_dataset(path: FilePath, options: Options) -> Dataset:
    """An array whose axis 0 counts items."""
    with naming(path):
        options.allow("an .npy file", "time_axis")
        items = _checked_items(load_npy(path))
        return oriented(Dataset(items, counted(len(items))), options)


def bundle_splits(path: FilePath) -> list[str]:
    """The splits of a file that has arrays such as X_train and X_test."""
    with naming(path), opened_bundle(path) as (names, _):
        return _splits(names)


def is_collection(shapes: Shapes) -> bool:
    """Whether the file has the lengths of stacked items, splits, or a label for each row of X."""
    by_name = {name.lower(): shape for name, shape in shapes.items()}
    counts = [shape[0] for key in _KEYS["values"] if (shape := by_name.get(key))]
    has_labels = any(_is_vector(by_name.get(key), n) for key in _KEYS["label"] for n in counts)
    # Beside a set, x and y are where its patches lie.
    has_labels = has_labels and not any(map(is_set_name, shapes))
    return "lengths" in by_name or bool(_splits(shapes)) or has_labels


def _splits(names: Iterable[str]) -> list[str]:
    parts = map(without_split, names)
    return sorted({split for split, rest in parts if split and rest.lower() in _KEYS["values"]})


def bundle_dataset(path: FilePath, options: Options) -> Dataset:
    """X, and y, ids and groups if they are there. With `lengths`, X is stacked."""
    with naming(path), opened_bundle(path) as (shapes, load):
        allowed = ["time_axis", "id_column", "label_column", "group_column", "columns"]
        splits = _splits(shapes)
        options.allow("a file of arrays", *allowed, *(["split"] if splits else []))
        names = _names_in(shapes, chosen_split(splits, options.split) if splits else None)
        choices = _with_trained_id(options, names)
        keys = _roles(names, shapes, choices)
        spare = [name for name in names.values() if name not in keys.values()]
        array = load(keys.pop("values"))
        if "lengths" in keys:
            lengths = load(keys.pop("lengths")).ravel()
            whole = lengths.dtype.kind == "f" and (lengths == np.round(lengths)).all()
            items = split_lengths(np.atleast_1d(array), lengths.astype(int) if whole else lengths)
        else:
            items = _checked_items(array)
        # A single value describes the file, unless the user says otherwise.
        keys = {
            role: name
            for role, name in keys.items()
            if not _is_single(shapes[name]) or len(items) == 1 or vars(choices)[role]
        }
        text = {role: _per_item(load(key), key, len(items)) for role, key in keys.items()}
        data = Dataset(items, text.pop("ids") if "ids" in text else counted(len(items)))
        data.labels = as_labels(text["label"]) if "label" in text else None
        data.groups = as_labels(text["group"]) if "group" in text else None
        data.notes = {f"{role}s": f"the array {keys[role]}" for role in text}
        data.layout = Layout(skipped=dict.fromkeys(spare, "no role"))
        marks = [name for name in spare if _is_vector(shapes[name], len(items))]
        data.static = pd.DataFrame({key: _per_item(load(key), key, len(items)) for key in marks})
        if choices.ids and len(set(data.ids)) < len(items) and array.ndim == 2:
            ids = [key for key, name in names.items() if name == keys["ids"]]
            data.layout = replace(data.layout, ids=ids)
            return oriented(_gathered(data), options, stacked=True)
        return oriented(data, options, stacked="lengths" in names)


def _names_in(stored: Shapes, split: str | None) -> dict[str, str]:
    """The arrays of a split, or all, by their names in lower case and without the split's."""
    if split is None:
        return {name.lower(): name for name in stored}
    parts = {name: without_split(name) for name in stored}
    return {rest.lower(): name for name, (word, rest) in parts.items() if word == split}


def _with_trained_id(options: Options, names: dict[str, str]) -> Choices:
    """A model that was trained on bags of an array's rows reads new ones by the same id."""
    trained, choices = options.trained, options.choices
    is_of_arrays = trained.form is None and not trained.values
    if choices.ids is None and is_of_arrays and trained.ids and trained.ids[0] in names:
        return replace(choices, ids=(trained.ids[0],))
    return choices


def _is_single(shape: tuple[int, ...] | None) -> bool:
    return shape is not None and math.prod(shape) <= 1


def _is_vector(shape: tuple[int, ...] | None, size: int) -> bool:
    return shape is not None and math.prod(shape) == max(shape, default=0) == size


def _gathered(rows: Dataset) -> Dataset:
    """The rows that share an id are one item, such as a bag."""
    members = pd.Series(range(len(rows.ids))).groupby(rows.ids, sort=False).indices
    firsts = [places[0] for places in members.values()]
    for name, places in members.items():
        for marks in (rows.labels, rows.groups):
            if marks is not None and len(set(marks[places])) > 1:
                raise ValueError(f"the id {name!r} has each of {listed(np.unique(marks[places]))}.")
    facts = rows.static.reindex(range(len(rows.ids)))
    return replace(
        rows,
        items=[np.stack([rows.items[place] for place in places]) for places in members.values()],
        ids=list(members),
        labels=None if rows.labels is None else rows.labels[firsts],
        groups=None if rows.groups is None else rows.groups[firsts],
        static=facts.loc[firsts, facts.groupby(np.array(rows.ids)).nunique().max() == 1],
    )


def _roles(names: dict[str, str], shapes: Shapes, choices: Choices) -> dict[str, str]:
    """The array of each role. The user may name it with its split or without."""
    there = listed(names.values())
    known = {name.lower(): name for name in names.values()} | names
    keys = {}
    for role, usual in _KEYS.items():
        candidates = [key for key in usual if key in names]
        if role == "group":
            candidates += with_role(names, "group")
        if wanted := vars(choices).get(role):
            if len(wanted) > 1:
                raise ValueError(f"one array has each role, so give only one of {listed(wanted)}.")
            key = wanted[0].lower()
            if key not in (*known, NONE):
                raise ValueError(f"there is no array {wanted[0]}, only {there}.")
            candidates = [key] if key in known else []
        if candidates:
            keys[role] = known[candidates[0]]
    spare = [name for name in names.values() if name not in keys.values()]
    if "values" not in keys and len(spare) != 1:
        by_size = sorted(spare, key=lambda name: -math.prod(shapes[name] or ()))
        bags = [name for name in by_size[1:] if hints_at(name, "id") and not choices.ids]
        ways: list[Way] = [{"columns": by_size[0], "id_column": name} for name in bags]
        if any(map(is_set_name, spare)):
            ways.append({"kind": "descriptors"})
        ways += [{"columns": name} for name in by_size if name not in bags]
        raise InputError(f"there is no array X, only {there}.", ways=ways)
    return keys if "values" in keys else keys | {"values": spare[0]}


def _per_item(values: Array, name: str, n_items: int) -> list[str]:
    if values.size != n_items:
        raise ValueError(f"there are {n_items} items but {name} of shape {values.shape}.")
    if values.dtype == object:
        return [str(np.squeeze(cell)).strip() for cell in values.ravel()]
    return [text.strip() for text in values.ravel().astype(str).tolist()]


def _checked_items(items: Array) -> ItemsLike:
    if items.dtype == object and items.size == max(items.shape, default=0):
        # MATLAB's cell array, in which a vector has two axes and a string has one.
        cells = [np.asarray(cell) for cell in items.ravel()]
        if all(cell.dtype.kind == "U" and cell.size == 1 for cell in cells):
            return [str(cell.item()) for cell in cells]
        are_vectors = all(cell.size == max(cell.shape) or not cell.size for cell in cells)
        return [cell.ravel() for cell in cells] if are_vectors else cells
    if items.ndim < (1 if items.dtype.kind in "SU" else 2) or items.dtype.kind not in "biufSU":
        raise ValueError(
            f"the array is {items.dtype} of shape {items.shape}, but axis 0 must count sequences."
        )
    if not len(items):
        raise ValueError("the array holds no items.")
    return items


def oriented(data: Dataset, options: Options, stacked: bool = False) -> Dataset:
    """Put time first in each item, as the setting or the model says, or stop if it is unclear."""
    items, axis = data.items, options.time_axis or options.trained.time_axis
    axis = axis or ("first" if options.are_sets else None)
    if stacked or np.ndim(items[0]) not in (1, 2) or is_symbolic(items[0]):
        if options.time_axis == "last":
            problem = " applies only to items of (channels, steps)."
            raise InputError(Setting("time_axis", "last"), problem)
        return data
    items = items if isinstance(items, Items) else Listed(items)
    if axis is None and options.trained.form is None:
        try:
            require_time_first(items)
        except InputError as error:
            error.ways = [{"time_axis": "last"}, {"time_axis": "first"}]
            raise
    data.items = with_time_first(items, axis or "first").plain()
    data.layout = replace(data.layout, time_axis=axis or "first")
    return data
