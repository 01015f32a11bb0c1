"""What differs between the tasks: their targets, how they are fitted, and their answers."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_outlier_detector

from .._utils.types import Array
from ..data.collection import numbered
from ..data.containers import as_items
from ..io import Dataset
from ..tables.spelling import as_labels, listed, natural_order
from . import inputs
from .inputs import Source
from .options import Task, Training

NORMAL, NOVEL = "normal", "novel"
# Columns of a table, with a row for each item. The first is "label".
Answers = dict[str, Array]


def targets_of(data: Dataset, task: Task, source: Source, training: Training) -> Array | None:
    """Numbers for a regression, and otherwise text. A search may do without."""
    if task is Task.encoding or (task is Task.search and data.labels is None):
        return None
    if task is Task.novelty:
        return _normal_or_novel(data, source, training.normal)
    if task is Task.multilabel:
        inputs.task_of(data, task, source)
        assert data.labels is not None
        return np.array([_joined(labels_in(cell)) for cell in data.labels.tolist()])
    return data.labels if task is Task.search else inputs.targets_of(data, task, source)


def _normal_or_novel(data: Dataset, source: Source, normal: list[str] | None) -> Array:
    classes = [] if data.labels is None else sorted(set(data.labels.tolist()), key=natural_order)
    if normal is None and len(classes) > 1:
        raise ValueError(
            f"{source} has several labels ({listed(classes)}); say which are normal with --normal."
        )
    if normal is None or data.labels is None:
        return np.full(len(data.ids), NORMAL)
    inputs.targets_of(data, Task.classification, source)
    return np.where(np.isin(data.labels, as_labels(normal)), NORMAL, NOVEL)


def require_normal_labels(sets: Iterable[Dataset], normal: list[str] | None) -> None:
    known = {label for data in sets if data.labels is not None for label in data.labels.tolist()}
    for label in sorted(set(as_labels(normal or []).tolist()) - known):
        there = f"the labels are {listed(sorted(known))}" if known else "there are no labels"
        raise ValueError(f"--normal is {label!r}, but {there}.")


def labels_in(cell: str) -> list[str]:
    return [own for own in as_labels(map(str.strip, re.split("[;|,]", cell))).tolist() if own]


def _joined(labels: Iterable[Any]) -> str:
    return ";".join(sorted(set(map(str, labels)), key=natural_order))


def train(
    estimator: Any, task: Task, data: Dataset, targets: Array | None, rows: Array | None = None
) -> Any:
    """Fit to all the items, or to `rows`. A detector takes only the normal ones among them."""
    rows = np.arange(len(data.ids)) if rows is None else rows
    y: Any = None if targets is None else targets[rows]
    if task is Task.novelty:
        rows, y = rows[y == NORMAL], None
        if not len(rows):
            raise ValueError("No training item is normal.")
    if task is Task.multilabel:
        import pandas as pd

        y = pd.Series(y).str.get_dummies(";").drop(columns="", errors="ignore")
        if y.shape[1] < 2:
            raise ValueError("--task multilabel needs at least two labels, as in 'a;b'.")
    extras: dict[str, Any] = {}
    if task is Task.search:
        y, extras = None, {"ids": np.array(data.ids)[rows]}
    elif task is not Task.encoding and data.groups is not None and len(set(data.groups[rows])) > 1:
        extras = {"groups": data.groups[rows]}
    items = as_items(data.items)
    with numbered(rows):
        estimator.fit(items if len(rows) == len(items) else items.select(rows), y, **extras)
    estimator.layout_ = data.layout.as_dict()
    return estimator


def answers_of(estimator: Any, items: Any, decisions: bool) -> Answers:
    """The labels, their confidence, and scores. A classifier's `decisions` cost a second pass."""
    blank = np.full(len(items), np.nan)
    if is_outlier_detector(estimator):
        values = estimator.decision_function(items)
        answers = {"label": np.where(values < 0, NOVEL, NORMAL), "confidence": blank}
        if hasattr(estimator, "held_out_"):
            answers["oddness"] = 1 + values / estimator.offset_
        return answers | {"decision": values}
    if is_classifier(estimator) and hasattr(estimator, "predict_proba"):
        answers = _by_probability(estimator, estimator.predict_proba(items))
    else:
        columns = estimator.predict(items).reshape(len(items), -1).T
        names = ["label"] if len(columns) == 1 else [f"label{n + 1}" for n in range(len(columns))]
        answers = dict(zip(names, columns, strict=True)) | {"confidence": blank}
    if decisions and hasattr(estimator, "decision_function"):
        columns = estimator.decision_function(items).reshape(len(items), -1).T
        classes = getattr(estimator, "classes_", ())
        classes = classes if len(classes) == len(columns) else range(1, len(columns) + 1)
        names = ["decision"] if len(columns) == 1 else [f"decision({own})" for own in classes]
        answers |= dict(zip(names, columns, strict=True))
    return answers


def _by_probability(estimator: Any, probabilities: Array) -> Answers:
    """With several labels, the confidence is that of the least certain yes or no."""
    classes = estimator.classes_
    if getattr(estimator, "multilabel_", False):
        labels = np.array([_joined(classes[row > 0.5]) for row in probabilities])
        sure = np.maximum(probabilities, 1 - probabilities).min(axis=1)
    else:
        labels, sure = classes[probabilities.argmax(axis=1)], probabilities.max(axis=1)
    each = zip(classes.tolist(), probabilities.T, strict=True)
    return {"label": labels, "confidence": sure} | {f"p({name})": own for name, own in each}


def found_for(index: Any, items: Any, stored: Array, truth: Array) -> Answers:
    """A search as a test: the label of the nearest item, and how many neighbours have the right."""
    similarities, indices, ids = index.kneighbors(items)
    return {
        "label": stored[indices[:, 0]],
        "nearest": ids[:, 0],
        "similarity": similarities[:, 0],
        "precision": (stored[indices] == truth[:, None]).mean(axis=1),
    }
