"""Held-out answers, by cross-validation or on a test set, and the measures made from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator, clone

from .._utils.threads import progress
from .._utils.types import Array
from ..data.collection import ItemError, numbered
from ..kinds.base import Kind, kind_named
from ..validation import check_input
from .splitters import CopyKFold, TooFewGroupsError
from .tasks import Answers, Measures, Splits, Task

if TYPE_CHECKING:
    from ..io import Dataset

_FOLDS = 5


@dataclass
class Outcome:
    """Answers for `data`, and the last estimator with the items that it had not seen."""

    task: Task
    data: "Dataset"
    truth: Array
    answers: Answers
    estimator: BaseEstimator
    unseen: Array
    method: str
    folds: Array | None = None

    def table(self) -> Answers:
        known = {"fold": self.folds, "group": self.data.groups, "true": self.truth}
        return {name: column for name, column in known.items() if column is not None} | self.answers

    def summary(self) -> Measures:
        summary = {
            "task": self.task.name,
            "method": self.method,
            "n_items": len(self.truth),
            "kind": self.estimator.kind_,
            **self.task.measures(self.estimator, self.truth, self.answers),
            **self.task.details(self.estimator, self.truth, self.answers),
        }
        if self.folds is not None:
            summary["folds"] = list(map(self._fold, np.unique(self.folds).tolist()))
        return summary

    def _fold(self, number: int) -> Measures:
        rows = np.flatnonzero(self.folds == number)
        answers = {name: column[rows] for name, column in self.answers.items()}
        measures = self.task.measures(self.estimator, self.truth[rows], answers)
        return {"fold": number, "items": len(rows), **measures}


@dataclass
class Trial:
    """An estimator with its training data, whose items are `Items`."""

    task: Task
    estimator: BaseEstimator
    data: "Dataset"
    targets: Array
    with_decisions: bool = False

    @cached_property
    def kind(self) -> Kind:
        """As the estimator takes the items."""
        return kind_named(check_input(self.data.items, self.estimator.input_spec).spec.kind.name)

    def fit(self) -> int:
        """Fit to all the data, and give the number of items that were used."""
        return self.task.fit(self.estimator, self.data, self.targets, np.arange(len(self.targets)))

    def test(self, data: "Dataset", truth: Array) -> Outcome:
        """After `fit`."""
        answers = self.task.held_out_answers(
            self.estimator, data.items, self.targets, truth, self.with_decisions
        )
        rows = np.arange(len(truth))
        return Outcome(self.task, data, truth, answers, self.estimator, rows, "test set")

    def cross_validate(
        self, n_folds: int | None, seed: int, homology: bool, purge: Callable[[Array, Array], Array]
    ) -> Outcome:
        """`purge(train, test)` gives the training rows to keep, as where windows overlap."""
        task, data, targets = self.task, self.data, self.targets
        splits, method = self._splits(n_folds, seed, homology)
        task.check_folds(targets, splits)
        folds = np.zeros(len(targets), int)
        parts = []
        for number, (train, test) in enumerate(progress(splits, len(splits), "folds"), 1):
            folds[test] = number
            train = purge(train, test)
            estimator = clone(self.estimator)
            task.fit(estimator, data, targets, train)
            items = data.items.select(test)
            with numbered(test):
                answers = task.held_out_answers(
                    estimator, items, targets[train], targets[test], self.with_decisions
                )
            parts.append((test, answers))
        return Outcome(task, data, targets, _gathered(parts), estimator, test, method, folds)

    def _splits(self, n_folds: int | None, seed: int, homology: bool) -> tuple[Splits, str]:
        """The folds, and how they were made. Unless their number is given, there may be fewer."""
        sizes = np.unique(self.targets, return_counts=True)[1]
        stratified = self.task.stratified and len(sizes) > 1
        splitter = CopyKFold(n_folds or _FOLDS, self.kind.name, stratified, seed, homology)
        reason = None
        # A class of one item is never both trained and tested, however few the folds.
        smallest = int(sizes[sizes > 1].min(initial=_FOLDS))
        if stratified and not n_folds and smallest < _FOLDS:
            splitter.n_splits = smallest
            reason = f"a class has only {smallest} items"
        while True:
            try:
                splits = list(splitter.split(self.data.items, self.targets, self.data.groups))
                break
            except ItemError:
                if self.estimator.model is None or splitter.kind is None:
                    raise
                # The given model may take these items. If it does, its fit says what is lost.
                splitter.kind = None
            except TooFewGroupsError as error:
                if n_folds or error.n_groups < 2:
                    raise
                splitter.n_splits = error.n_groups
                unit = "items" if error.n_groups == len(self.targets) else "groups"
                reason = f"there are only {error.n_groups} {unit}"
        notes = _notes(splitter, self.data.groups)
        if reason:
            notes.append(f"fewer than {_FOLDS} folds as {reason}")
        return splits, ", ".join(notes)


def _notes(splitter: CopyKFold, groups: Array | None) -> list[str]:
    """What the splitter did to make its last folds."""
    notes = [f"{splitter.n_splits}-fold cross-validation"]
    if splitter.stratified:
        notes.append("stratified")
    if groups is not None:
        notes.append("grouped")
    n_before = len(splitter.groups_ if groups is None else set(groups))
    if splitter.n_clusters_:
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


def _gathered(parts: list[tuple[Array, Answers]]) -> Answers:
    """The folds' answers in the items' order. A class that a fold lacks has no scores there."""
    order = np.argsort(np.concatenate([rows for rows, _ in parts]))
    return {
        name: np.concatenate([answers.get(name, np.nan * rows) for rows, answers in parts])[order]
        for name in dict.fromkeys(name for _, answers in parts for name in answers)
    }
