"""From held-out decision values to log-odds."""

import numpy as np
from scipy.optimize import minimize

from ..._utils.types import Array
from ...recursions.counts import log_softmax

# Gaussian priors: on the slope for decisions of unit spread, and on each class's offset.
_SLOPE_VARIANCE = 9.0
_OFFSET_VARIANCE = 1.0


def calibrate(
    decisions: Array, classes: Array, weights: Array, prior: Array, n_independent: float
) -> tuple[Array, Array]:
    """The slopes a > 0 and offsets b with which softmax(a · decision + b) fits the classes.

    Ridge shrinks a rare class's decisions the most, so the rarer a class, the further its slope and
    its offset may depart from the common ones. With no evidence, the result is `prior`.
    """
    n_classes, share = decisions.shape[1], min(n_independent / len(classes), 1)
    counts = np.maximum(np.bincount(classes, minlength=n_classes), 1)
    weights = share * weights[:, None] / weights.mean()
    rarity = np.maximum(np.log(counts.mean() / counts), 0)
    # Platt's targets: the rule of succession keeps separable classes from certainty. A whole
    # imagined error would swamp a class that is rare or has little weight, so there it is smaller.
    doubt = 1 / (share * counts[classes, None] * n_classes / 2 + 2) / (n_classes - 1)
    targets = doubt * np.exp(-rarity[classes, None]) * np.minimum(prior * n_classes, 1)
    own = np.arange(len(classes)), classes
    targets[own] += 1 - targets.sum(axis=1)
    spread = np.sqrt(np.mean((decisions - prior) ** 2)) or 1.0
    standard, base = (decisions - prior) / spread, np.log(prior)
    offset_scales, gain_scales = np.sqrt(_OFFSET_VARIANCE + 4 * rarity**2), rarity / 2

    def unpacked(parameters: Array) -> tuple[Array, Array]:
        """All but the first parameter are in units of their prior's deviation."""
        offsets, gains = parameters[1:].reshape(2, -1)
        return parameters[0] * np.exp(gains * gain_scales), base + offsets * offset_scales

    def loss(parameters: Array) -> tuple[float, Array]:
        slopes, offsets = unpacked(parameters)
        logs = log_softmax(slopes * standard + offsets)
        errors = weights * (np.exp(logs) - targets)
        by_slope = np.einsum("ij,ij->j", errors, standard) * slopes
        pull = np.r_[parameters[0] / _SLOPE_VARIANCE, parameters[1:]]
        own = (
            by_slope.sum() / parameters[0],
            errors.sum(axis=0) * offset_scales,
            by_slope * gain_scales,
        )
        return parameters @ pull / 2 - (weights * targets * logs).sum(), pull + np.hstack(own)

    bounds = [(0.01, None), *[(None, None)] * n_classes, *[(-3, 3)] * n_classes]
    found = minimize(loss, np.r_[1.0, np.zeros(2 * n_classes)], jac=True, bounds=bounds).x
    slopes, offsets = unpacked(found)
    return slopes / spread, offsets - slopes / spread * prior
