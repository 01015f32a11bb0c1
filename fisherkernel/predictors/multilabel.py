"""Several labels for an item, each of which is a question of yes or no."""

import numpy as np
from numpy.typing import ArrayLike

from .._utils.types import Array
from ..data.collection import ItemError
from .linear.calibration import calibrate
from .linear.ridge import Predictions
from .targets import as_label_names, column_names
from .training import TrainingSet


def checked_marks(y: ArrayLike, weights: Array) -> tuple[Array, Array]:
    """The labels' names, and the (n, labels) matrix of 0 and 1."""
    marks = np.asarray(y)
    names = column_names(y)
    if names is None:
        names = np.arange(marks.shape[1])
    valid = np.isin(marks, [0, 1]).all(axis=1)
    if not valid.all():
        raise ItemError(
            int(valid.argmin()),
            f"has the labels {marks[valid.argmin()].tolist()}, but y is one label for each item "
            "(a 1d array), or a matrix of 0 and 1.",
        )
    marks = marks.astype(np.int64)
    constant = np.ptp(marks[weights > 0], axis=0) == 0
    if constant.any():
        index = constant.argmax()
        which = "Every" if marks[weights.argmax(), index] else "No"
        raise ValueError(f"{which} item has the label {names[index].item()!r}; leave it out.")
    return as_label_names(names), marks


def calibrate_each(data: TrainingSet, decisions: Predictions) -> Array:
    """For each label: the slope and offset from its decision to log-odds, and its prior odds."""
    n_independent, calibrations = data.n_independent(), []
    for label, marks in enumerate(data.y.T):
        pair = decisions.of_yes_and_no(label)
        (no, yes), offsets, prior = calibrate(pair, marks, data.weights, data.groups, n_independent)
        # yes · d + b₁ − (no · (1 − d) + b₀)
        calibrations.append([yes + no, offsets[1] - offsets[0] - no, np.log(prior[1] / prior[0])])
    return np.array(calibrations).T.copy()
