"""Held-out predictions, and the figures made from them."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import clone
from sklearn.preprocessing import MultiLabelBinarizer

from .._utils.threads import progress
from .._utils.types import Array
from ..data.collection import numbered
from ..data.containers import as_items
from ..evaluation.splitters import CopyKFold, TooFewGroupsError
from ..io import Dataset
from ..io.readers.windows import apart_from
from ..tables.spelling import listed, natural_order
from ..validation import check_input
from . import jobs
from .jobs import Answers
from .options import Task

_FOLDS = 5


@dataclass
class Trial:
    """An estimator with its training data. `decisions` asks for decision values as well."""

    estimator: Any
    task: Task
    data: Dataset
    targets: Array
    decisions: bool

    def answers(self, fitted: Any, trained: Any, items: Any, truth: Array) -> Answers:
        if self.task is Task.search:
            return jobs.found_for(fitted, items, self.targets[trained], truth)
        return jobs.answers_of(fitted, items, self.decisions)


@dataclass
class Outcome:
    """Answers for `data`, and the last estimator with the items that it had not seen."""

    task: Task
    data: Dataset
    truth: Array
    answers: Answers
    estimator: Any
    unseen: Array
    method: str
    folds: Array | None = None

    @property
    def predicted(self) -> Array:
        return self.answers["label"]

    def table(self) -> Answers:
        known = {"fold": self.folds, "group": self.data.groups, "true": self.truth}
        return {name: own for name, own in known.items() if own is not None} | self.answers


def on_test_set(trial: Trial, test: Dataset, truth: Array) -> Outcome:
    answers = trial.answers(trial.estimator, slice(None), test.items, truth)
    everything = np.arange(len(truth))
    return Outcome(trial.task, test, truth, answers, trial.estimator, everything, "test set")


def cross_validate(trial: Trial, n_folds: int | None, seed: int, homology: bool) -> Outcome:
    data, truth, items = trial.data, trial.targets, as_items(trial.data.items)
    stratified = trial.task not in (Task.regression, Task.multilabel) and len(set(truth)) > 1
    count, reason = (n_folds, None) if n_folds else _default_folds(truth, stratified)
    splitter = CopyKFold(
        count,
        check_input(items, trial.estimator.input_spec).spec.kind.name,
        stratified,
        seed,
        homology,
    )
    while True:
        try:
            splits = list(splitter.split(items, truth, data.groups))
            break
        except TooFewGroupsError as error:
            if n_folds or error.n_groups < 2:
                raise
            splitter.n_splits = error.n_groups
            unit = "items" if error.n_groups == len(truth) else "groups"
            reason = f"as there are only {error.n_groups} {unit}"
    if trial.task is Task.classification:
        _warn_of_untrained_classes(truth, splits)
    folds, parts = np.zeros(len(truth), int), []
    for number, (train, test) in enumerate(progress(splits, len(splits), "folds"), 1):
        train, folds[test] = apart_from(data, train, test), number
        fitted = jobs.train(clone(trial.estimator), trial.task, data, truth, train)
        with numbered(test):
            parts.append(trial.answers(fitted, train, items.select(test), truth[test]))
    answers = _gathered(parts, [test for _, test in splits])
    method = f"{len(splits)}-fold cross-validation"
    notes = _notes(splitter, data.groups)
    if reason:
        notes.append(f"fewer than {_FOLDS} folds {reason}")
    return Outcome(
        trial.task, data, truth, answers, fitted, test, ", ".join([method, *notes]), folds
    )


def _default_folds(truth: Array, stratified: bool) -> tuple[int, str | None]:
    """The number of folds, and why if it is fewer than usual."""
    if stratified:
        sizes = np.unique(truth, return_counts=True)[1]
        # A class of one item is never both trained and tested, however few the folds.
        smallest = int(sizes[sizes > 1].min(initial=_FOLDS))
        if smallest < _FOLDS:
            return smallest, f"as a class has only {smallest} items"
    return _FOLDS, None


def _notes(splitter: CopyKFold, groups: Array | None) -> list[str]:
    """What the splitter did to make its last folds."""
    notes = []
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


def _warn_of_untrained_classes(truth: Array, splits: list[tuple[Array, Array]]) -> None:
    if lone := sorted({own for train, _ in splits for own in np.setdiff1d(truth, truth[train])}):
        warnings.warn(
            f"all the items of {listed(lone)} are in one fold, and so can never be right; each "
            "class needs several groups.",
            stacklevel=2,
        )


def _gathered(parts: list[Answers], tests: list[Array]) -> Answers:
    """The folds' answers in the items' order. A class that a fold lacks has no scores there."""
    order, pairs = np.argsort(np.concatenate(tests)), list(zip(parts, tests, strict=True))
    return {
        name: np.concatenate([own.get(name, np.nan * test) for own, test in pairs])[order]
        for name in dict.fromkeys(name for own in parts for name in own)
    }


def _figures(outcome: Outcome, rows: Any) -> dict[str, Any]:
    """The main figures, for all the items or for one fold's."""
    truth, predicted = outcome.truth[rows], outcome.predicted[rows]
    if outcome.task is Task.regression:
        return {
            "r2": float(metrics.r2_score(truth, predicted)) if len(truth) > 1 else None,
            "mae": float(metrics.mean_absolute_error(truth, predicted)),
            "rmse": float(metrics.root_mean_squared_error(truth, predicted)),
        }
    if outcome.task is Task.novelty:
        novel, flagged = truth == jobs.NOVEL, predicted == jobs.NOVEL
        return {
            "auc": _auc(novel, outcome.answers["oddness"][rows]),
            "false_alarms": None if novel.all() else float(flagged[~novel].mean()),
            "detected": float(flagged[novel].mean()) if novel.any() else None,
        }
    right = float(np.mean(truth == predicted))
    if outcome.task is Task.search:
        precision = float(outcome.answers["precision"][rows].mean())
        return {
            "precision_at_1": right,
            f"precision_at_{outcome.estimator.n_neighbors}": precision,
        }
    return {"accuracy": right}


def _auc(positive: Array, scores: Array) -> float | None:
    defined = positive.any() and not positive.all() and not np.isnan(scores).any()
    return float(metrics.roc_auc_score(positive, scores)) if defined else None


def summarise(outcome: Outcome) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "method": outcome.method,
        "n_items": len(outcome.truth),
        "kind": outcome.estimator.kind_,
        **_figures(outcome, slice(None)),
    }
    if outcome.task is Task.novelty:
        summary["stated_false_alarms"] = float(outcome.estimator.false_alarm_rate)
    if outcome.task is Task.multilabel:
        summary |= _by_label(outcome)
    if outcome.task is Task.classification:
        summary |= _by_class(outcome)
    if (folds := outcome.folds) is not None:
        summary["folds"] = [
            {"fold": fold, "items": int(np.sum(folds == fold)), **_figures(outcome, folds == fold)}
            for fold in np.unique(folds).tolist()
        ]
    return summary


def _rows(labels: list[str], columns: Any) -> list[dict[str, Any]]:
    rows = zip(labels, *(column.tolist() for column in columns), strict=True)
    names = ("label", "precision", "recall", "f1", "items")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _by_label(outcome: Outcome) -> dict[str, Any]:
    sets = [list(map(jobs.labels_in, own.tolist())) for own in (outcome.truth, outcome.predicted)]
    marks = MultiLabelBinarizer().fit([*sets[0], outcome.estimator.classes_.tolist()])
    truth, predicted = map(marks.transform, sets)
    columns = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0)
    return {
        "micro_f1": float(metrics.f1_score(truth, predicted, average="micro", zero_division=0)),
        "macro_f1": float(columns[2].mean()),
        "classes": _rows(marks.classes_.tolist(), columns),
    }


def _by_class(outcome: Outcome) -> dict[str, Any]:
    truth, predicted = outcome.truth, outcome.predicted
    labels = sorted({*truth.tolist(), *outcome.estimator.classes_.tolist()}, key=natural_order)
    columns = metrics.precision_recall_fscore_support(
        truth, predicted, labels=labels, average=None, zero_division=0
    )
    summary = {"balanced_accuracy": float(columns[1][columns[3] > 0].mean())}
    if (
        len(labels) == 2
        and (auc := _auc(truth == labels[1], outcome.answers[f"p({labels[1]})"])) is not None
    ):
        summary["auc"] = auc
    confusion = metrics.confusion_matrix(truth, predicted, labels=labels)
    return summary | {"classes": _rows(labels, columns), "confusion": confusion.tolist()}


def tables_of(summary: dict[str, Any]) -> dict[str, list[list[str]]]:
    """The summary as titled tables of text, each with its header first."""
    figures = [
        [name.replace("_", " "), f"{value:.4g}"]
        for name, value in summary.items()
        if isinstance(value, float)
    ]
    tables = {f"{summary['n_items']} items, {summary['method']}": [["measure", "value"], *figures]}
    for key, title in (("folds", "By fold"), ("classes", "By class")):
        if rows := summary.get(key):
            header = [name.replace("_", " ") for name in rows[0]]
            tables[title] = [header, *(list(map(_cell, row.values())) for row in rows)]
    if "confusion" in summary:
        labels = [row["label"] for row in summary["classes"]]
        counts = zip(labels, summary["confusion"], strict=True)
        confusion = [[label, *map(str, row)] for label, row in counts]
        tables["Confusion matrix (rows: true; columns: predicted)"] = [["", *labels], *confusion]
    return tables


def _cell(value: Any) -> str:
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)
