"""Collections in arrays: `.npy`, `.npz` and MATLAB's `.mat`."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._utils.outputs import require_memory
from ..._utils.types import Array
from ...data.collection import split_lengths
from ...data.containers import as_items
from ...data.numeric import is_symbolic
from ...data.time_axis import require_time_first, with_time_first
from ...tables.layout import NONE, Layout
from ...tables.names import with_role
from ...tables.spelling import as_labels, counted, listed
from ..files import FilePath, naming, suffix_of
from .dataset import Dataset, Options
from .numeric import checked_archive, load_npy, member_array
from .splits import chosen_split, without_split

_KEYS = {
    "items": ("x", "data", "series", "signals", "sequences"),
    "lengths": ("lengths",),
    "ids": ("ids", "id"),
    "labels": ("y", "labels", "label", "target", "targets", "class", "classes"),
    "groups": ("groups",),
}


@dataclass
class _Bundle:
    """Named arrays, each read only when it is asked for."""

    names: list[str]
    load: Callable[[str], Array]


def npy_dataset(path: FilePath, options: Options) -> Dataset:
    """An array whose axis 0 counts items."""
    with naming(path):
        options.allow("an .npy file", "time-axis")
        items = _checked_items(load_npy(path))
        return oriented(Dataset(items, counted(len(items))), options)


def bundle_splits(path: FilePath) -> list[str]:
    """The splits of a file that has arrays such as X_train and X_test."""
    with naming(path), _opened(path) as bundle:
        return _splits(bundle.names)


def _splits(names: list[str]) -> list[str]:
    parts = map(without_split, names)
    return sorted({split for split, rest in parts if split and rest.lower() in _KEYS["items"]})


def bundle_dataset(path: FilePath, options: Options) -> Dataset:
    """X, and y, ids and groups if they are there. With `lengths`, X is stacked."""
    with naming(path), _opened(path) as bundle:
        splits = _splits(bundle.names)
        allowed = ["time-axis", "id-column", "label-column", "group-column", "column"]
        options.allow("a file of arrays", *allowed, *["split"] * bool(splits))
        names = {name.lower(): name for name in bundle.names}
        if splits:
            split = chosen_split(splits, options.split)
            parts = {name: without_split(name) for name in bundle.names}
            names = {rest.lower(): name for name, (own, rest) in parts.items() if own == split}
        keys = _roles(names, options)
        items = bundle.load(keys.pop("items"))
        if "lengths" in keys:
            lengths = bundle.load(keys.pop("lengths")).ravel()
            whole = lengths.dtype.kind == "f" and (lengths == np.round(lengths)).all()
            collection: Any = split_lengths(
                np.atleast_1d(items), lengths.astype(int) if whole else lengths
            )
        else:
            collection = _checked_items(items)
        text = {
            role: _per_item(bundle.load(key), key, len(collection)) for role, key in keys.items()
        }
        data = Dataset(collection, text.get("ids") or counted(len(collection)))
        if "labels" in text:
            data.labels, data.notes["labels"] = (
                as_labels(text["labels"]),
                f"the array {keys['labels']}",
            )
        if "groups" in text:
            data.groups, data.notes["groups"] = (
                as_labels(text["groups"]),
                f"the array {keys['groups']}",
            )
        return oriented(data, options, stacked="lengths" in names)


def _roles(names: dict[str, str], options: Options) -> dict[str, str]:
    """The array of each role. `names` holds each array under its name in lower case."""
    choices = options.choices
    chosen = {
        "items": choices.values,
        "ids": choices.ids,
        "labels": choices.label,
        "groups": choices.group,
    }
    keys, there = {}, listed(names.values())
    for role, usual in _KEYS.items():
        found = [names[key] for key in usual if key in names]
        found += with_role(names.values(), "group") * (role == "groups")
        if wanted := chosen.get(role):
            if len(wanted) > 1 or wanted[0].lower() not in (*names, NONE):
                raise ValueError(f"there is no array {listed(wanted)}, only {there}.")
            found = [names[key] for key in [wanted[0].lower()] if key in names]
        if found:
            keys[role] = found[0]
    spare = [name for name in names.values() if name not in keys.values()]
    if "items" not in keys and len(spare) != 1:
        raise ValueError(f"there is no array X, only {there}. Name it with --column.")
    return keys if "items" in keys else keys | {"items": spare[0]}


def _per_item(values: Array, name: str, n_items: int) -> list[str]:
    if values.size != n_items:
        raise ValueError(f"there are {n_items} items but {name} of shape {values.shape}.")
    if values.dtype == object:
        return [str(np.squeeze(cell)).strip() for cell in values.ravel()]
    return [text.strip() for text in values.ravel().astype(str).tolist()]


def _checked_items(items: Array) -> Any:
    if items.dtype == object and items.size == max(items.shape, default=0):
        # MATLAB's cell array, in which a vector has two axes and a string has one.
        cells = [np.asarray(cell) for cell in items.ravel()]
        if all(cell.dtype.kind == "U" and cell.size == 1 for cell in cells):
            return [str(cell.item()) for cell in cells]
        return [cell.ravel() if 1 in cell.shape else cell for cell in cells]
    if items.ndim < (1 if items.dtype.kind in "SU" else 2) or items.dtype.kind not in "biufSU":
        raise ValueError(
            f"the array is {items.dtype} of shape {items.shape}, but axis 0 must count sequences."
        )
    if not len(items):
        raise ValueError("the array holds no items.")
    return items


@contextmanager
def _opened(path: FilePath) -> Iterator[_Bundle]:
    if suffix_of(path) == ".mat":
        arrays = _matlab_arrays(path)
        yield _Bundle(list(arrays), arrays.__getitem__)
        return
    with checked_archive(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        yield _Bundle(list(members), lambda name: member_array(archive, members[name]))


def _matlab_arrays(path: FilePath) -> dict[str, Array]:
    from scipy.io import matlab

    with open(path, "rb") as file:
        try:
            if matlab.matfile_version(file)[0] == 2:
                raise ValueError("it is in MATLAB's format 7.3; save it with the option -v7.")
            for name, shape, _ in matlab.whosmat(file):
                require_memory(8 * int(np.prod(shape, dtype=object)), f"The array {name}")
            content = matlab.loadmat(file)
        except (matlab.MatReadError, OSError, IndexError, TypeError) as error:
            raise ValueError(f"the file is truncated or damaged ({error}).") from error
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    for name, value in list(arrays.items()):
        if value.dtype.names and value.size == 1:
            del arrays[name]
            arrays |= {field: value[field].item() for field in value.dtype.names}
    return {name: value for name, value in arrays.items() if not re.match("__", name)}


def oriented(data: Dataset, options: Options, stacked: bool = False) -> Dataset:
    """Put time first in each item, as the option or the model says, or stop if in doubt."""
    items, axis = data.items, options.time_axis or (options.trained or Layout()).time_axis
    if stacked or np.ndim(items[0]) not in (1, 2) or is_symbolic(items[0]):
        if options.time_axis == "last":
            raise ValueError("--time-axis last applies only to items of (channels, steps).")
        return data
    items = as_items(items)
    if axis is None and not (options.trained and options.trained.form):
        require_time_first(items)
    data.items = with_time_first(items, axis or "first").plain()
    data.layout = replace(data.layout, time_axis=axis or "first")
    return data
