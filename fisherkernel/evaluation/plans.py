"""Which items train and which are tested, and which of those belong together."""

from dataclasses import dataclass

import numpy as np

from .._utils.types import Array
from ..data.collection import ItemError, concatenate
from ..duplicates.graphs import renumbered
from ..duplicates.grouping import cut_groups, joined_groups
from ..duplicates.links import find_links
from ..io import Dataset
from ..io.readers.windows import apart_from
from ..kinds.base import UNKNOWN, Kind
from .splitters import CopyKFold, TooFewGroupsError
from .tasks import Splits, Task

_FOLDS = 5
# One long chain of overlapping windows counts as so many groups.
_STRETCHES = 10


@dataclass
class Plan:
    """`splits` pair rows of the training data with rows of the tested data.

    For each tested item, `groups` says with which others it counts as one observation, and
    `repeated` whether it is a near-duplicate of an item that was trained on.
    """

    splits: Splits
    method: str
    groups: Array
    repeated: Array

    @property
    def is_folded(self) -> bool:
        return len(self.splits) > 1

    @property
    def n_groups(self) -> int:
        return len(np.unique(self.groups))

    @property
    def folds(self) -> Array | None:
        """Each item's, from 1."""
        if not self.is_folded:
            return None
        folds = np.zeros(len(self.groups), int)
        for number, (_, test) in enumerate(self.splits, 1):
            folds[test] = number
        return folds


def classes_of(task: Task, targets: Array) -> Array:
    """All 0 if the targets are no classes."""
    return renumbered(targets) if task.stratified else np.zeros(len(targets), np.int64)


def tested_on(test: Dataset, data: Dataset, classes: Array, kind: Kind) -> Plan:
    """`classes` are those of the training items and then of the test items."""
    train_rows, test_rows = np.arange(len(data.ids)), np.arange(len(test.ids))
    try:
        fingerprints = kind.fingerprints(concatenate(data.items, test.items))
    except ItemError:
        # A given model may take these items. If it does not, it names the faulty one.
        fingerprints = UNKNOWN.fingerprints(concatenate(data.items, test.items))
    links = find_links(fingerprints, classes)
    if test.groups is None:
        groups = cut_groups(links, classes, _STRETCHES)[0]
    else:
        stated = np.r_[train_rows, len(train_rows) + renumbered(test.groups)]
        groups = joined_groups(links, classes, stated)
    tested = len(train_rows) + test_rows
    repeated = links.touching(train_rows)[tested]
    return Plan([(train_rows, test_rows)], "test set", groups[tested], repeated)


def cross_validated(
    data: Dataset, targets: Array, splitter: CopyKFold, n_folds: int | None, has_model: bool
) -> Plan:
    """Unless their number is given, there may be fewer folds than usual.

    `has_model` says that the estimator is no default one, and may take what the kind does not.
    """
    sizes = np.unique(targets, return_counts=True)[1]
    splitter.stratified = splitter.stratified and len(sizes) > 1
    splitter.n_splits, reason = n_folds or _FOLDS, None
    # A class of one item is never both trained and tested, however few the folds.
    smallest = int(sizes[sizes > 1].min(initial=_FOLDS))
    if splitter.stratified and not n_folds and smallest < _FOLDS:
        splitter.n_splits = smallest
        reason = f"a class has only {smallest} items"
    while True:
        try:
            splits = list(splitter.split(data.items, targets, data.groups))
            break
        except ItemError:
            if not has_model or splitter.kind is None:
                raise
            # If the model takes these items, its fit says what is lost.
            splitter.kind = None
        except TooFewGroupsError as error:
            unit = "items" if error.n_groups == len(targets) else "groups"
            if error.n_groups < 2:
                raise ValueError(f"{data.name} has too few {unit}: {error.cause}.") from None
            if n_folds:
                raise
            splitter.n_splits = error.n_groups
            reason = f"there are only {error.n_groups} {unit}"
    notes = _notes(splitter, data.groups)
    if reason:
        notes.append(f"fewer than {_FOLDS} folds as {reason}")
    splits = [(apart_from(data, train, test), test) for train, test in splits]
    return Plan(splits, ", ".join(notes), splitter.groups_, np.zeros(len(targets), bool))


def _notes(splitter: CopyKFold, groups: Array | None) -> list[str]:
    """What the splitter did to make its last folds."""
    notes = [f"{splitter.n_splits}-fold cross-validation"]
    if splitter.stratified:
        notes.append("stratified")
    if groups is not None:
        notes.append("grouped")
    n_before = len(splitter.groups_ if groups is None else set(groups))
    if splitter.n_positions_:
        count = f"{splitter.n_positions_:,} positions"
        notes.append(f"a mutational scan, with the mutants of each of {count} kept together")
        if splitter.n_known_:
            known = f"{splitter.n_known_:,} mutants are tested on a position that was trained on"
            notes.append(f"but as some have several changes, {known}")
    elif splitter.n_clusters_:
        notes.append(f"homologues kept together in {splitter.n_clusters_:,} clusters")
    elif len(set(splitter.groups_)) < n_before:
        notes.append("copies and overlapping items kept together")
    if splitter.n_dropped_:
        notes.append("training items that repeat or overlap a test item dropped")
    if splitter.parted_:
        notes.append("some homologues in different folds, as they make up most of a class")
    elif splitter.unlinked_:
        notes.append("some nearly equal items in different folds, as they make up much of a class")
    return notes
