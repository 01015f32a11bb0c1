"""Held-out predictions, and the figures made from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import clone, is_classifier

from .._utils.threads import progress
from .._utils.types import Array
from ..data.collection import numbered
from ..data.door import as_items
from ..data.tables.spelling import natural_order
from ..io import Dataset
from ..predictors.copies.folds import CopyKFold


@dataclass
class Outcome:
    """Predictions for `data`, and the last estimator with the items that it had not seen."""

    data: Dataset
    truth: Array
    predicted: Array
    probabilities: Array | None
    estimator: Any
    unseen: Array
    method: str


def _predict(estimator: Any, items: Any) -> tuple[Array, Array | None]:
    """Labels or targets and, for two classes, the probability of the second."""
    if not is_classifier(estimator):
        return estimator.predict(items), None
    probabilities = estimator.predict_proba(items)
    second = probabilities[:, 1] if probabilities.shape[1] == 2 else None
    return estimator.classes_[probabilities.argmax(axis=1)], second


def on_test_set(estimator: Any, test: Dataset, truth: Array) -> Outcome:
    everything = np.arange(len(truth))
    return Outcome(test, truth, *_predict(estimator, test.items), estimator, everything, "test set")


def cross_validate(
    estimator: Any, data: Dataset, truth: Array, n_folds: int, seed: int, homology: bool = True
) -> Outcome:
    classifies = is_classifier(estimator)
    splitter = CopyKFold(n_folds, estimator.kind, classifies, seed, homology)
    splits = list(splitter.split(as_items(data.items), truth, data.groups))
    n_given = len(truth if data.groups is None else set(data.groups))
    predicted, second = np.empty_like(truth), np.full(len(truth), np.nan)
    for train, test in progress(splits, len(splits), "folds"):
        with numbered(train):
            inner = (
                None
                if data.groups is None or len(set(data.groups[train])) < 2
                else data.groups[train]
            )
            fitted = clone(estimator).fit(
                as_items(data.items).select(train), truth[train], groups=inner
            )
        with numbered(test):
            predicted[test], second[test] = _predict(fitted, as_items(data.items).select(test))
    notes = ["stratified"] * classifies + ["grouped"] * (data.groups is not None)
    if splitter.n_clusters_:
        notes += [f"homologues kept together in {splitter.n_clusters_:,} clusters"]
    elif len(set(splitter.groups_)) < n_given:
        notes += ["copies and overlapping items kept together"]
    notes += [
        "some homologues in different folds, as they make up most of a class"
    ] * splitter.parted_
    described = ", ".join([f"{len(splits)}-fold cross-validation", *notes])
    return Outcome(
        data, truth, predicted, None if np.isnan(second).any() else second, fitted, test, described
    )


def summarise(outcome: Outcome) -> dict[str, Any]:
    truth, predicted = outcome.truth, outcome.predicted
    summary: dict[str, Any] = {
        "method": outcome.method,
        "n_items": len(truth),
        "kind": outcome.estimator.kind_,
    }
    if not is_classifier(outcome.estimator):
        return summary | {
            "r2": float(metrics.r2_score(truth, predicted)) if len(truth) > 1 else None,
            "mae": float(metrics.mean_absolute_error(truth, predicted)),
            "rmse": float(metrics.root_mean_squared_error(truth, predicted)),
        }
    labels = sorted({*truth.tolist(), *outcome.estimator.classes_.tolist()}, key=natural_order)
    columns = metrics.precision_recall_fscore_support(
        truth, predicted, labels=labels, average=None, zero_division=0
    )
    rows = zip(labels, *(column.tolist() for column in columns), strict=True)
    classes = [
        dict(zip(("label", "precision", "recall", "f1", "items"), row, strict=True)) for row in rows
    ]
    summary["accuracy"] = float(np.mean(truth == predicted))
    summary["balanced_accuracy"] = float(columns[1][columns[3] > 0].mean())
    if outcome.probabilities is not None and len(labels) == len(set(truth)) == 2:
        positive = truth == outcome.estimator.classes_[1]
        summary["auc"] = float(metrics.roc_auc_score(positive, outcome.probabilities))
    confusion = metrics.confusion_matrix(truth, predicted, labels=labels)
    return summary | {"classes": classes, "confusion": confusion.tolist()}


def tables_of(summary: dict[str, Any]) -> dict[str, list[list[str]]]:
    """The summary as titled tables of text, each with its header first."""
    figures = [
        [name.replace("_", " "), f"{value:.4g}"]
        for name, value in summary.items()
        if isinstance(value, float)
    ]
    tables = {f"{summary['n_items']} items, {summary['method']}": [["measure", "value"], *figures]}
    if classes := summary.get("classes"):
        labels = [row["label"] for row in classes]
        rows = [
            [f"{v:.3f}" if isinstance(v, float) else str(v) for v in row.values()]
            for row in classes
        ]
        tables["By class"] = [list(classes[0]), *rows]
        counts = zip(labels, summary["confusion"], strict=True)
        confusion = [[label, *map(str, row)] for label, row in counts]
        tables["Confusion matrix (rows: true; columns: predicted)"] = [["", *labels], *confusion]
    return tables
