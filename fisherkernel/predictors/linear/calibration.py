"""From held-out decision values to log-odds."""

import numpy as np
from scipy.optimize import minimize

from ..._utils.types import Array
from ...recursions.counts import log_softmax

# Gaussian priors: on the slope for decisions of unit spread, and on each class's offset.
_SLOPE_VARIANCE = 9.0
_OFFSET_VARIANCE = 1.0


def fit_temperature(
    decisions: Array, classes: Array, weights: Array, n_groups: int
) -> tuple[float, Array]:
    """The slope a > 0 and offsets b with which softmax(a · decision + b) fits the classes.

    The rows count as `n_groups` independent observations.
    """
    n_classes = decisions.shape[1]
    share = n_groups / len(classes)
    weights = share * weights[:, None] / weights.mean()
    # Platt's targets: the rule of succession keeps separable classes from certainty.
    doubt = 1 / (
        share * np.bincount(classes, minlength=n_classes)[classes, None] * n_classes / 2 + 2
    )
    targets = np.where(np.eye(n_classes, dtype=bool)[classes], 1 - doubt, doubt / (n_classes - 1))
    spread = decisions.std() or 1.0
    decisions = decisions / spread

    def loss(parameters: Array) -> tuple[float, Array]:
        slope, offsets = parameters[0], parameters[1:]
        logs = log_softmax(slope * decisions + offsets)
        errors = weights * (np.exp(logs) - targets)
        pull = np.r_[slope / _SLOPE_VARIANCE, offsets / _OFFSET_VARIANCE]
        value = parameters @ pull / 2 - (weights * targets * logs).sum()
        return value, pull + np.r_[(errors * decisions).sum(), errors.sum(axis=0)]

    bounds = [(0.01, None), *[(None, None)] * n_classes]
    found = minimize(loss, np.r_[1.0, np.zeros(n_classes)], jac=True, bounds=bounds).x
    return found[0] / spread, found[1:]
