"""Data and targets as the commands need them."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.errors import InputError
from .._utils.types import Array
from ..data.collection import ItemError
from ..data.containers import as_items
from ..io import Dataset, Layout, read, splits_of
from ..io.readers.dataset import SpareLabels
from ..kinds.members import steps_of
from ..tables.layout import known_classes
from ..tables.names import role_of
from ..tables.spelling import counted, is_missing, is_number, listed, plain_number
from . import summary
from .options import LabelledReading, Reading, Task, Testing


@dataclass(frozen=True)
class Source:
    """Paths, and how to read them."""

    paths: list[Path]
    reading: Reading

    def __str__(self) -> str:
        split = f" ({self.reading.split})" if self.reading.split else ""
        return listed(self.paths, 3, None) + split

    def read(self, layout: Layout | None = None, timeline: bool = False) -> Dataset:
        """Read, and say how. The items have time first, and so go straight through the door."""
        data = read(self.paths, **asdict(self.reading), layout=layout, timeline=timeline)
        data.items = as_items(data.items)
        summary.show(str(self), data)
        return data


def training_source(paths: list[Path], reading: LabelledReading) -> tuple[Source, list[str]]:
    """The training set of data that is split, or else all of it; and the other splits."""
    splits: list[str] = [] if reading.split else splits_of(paths, reading.labels)
    if splits[:1] != ["train"]:
        return Source(paths, reading), []
    return Source(paths, replace(reading, split="train")), splits[1:]


def read_training(source: Source, kind: str, shares_labels: bool) -> Dataset:
    """With `shares_labels`, a table of labels may also hold those of a test set."""
    with warnings.catch_warnings():
        if shares_labels:
            warnings.simplefilter("ignore", SpareLabels)
        return source.read(Layout(time_axis="first") if kind == "images" else None)


def read_test(
    source: Source, split: str | None, testing: Testing, trained: Dataset
) -> tuple[Source, Dataset]:
    """Test data, read as the training data was."""
    reading: Any = replace(source.reading, split=split, time_axis=None)
    shared = reading.labels is not None and testing.test_labels is None
    if testing.test_labels:
        reading = replace(reading, labels=testing.test_labels, label_pattern=None)
    if trained.layout.form:
        # The layout has what these options said.
        settled = ["id_column", "time_column", "columns", "skip_columns", "date_format"]
        settled += ["label_column", "group_column"] * (reading.labels is None)
        reading = replace(reading, **dict.fromkeys(settled))
    own = Source(testing.test or source.paths, reading)
    if shared and trained.ids == counted(len(trained.ids)) and not trained.layout.ids:
        raise ValueError(
            "The items have no ids, so --labels cannot serve both sets; give --test-labels."
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SpareLabels)
        test = own.read(trained.layout)
    if shared and own != source and (both := _inner_ids(trained) & _inner_ids(test)):
        raise ValueError(
            f"Both sets have an item {min(both)!r}, so --labels may not serve both; give "
            "--test-labels."
        )
    return own, test


def _inner_ids(data: Dataset) -> set[str]:
    """The ids without the folder, such as train/, that all of them share."""
    folder = data.ids[0].partition("/")[0] + "/"
    shared = all(name.startswith(folder) for name in data.ids)
    return {name.removeprefix(folder * shared) for name in data.ids}


def require_known_classes(truth: Array, targets: Array, source: Source) -> None:
    tested, trained = set(truth.tolist()), set(targets.tolist())
    if not tested & trained:
        raise ValueError(
            f"{source}: none of its labels ({listed(sorted(tested))}) is among those of the "
            f"training data ({listed(sorted(trained))})."
        )
    if unknown := sorted(tested - trained):
        warnings.warn(f"{source}: no training item has the label {listed(unknown)}.", stacklevel=2)


def layout_of(estimator: Any) -> Layout:
    """How the estimator read its training data or, failing that, what it expects."""
    first, last = steps_of(estimator)[0], steps_of(estimator)[-1]
    saved = Layout(**getattr(first, "layout_", {}))
    if saved.form not in (None, "unrecorded"):
        return saved
    kind = getattr(last, "kind_", None)
    axis = getattr(first, "time_axis", "auto")
    return replace(
        saved,
        classes=known_classes(getattr(last, "classes_", ())),
        n_channels=_n_channels(first),
        symbolic=kind in ("symbols", "protein"),
        residues=kind == "protein" if saved.residues is None else saved.residues,
        time_axis=saved.time_axis or ("last" if axis == "last" else "first"),
    )


def _n_channels(estimator: Any) -> int | None:
    """The channels that an estimator expects, or else the first part of it to see the items."""
    if count := getattr(estimator, "n_channels_", None):
        return int(count)
    if members := getattr(estimator, "members_", None):
        return _n_channels([*members[0].views, members[0].encoder][0])
    inner = getattr(estimator, "ensemble_", getattr(estimator, "model_", None))
    return None if inner is None else _n_channels(inner)


def read_for(estimator: Any, source: Source) -> Dataset:
    """Read data as the estimator's training data was read. Windows then heed no labels."""
    layout, labelled = layout_of(estimator), isinstance(source.reading, LabelledReading)
    return source.read(layout, bool(layout.window or source.reading.window) and not labelled)


@contextmanager
def by_id(data: Dataset, path: Source) -> Iterator[None]:
    """Name a faulty item by its file and id."""
    try:
        yield
    except ItemError as error:
        raise InputError(f"{path}: the item {data.ids[error.index]!r} ", *error.problem) from error


def task_of(data: Dataset, task: Task, path: Source) -> Task:
    if task in (Task.encoding, Task.novelty, Task.search):
        return task
    if data.labels is None:
        skipped = [name for name in data.layout.skipped if role_of(name) is None]
        hint = f" (is it one of {listed(skipped, 5)}?)" * bool(skipped)
        raise ValueError(
            f"{path} has no labels{hint}. Give --labels, --label-column or --label-pattern, or a "
            "file or folder for each class; or choose --task novelty, search or encoding."
        )
    if task is not Task.auto:
        return task
    labels = [label for label in data.labels.tolist() if not is_missing(label)]
    numbers = (float(plain_number(label)) for label in labels)
    fractional = all(map(is_number, labels)) and not all(n.is_integer() for n in numbers)
    return Task.regression if data.continuous or fractional else Task.classification


def targets_of(data: Dataset, task: Task, path: Source) -> Array:
    task_of(data, task, path)
    assert data.labels is not None
    labels = data.labels.tolist()
    if "" in labels:
        raise ValueError(f"{path}: the item {data.ids[labels.index('')]!r} has no label.")
    if task is Task.classification:
        return data.labels
    from ..tables.table import parse_numbers

    targets = parse_numbers(labels, lambda index: f"{path}: the label of {data.ids[index]!r}")
    for index in np.flatnonzero(~np.isfinite(targets))[:1]:
        raise ValueError(f"{path}: the item {data.ids[index]!r} has the target {labels[index]!r}.")
    return targets


def _loosely(label: str) -> str:
    """Without the differences that come from typing: case, width and a last full stop."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def _has_lists(labels: Collection[str]) -> bool:
    """Whether a label such as a;b has parts that are labels too."""
    lists = (own for label in labels if len(own := re.split(" *[;|,] *", label)) > 1)
    return any(part in labels for own in lists for part in own)


def require_learnable(labels: Array, path: Source) -> None:
    counts = Counter(labels.tolist())
    if len(counts) == 1:
        raise ValueError(f"{path} has only one class, {next(iter(counts))!r}; two are needed.")
    if _has_lists(counts):
        message = f"{path}: each combination of labels is one class; see --task multilabel."
        warnings.warn(message, stacklevel=2)
    spellings: dict[str, str] = {}
    for label in counts:
        if (other := spellings.setdefault(_loosely(label), label)) != label:
            warnings.warn(f"{path}: {other!r} and {label!r} are two classes.", stacklevel=2)
    if lone := [label for label, count in counts.items() if count == 1]:
        advice = " For a numeric target, pass --task regression." * all(map(is_number, counts))
        advice += " For several labels in a cell, pass --task multilabel." * _has_lists(counts)
        raise ValueError(
            f"{path}: the class {lone[0]!r} has only one item; each needs two.{advice}"
        )
