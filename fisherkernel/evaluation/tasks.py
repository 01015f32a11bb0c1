"""One class for each task: its estimator, its targets, its output columns and its measures."""

import re
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import BaseEstimator, is_classifier, is_outlier_detector, is_regressor
from sklearn.preprocessing import MultiLabelBinarizer

from .._utils.errors import InputError, Setting, input_error
from .._utils.types import Array
from ..data.collection import Items, numbered
from ..kinds.members import steps_of
from ..predictors.classifier import FisherClassifier
from ..predictors.neighbors import FisherNeighbors
from ..predictors.novelty import FisherNoveltyDetector
from ..predictors.regressor import FisherRegressor
from ..tables.spelling import as_labels, is_missing, is_number, listed, natural_order, plain_number
from ..tables.table import parse_numbers
from .labels import SEPARATOR, labels_of, require_known_classes, require_labels, require_learnable

if TYPE_CHECKING:
    from ..io import Dataset

NORMAL, NOVEL = "normal", "novel"
# Columns of a table, with a row for each item. The first is "label".
Answers = dict[str, Array]
# Numbers and tables, as JSON holds them. A measure that is undefined is None.
Measures = dict[str, Any]
Splits = list[tuple[Array, Array]]

TASKS: dict[str, type["Task"]] = {}


class Task:
    """What an estimator is trained and measured on. Defining a subclass adds it to `TASKS`.

    A subclass gives `name`, `estimator_class`, `recognises` and `measures`, and whatever differs.
    """

    name: ClassVar[str]
    estimator_class: ClassVar[type[BaseEstimator]]
    # The settings that apply to this task and not to all.
    setting_names: ClassVar[tuple[str, ...]] = ()
    # Whether the targets are classes, to be spread evenly over the folds.
    stratified: ClassVar[bool] = False
    # What a report shows besides the measures and the errors.
    sections: ClassVar[tuple[str, ...]] = ("kernel", "timeline")

    def __init_subclass__(cls) -> None:
        TASKS[cls.name] = cls

    def __init__(self, **settings: object) -> None:
        self.settings = settings

    @staticmethod
    def recognises(estimator: BaseEstimator) -> bool:
        """Whether a fitted estimator, which may be a Pipeline or scikit-learn's, does this task."""
        raise NotImplementedError

    def estimator(self, items: Items, settings: dict[str, object]) -> BaseEstimator:
        return self.estimator_class(**self.settings).set_params(**settings)

    def targets(self, data: "Dataset", source: str, training: "Dataset | None" = None) -> Array:
        """One for each item. Messages call the data `source`. A test set comes with `training`."""
        return np.full(len(data.ids), "") if data.labels is None else data.labels

    def check_settings(self, *sets: "Dataset") -> None:
        """Refuse a setting that fits none of the data."""

    def check_measurable(self, data: "Dataset", source: str) -> None:
        """Refuse to evaluate on data that would do for training."""

    def check_folds(self, targets: Array, splits: Splits) -> None:
        """Warn of what these folds cannot measure."""

    def fit(self, estimator: BaseEstimator, data: "Dataset", targets: Array, rows: Array) -> int:
        """Fit to the items in `rows`, and give the number of them that were used."""
        items = data.items if len(rows) == len(targets) else data.items.select(rows)
        with numbered(rows):
            estimator.fit(items, **self.fit_arguments(data, targets[rows], rows))
        estimator.layout_ = data.layout.as_dict()
        return len(rows)

    def fit_arguments(self, data: "Dataset", y: Array, rows: Array) -> dict[str, object]:
        if data.groups is not None and len(set(data.groups[rows])) > 1:
            return {"y": y, "groups": data.groups[rows]}
        return {"y": y}

    def classes(self, estimator: BaseEstimator) -> list[object]:
        """The classes that the decisions are for, if any."""
        return []

    def decisions(self, estimator: BaseEstimator, items: Sequence[object]) -> Array:
        """(items, outputs): the values that explanations and variants' effects are measured in."""
        return estimator.predict(items).reshape(len(items), -1)

    def answers(self, estimator: BaseEstimator, items: Items, with_decisions: bool) -> Answers:
        """The output columns. Those of decisions may be left out unless they are asked for."""
        require_method(estimator, "predict", "cannot predict")
        columns = estimator.predict(items).reshape(len(items), -1).T
        names = ["label"] if len(columns) == 1 else [f"label{n + 1}" for n in range(len(columns))]
        return dict(zip(names, columns, strict=True)) | {"confidence": np.full(len(items), np.nan)}

    def held_out_answers(
        self, estimator: BaseEstimator, items: Items, y: Array, truth: Array, with_decisions: bool
    ) -> Answers:
        """The columns to measure. `y` holds the training targets, and `truth` those of `items`."""
        return self.answers(estimator, items, with_decisions)

    def measures(self, estimator: BaseEstimator, truth: Array, answers: Answers) -> Measures:
        """The main figures, for all the items or for one fold's."""
        raise NotImplementedError

    def details(self, estimator: BaseEstimator, truth: Array, answers: Answers) -> Measures:
        """Further figures and tables, for all the items only."""
        return {}


class Encoding(Task):
    """Fisher vectors alone. It stands for whatever no other task recognises."""

    name = "encoding"
    estimator_class = FisherClassifier

    @staticmethod
    def recognises(estimator: BaseEstimator) -> bool:
        return True

    def estimator(self, items: Items, settings: dict[str, object]) -> BaseEstimator:
        return super().estimator(items, settings).make_ensemble(items)

    def check_measurable(self, data: "Dataset", source: str) -> None:
        raise ValueError("evaluate needs a task other than encoding.")

    def fit_arguments(self, data: "Dataset", y: Array, rows: Array) -> dict[str, object]:
        return {}


class Regression(Task):
    name = "regression"
    estimator_class = FisherRegressor
    sections = ("kernel", "timeline", "explanation")
    recognises = staticmethod(is_regressor)

    def targets(self, data: "Dataset", source: str, training: "Dataset | None" = None) -> Array:
        labels = require_labels(data, source).tolist()
        targets = parse_numbers(labels, lambda index: f"{source}: the label of {data.ids[index]!r}")
        finite = np.isfinite(targets)
        if not finite.all():
            name, label = data.ids[finite.argmin()], labels[finite.argmin()]
            raise ValueError(f"{source}: the item {name!r} has the target {label!r}.")
        return targets

    def measures(self, estimator: BaseEstimator, truth: Array, answers: Answers) -> Measures:
        predicted = answers["label"]
        return {
            "r2": float(metrics.r2_score(truth, predicted)) if len(truth) > 1 else None,
            "mae": float(metrics.mean_absolute_error(truth, predicted)),
            "rmse": float(metrics.root_mean_squared_error(truth, predicted)),
        }


class Classification(Task):
    name = "classification"
    estimator_class = FisherClassifier
    stratified = True
    sections = ("kernel", "motifs", "timeline", "explanation")
    recognises = staticmethod(is_classifier)

    def targets(self, data: "Dataset", source: str, training: "Dataset | None" = None) -> Array:
        labels = require_labels(data, source)
        if training is None:
            require_learnable(labels, source)
        else:
            require_known_classes(labels, training, source)
        return labels

    def check_folds(self, targets: Array, splits: Splits) -> None:
        lone = {label for train, _ in splits for label in np.setdiff1d(targets, targets[train])}
        problem = (
            f"all the items of {listed(sorted(lone))} are in one fold, and so can never be right; "
            "each class needs several groups."
        )
        if any(len(set(targets[train])) < 2 for train, _ in splits):
            raise input_error(problem, "If the groups mean nothing, give {group_column=none}.")
        if lone:
            warnings.warn(problem, stacklevel=2)

    def classes(self, estimator: BaseEstimator) -> list[object]:
        return list(estimator.classes_)

    def decisions(self, estimator: BaseEstimator, items: Sequence[object]) -> Array:
        return estimator.decision_function(items).reshape(len(items), -1)

    def answers(self, estimator: BaseEstimator, items: Items, with_decisions: bool) -> Answers:
        """Decisions cost a second pass. One of scikit-learn's may lack them, or probabilities."""
        if hasattr(estimator, "predict_proba"):
            probabilities = estimator.predict_proba(items)
            answers = self._choose(estimator.classes_, probabilities)
            answers |= _by_name("p", estimator.classes_.tolist(), probabilities)
        else:
            answers = super().answers(estimator, items, with_decisions)
        if not (with_decisions and hasattr(estimator, "decision_function")):
            return answers
        decisions = self.decisions(estimator, items)
        if decisions.shape[1] == 1:
            return answers | {"decision": decisions[:, 0]}
        classes: Sequence[object] = self.classes(estimator)
        if decisions.shape[1] != len(classes):
            classes = range(1, decisions.shape[1] + 1)
        return answers | _by_name("decision", classes, decisions)

    def _choose(self, classes: Array, probabilities: Array) -> Answers:
        return {"label": classes[probabilities.argmax(1)], "confidence": probabilities.max(1)}

    def measures(self, estimator: BaseEstimator, truth: Array, answers: Answers) -> Measures:
        return {"accuracy": float(np.mean(truth == answers["label"]))}

    def details(self, estimator: BaseEstimator, truth: Array, answers: Answers) -> Measures:
        labels = sorted({*truth.tolist(), *estimator.classes_.tolist()}, key=natural_order)
        table = _by_class(labels, truth, answers["label"], labels=labels)
        recalls = [row["recall"] for row in table if row["items"]]
        details: Measures = {"balanced_accuracy": float(np.mean(recalls))}
        auc = _auc(truth == labels[1], answers[f"p({labels[1]})"]) if len(labels) == 2 else None
        if auc is not None:
            details["auc"] = auc
        confusion = metrics.confusion_matrix(truth, answers["label"], labels=labels)
        return details | {"classes": table, "confusion": confusion.tolist()}


class Multilabel(Classification):
    """A target is all of an item's labels, in order, as in "a;b"."""

    name = "multilabel"
    stratified = False

    @staticmethod
    def recognises(estimator: BaseEstimator) -> bool:
        return getattr(steps_of(estimator)[-1], "multilabel_", False)

    def targets(self, data: "Dataset", source: str, training: "Dataset | None" = None) -> Array:
        cells = require_labels(data, source, allow_blank=True).tolist()
        return np.array([_joined(_labels_in(cell)) for cell in cells])

    def check_folds(self, targets: Array, splits: Splits) -> None:
        """A combination of labels can be right although it was never trained on."""

    def fit_arguments(self, data: "Dataset", y: Array, rows: Array) -> dict[str, object]:
        indicators = pd.Series(y).str.get_dummies(";").drop(columns="", errors="ignore")
        if indicators.shape[1] < 2:
            raise InputError(Setting("task", self.name), " needs at least two labels, as in 'a;b'.")
        return super().fit_arguments(data, indicators, rows)

    def _choose(self, classes: Array, probabilities: Array) -> Answers:
        """The confidence is that of the least certain yes or no."""
        return {
            "label": np.array([_joined(classes[row > 0.5]) for row in probabilities]),
            "confidence": np.maximum(probabilities, 1 - probabilities).min(axis=1),
        }

    def details(self, estimator: BaseEstimator, truth: Array, answers: Answers) -> Measures:
        true_sets = list(map(_labels_in, truth.tolist()))
        binarizer = MultiLabelBinarizer().fit([*true_sets, estimator.classes_.tolist()])
        truth = binarizer.transform(true_sets)
        predicted = binarizer.transform(map(_labels_in, answers["label"].tolist()))
        table = _by_class(binarizer.classes_.tolist(), truth, predicted)
        return {
            "micro_f1": float(metrics.f1_score(truth, predicted, average="micro", zero_division=0)),
            "macro_f1": float(np.mean([row["f1"] for row in table])),
            "classes": table,
        }


class Novelty(Task):
    """It learns from the items whose label is one of `normal`, or else from all."""

    name = "novelty"
    estimator_class = FisherNoveltyDetector
    setting_names = ("normal", "false_alarm_rate")
    stratified = True
    sections = ("kernel", "timeline", "anomaly_scores", "most_unusual")
    recognises = staticmethod(is_outlier_detector)

    def __init__(self, normal: Iterable[object] = (), **settings: object) -> None:
        super().__init__(**settings)
        self.normal = as_labels(normal).tolist()

    def targets(self, data: "Dataset", source: str, training: "Dataset | None" = None) -> Array:
        normal = self.normal
        if not normal and training is not None:
            normal = list(labels_of(training))
        if normal and data.labels is not None:
            return np.where(np.isin(require_labels(data, source), normal), NORMAL, NOVEL)
        labels = sorted(labels_of(data), key=natural_order)
        if len(labels) > 1:
            message = f"{source} has several labels ({listed(labels)}); say which are normal with "
            raise InputError(message, Setting("normal"), ".")
        return np.full(len(data.ids), NORMAL)

    def check_settings(self, *sets: "Dataset") -> None:
        known = labels_of(*sets)
        if unknown := set(self.normal) - known:
            there = f"the labels are {listed(sorted(known))}" if known else "there are no labels"
            raise InputError(Setting("normal"), f" is {min(unknown)!r}, but {there}.")

    def fit(self, estimator: BaseEstimator, data: "Dataset", targets: Array, rows: Array) -> int:
        rows = rows[targets[rows] == NORMAL]
        if not len(rows):
            raise ValueError("No training item is normal.")
        return super().fit(estimator, data, targets, rows)

    def answers(self, estimator: BaseEstimator, items: Items, with_decisions: bool) -> Answers:
        decisions = estimator.decision_function(items)
        labels = np.where(decisions < 0, NOVEL, NORMAL)
        answers = {"label": labels, "confidence": np.full(len(items), np.nan)}
        # The scores of scikit-learn's detectors are no multiples of a threshold.
        if hasattr(estimator, "held_out_"):
            answers["oddness"] = 1 + decisions / estimator.offset_
        return answers | {"decision": decisions}

    def measures(self, estimator: BaseEstimator, truth: Array, answers: Answers) -> Measures:
        novel = truth == NOVEL
        flagged = answers["label"] == NOVEL
        return {
            "auc": _auc(novel, answers["oddness"]),
            "false_alarms": None if novel.all() else float(flagged[~novel].mean()),
            "detected": float(flagged[novel].mean()) if novel.any() else None,
        }

    def details(self, estimator: BaseEstimator, truth: Array, answers: Answers) -> Measures:
        return {"stated_false_alarms": float(estimator.false_alarm_rate)}


class Search(Task):
    """It needs labels only to be evaluated: a neighbour is right if it has the query's label."""

    name = "search"
    estimator_class = FisherNeighbors
    setting_names = ("n_bytes",)
    stratified = True
    sections = ("kernel", "timeline", "neighbors")

    @staticmethod
    def recognises(estimator: BaseEstimator) -> bool:
        return hasattr(estimator, "embed")

    def targets(self, data: "Dataset", source: str, training: "Dataset | None" = None) -> Array:
        labels = super().targets(data, source)
        if training is not None:
            require_known_classes(labels, training, source)
        return labels

    def check_measurable(self, data: "Dataset", source: str) -> None:
        if data.labels is None:
            raise ValueError(f"{source} has no labels, by which a search is evaluated.")

    def fit_arguments(self, data: "Dataset", y: Array, rows: Array) -> dict[str, object]:
        return {"ids": np.array(data.ids)[rows]}

    def held_out_answers(
        self, estimator: BaseEstimator, items: Items, y: Array, truth: Array, with_decisions: bool
    ) -> Answers:
        similarities, indices, ids = estimator.kneighbors(items)
        return {
            "label": y[indices[:, 0]],
            "nearest": ids[:, 0],
            "similarity": similarities[:, 0],
            "precision": (y[indices] == truth[:, None]).mean(axis=1),
        }

    def measures(self, estimator: BaseEstimator, truth: Array, answers: Answers) -> Measures:
        return {
            "precision_at_1": float(np.mean(truth == answers["label"])),
            f"precision_at_{estimator.n_neighbors}": float(answers["precision"].mean()),
        }


def make_task(name: str, data: "Dataset", settings: dict[str, object]) -> Task:
    """For "auto", the labels choose. It takes its `settings`, and refuses those of other tasks."""
    if name == "auto":
        name = Regression.name if _is_continuous(data) else Classification.name
    owners = {key: task.name for task in reversed(TASKS.values()) for key in task.setting_names}
    chosen = {key: settings[key] for key in owners if settings.get(key) is not None}
    for key in chosen:
        if key not in TASKS[name].setting_names:
            raise InputError(Setting(key), " applies only to ", Setting("task", owners[key]), ".")
    return TASKS[name](**chosen)


def task_of(estimator: object) -> Task:
    """The task of whatever a file holds. A later class is more particular, and is asked first."""
    if not isinstance(estimator, BaseEstimator):
        return Encoding()
    return next(task() for task in reversed(TASKS.values()) if task.recognises(estimator))


def require_method(estimator: object, name: str, problem: str) -> None:
    if not hasattr(estimator, name):
        raise ValueError(f"The model is a {type(estimator).__name__}, which {problem}.")


def _is_continuous(data: "Dataset") -> bool:
    """Whether the format says so, or the labels are numbers and one has a fractional part."""
    labels = [label for label in labels_of(data) if not is_missing(label)]
    whole = (float(plain_number(label)).is_integer() for label in labels)
    return data.continuous or (all(map(is_number, labels)) and not all(whole))


def _labels_in(cell: str) -> list[str]:
    labels = as_labels(map(str.strip, re.split(SEPARATOR, cell))).tolist()
    return [label for label in labels if label]


def _joined(labels: Iterable[object]) -> str:
    return ";".join(sorted(set(map(str, labels)), key=natural_order))


def _by_name(title: str, names: Iterable[object], values: Array) -> Answers:
    return {f"{title}({name})": column for name, column in zip(names, values.T, strict=True)}


def _auc(positive: Array, scores: Array) -> float | None:
    defined = positive.any() and not positive.all() and not np.isnan(scores).any()
    return float(metrics.roc_auc_score(positive, scores)) if defined else None


def _by_class(
    names: list[str], truth: Array, predicted: Array, labels: list[str] | None = None
) -> list[Measures]:
    """A row for each of `labels`, or else for each column of indicators."""
    columns = metrics.precision_recall_fscore_support(
        truth, predicted, labels=labels, zero_division=0
    )
    titles = ("label", "precision", "recall", "f1", "items")
    rows = zip(names, *(column.tolist() for column in columns), strict=True)
    return [dict(zip(titles, row, strict=True)) for row in rows]
