"""Small models on the same splits, each of which sees one thing that might explain the result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, cast, get_args

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from .._utils.errors import InputWarning, message_parts
from .._utils.threads import single_threaded_blas
from .._utils.types import Array
from ..data.chunks import ChunkSize
from ..data.collection import Items
from .adapters import max_length_in
from .columns import TIME
from .trials import Outcome, Trial, gathered

Role = Literal["chance", "length", "missing", "spacing", "time", "covariates", "column", "baseline"]
# From the values of some training and test items to their features.
Expansion = Callable[[Array, Array], tuple[Array, ...]]

_CHUNK = ChunkSize(1 << 17, 512)
_MOST_THRESHOLDS, _MOST_CATEGORIES, _FEW_CODES = 32, 200, 8
# In standard deviations: one wild item must not rule a model.
_FARTHEST = 10


@dataclass(eq=False)
class Control:
    name: str
    role: Role
    outcome: Outcome

    @property
    def p_value(self) -> float:
        """A control with few values, such as a site, scores equal items a little apart from fold
        to fold, and against their labels. Ranks magnify that, so the scores are tested too.
        """
        return min(self.outcome.against_chance(by_rank) or 1 for by_rank in (True, False))

    @property
    def subject(self) -> str:
        """What it sees, for a sentence."""
        subjects = {
            "length": "the length of the items",
            "missing": "the pattern of missing values",
            "spacing": "the spacing of the times",
            "covariates": "the set of covariates",
            "time": f"the {TIME}",
            "baseline": self.name.removeprefix("baseline: "),
        }
        return subjects.get(self.role, f"the column {self.name.removeprefix('column ')}")


@dataclass
class _Features:
    """A row or a value for each item of the training data, and of the tested data."""

    name: str
    role: Role
    values: list[Array]
    # Of several, the one that does best stands for the control.
    expansions: list[Expansion]


def run_controls(
    outcome: Outcome, columns: dict[str, list[Array]]
) -> tuple[list[Control], list[InputWarning]]:
    """The controls that have something to go by, and why any other could not be made."""
    trial, features, faults = outcome.trial, list(_of_columns(columns)), []
    makers = {
        "length": _length,
        "missing values": _missing,
        "episodes": _fields,
        "baseline": _baseline,
    }
    for title, make in makers.items():
        try:
            features += make(trial)
        except ValueError as error:
            # An estimator of the user's may take items that their kind cannot read.
            faults.append(InputWarning(f"There is no control for {title}: ", *message_parts(error)))
    features.sort(key=lambda chosen: get_args(Role).index(chosen.role))
    with single_threaded_blas:
        controls = [_best(outcome, chosen) for chosen in features if _varies(chosen.values)]
        return [_chance(outcome), *controls], faults


def seen_items(trial: Trial) -> list[Items]:
    """The training items and any others that are tested, as far as the estimator reads them."""
    sets = [trial.data.items] if trial.plan.is_folded else [trial.data.items, trial.tested.items]
    max_length = max_length_in(trial.estimator)
    if max_length is None or not trial.kind.can_cut(sets[0]):
        return sets
    return [trial.kind.cut(items, max_length) for items in sets]


def seen_lengths(trial: Trial) -> list[Array]:
    return [_rows(items, trial.kind.filled_lengths) for items in seen_items(trial)]


def _length(trial: Trial) -> Iterator[_Features]:
    lengths = [np.log1p(lengths)[:, None] for lengths in seen_lengths(trial)]
    yield _Features("length", "length", lengths, [_with_steps])


def _missing(trial: Trial) -> Iterator[_Features]:
    sets = seen_items(trial)
    if pattern := trial.kind.missing(sets[0]):
        patterns = [_rows(items, pattern) for items in sets]
        yield _Features("missing values", "missing", patterns, [_with_steps])


def _fields(trial: Trial) -> Iterator[_Features]:
    sets = seen_items(trial)
    for name, features in trial.kind.field_controls(sets[0]).items():
        rows = [_rows(items, features) for items in sets]
        yield _Features(name, cast(Role, name), rows, [lambda *both: both])


def _baseline(trial: Trial) -> Iterator[_Features]:
    sets = seen_items(trial)
    if baseline := trial.kind.baseline(sets[0]):
        rows = [_rows(items, baseline.features) for items in sets]
        yield _Features(f"baseline: {baseline.name}", "baseline", rows, [lambda *both: both])


def _of_columns(columns: dict[str, list[Array]]) -> Iterator[_Features]:
    for name, values in columns.items():
        if name in ("chance", "length", "missing values", "spacing", "covariates"):
            name = f"column {name}"
        expansions: list[Expansion] = [_one_hot]
        if values[0].dtype.kind == "f":
            # Numbers that repeat may be codes, whose order means nothing.
            may_be_codes = _FEW_CODES < len(np.unique(values[0])) <= len(values[0]) / 2
            expansions = [_with_steps, _one_hot] if may_be_codes else [_with_steps]
        role: Role = "time" if name == TIME else "column"
        yield _Features(name, role, [column[:, None] for column in values], expansions)


def _rows(items: Items, function: Callable[[Items], Array]) -> Array:
    indices, blocks = zip(*items.map(function, _CHUNK, "controls"), strict=True)
    return np.concatenate(blocks)[np.argsort(np.concatenate(indices))]


def _varies(values: list[Array]) -> bool:
    first = values[0][0]
    return any(((rows != first) & ~(pd.isna(rows) & pd.isna(first))).any() for rows in values)


def _with_steps(train: Array, test: Array) -> tuple[Array, Array]:
    """Adds whether the first column is missing or passes each of some thresholds.

    So a linear model can follow a band of lengths, or the codes of a few sites.
    """
    known = train[~np.isnan(train[:, 0]), 0]
    levels = np.unique(known)
    if len(levels) > min(len(known) / 3, _MOST_THRESHOLDS):
        count = min(int(np.sqrt(len(known))), _MOST_THRESHOLDS)
        levels = np.quantile(known, np.linspace(0, 1, count + 1)[1:])
    thresholds = levels[:-1]
    first, second = (np.c_[X, X[:, :1] > thresholds, np.isnan(X[:, 0])] for X in (train, test))
    return first, second


def _one_hot(train: Array, test: Array) -> tuple[Array, Array]:
    levels, counts = np.unique(train, return_counts=True)
    common = levels[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]]
    return (train == common) * 1.0, (test == common) * 1.0


def _standardised(train: Array, test: Array) -> tuple[Array, Array]:
    """A missing value is at the mean. Columns that tell no items apart are left out."""
    both = np.r_[train, test]
    kept = (np.fmax.reduce(both) > np.fmin.reduce(both)) & ~np.isnan(train).all(axis=0)
    if not kept.any():
        return np.zeros((len(train), 1)), np.zeros((len(test), 1))
    scores = StandardScaler().fit(train[:, kept]).transform(both[:, kept])
    scores = np.clip(np.nan_to_num(scores), -_FARTHEST, _FARTHEST)
    return scores[: len(train)], scores[len(train) :]


def _best(outcome: Outcome, features: _Features) -> Control:
    outcomes = [_fitted(outcome, features, expand) for expand in features.expansions]
    best = max(outcomes, key=lambda other: other.measures[outcome.yardstick].value or 0)
    return Control(features.name, features.role, best)


def _fitted(outcome: Outcome, features: _Features, expand: Expansion) -> Outcome:
    trial, parts = outcome.trial, []
    for train_rows, test_rows in trial.plan.splits:
        train, test = features.values[0][train_rows], features.values[-1][test_rows]
        train, test = _standardised(*expand(train, test))
        y, truth = trial.targets[train_rows], trial.truth[test_rows]
        parts.append(trial.task.control_answers(outcome.estimator, train, y, test, truth))
    return replace(outcome, answers=gathered(trial.plan, parts))


def _chance(outcome: Outcome) -> Control:
    """One model that sees nothing, for all folds. One for each would score below chance."""
    trial = outcome.trial
    train, test = np.zeros((len(trial.targets), 1)), np.zeros((len(trial.truth), 1))
    answers = trial.task.control_answers(outcome.estimator, train, trial.targets, test, trial.truth)
    return Control("chance", "chance", replace(outcome, answers=answers))
