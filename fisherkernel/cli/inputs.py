"""Data and targets as the commands need them."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.types import Array
from ..data.alphabet import biological_kind
from ..data.collection import ItemError
from ..data.door import as_items
from ..data.symbols import count_symbols
from ..io import Dataset, read
from ..io.readers.numbers import is_missing, is_number, parse_numbers, plain_number
from .options import Reading, Task

# Fewer letters than this could be a peptide that happens to look like DNA.
_ENOUGH_LETTERS = 50


def read_data(path: Path, reading: Reading) -> Dataset:
    return read(path, **asdict(reading))


def read_for(estimator: Any, path: Path, reading: Reading) -> Dataset:
    """Read data with the columns that the estimator was trained on."""
    trained = getattr(estimator, "table_", {})
    names = {
        role: getattr(reading, role) or trained.get(role) for role in ("id_column", "time_column")
    }
    data = read_data(path, replace(reading, columns=trained.get("columns"), **names))
    if getattr(estimator, "kind_", None) == "protein" and isinstance(data.items[0], str):
        counts = count_symbols(as_items(data.items))
        if counts.total() >= _ENOUGH_LETTERS and biological_kind(counts) in ("dna", "rna"):
            raise ValueError(f"{path} holds nucleotides, but the model is for proteins.")
    return data


def remember_table(estimator: Any, data: Dataset, reading: Reading) -> None:
    if data.columns is not None:
        roles = {"id_column": reading.id_column, "time_column": reading.time_column}
        estimator.table_ = {"columns": data.columns, **roles}


@contextmanager
def by_id(data: Dataset, path: Path) -> Iterator[None]:
    """Name a faulty item by its file and id."""
    try:
        yield
    except ItemError as error:
        raise ValueError(f"{path}: the item {data.ids[error.index]!r} {error.problem}") from error


def task_of(data: Dataset, task: Task, path: Path) -> Task:
    if task is Task.encoding:
        return task
    if data.labels is None:
        raise ValueError(
            f"{path} has no labels. Give --labels, --label-column or --label-pattern, or a folder "
            "with a file or folder for each class; fit also takes --task encoding."
        )
    if task is not Task.auto:
        return task
    labels = [label for label in data.labels.tolist() if not is_missing(label)]
    numbers = (float(plain_number(label)) for label in labels)
    fractional = all(map(is_number, labels)) and not all(n.is_integer() for n in numbers)
    return Task.regression if data.continuous or fractional else Task.classification


def targets_of(data: Dataset, task: Task, path: Path) -> Array:
    task_of(data, task, path)
    assert data.labels is not None
    labels = data.labels.tolist()
    if "" in labels:
        raise ValueError(f"{path}: the item {data.ids[labels.index('')]!r} has no label.")
    if task is Task.classification:
        return data.labels
    targets = parse_numbers(labels, lambda index: f"{path}: the label of {data.ids[index]!r}")
    for index in np.flatnonzero(~np.isfinite(targets))[:1]:
        raise ValueError(f"{path}: the item {data.ids[index]!r} has the target {labels[index]!r}.")
    return targets


def require_learnable(labels: Array, path: Path) -> None:
    counts = Counter(labels.tolist())
    if len(counts) == 1:
        raise ValueError(f"{path} has only one class, {next(iter(counts))!r}; two are needed.")
    spellings: dict[str, str] = {}
    for label in counts:
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            warnings.warn(f"{path}: {other!r} and {label!r} are two classes.", stacklevel=2)
    if lone := [label for label, count in counts.items() if count == 1]:
        advice = " For a numeric target, pass --task regression." * all(map(is_number, counts))
        raise ValueError(
            f"{path}: the class {lone[0]!r} has only one item; each needs two.{advice}"
        )
