"""Checks for people who write a model."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from ._utils.types import Array, Theta
from .data.batch import Recordings
from .data.door import as_items
from .models.base import GenerativeModel
from .models.fitting import fit_model, is_trained
from .models.scorer import Scorer

__all__ = ["check_model"]

_MAX_ITEMS = 8
_STEPS = (1e-3, 1e-4, 1e-2, 1e-5, 1e-7, 1e-9, 1e-11, 1.0)


def check_model(
    model: Any, X: Any, y: Any = None, *, rtol: float = 1e-6, max_columns: int = 500
) -> None:
    """Raise AssertionError unless a model's score is the gradient of its log-likelihood.

    The score is compared with finite differences at the fitted parameters and at others near
    them, which catches hooks that read parameters from anywhere but `theta_`. Results must also
    survive copying, and must not depend on the rest of the batch.

    Parameters
    ----------
    model : GenerativeModel
        If it is not fitted, a clone is fitted to `X` and `y`.
    X : collection of items
        The first few are checked.
    y : array, optional
        Labels, for a model that trains on them.
    rtol : float
        The error allowed, relative to the largest score in the block.
    max_columns : int
        A larger model is checked on a random choice of this many parameters.
    """
    items: Any = as_items(X)
    fitted = fit_model(FrozenEstimator(model) if is_trained(model) else model, items, y)
    clone(model)
    items = [_in_double(item) for item in items[:_MAX_ITEMS]]
    _require(np.isfinite(fitted.log_likelihood(items)).all(), "A log-likelihood is not finite.")
    scores = fitted.fisher_score(items)
    alone = np.vstack([fitted.fisher_score([item]) for item in items])
    _require(_close(alone, scores), "An item's score depends on the other items in its batch.")
    copied = copy.deepcopy(fitted).fisher_score(items)
    _require(_close(copied, scores), "A copy of the model gives other scores.")

    rng = np.random.default_rng(0)
    chosen = np.sort(rng.permutation(scores.shape[1])[:max_columns])
    _check_gradient(fitted, items, chosen, rtol)
    # A step this small in units of each score's size keeps any model near where it was.
    sizes = np.maximum(np.abs(scores).max(axis=0), 1 / _step_units(fitted))
    nearby = _moved(fitted, 0.05 * rng.standard_normal(len(sizes)) / sizes)
    _check_gradient(nearby, items, chosen, rtol)


def _in_double(item: Any) -> Any:
    if isinstance(item, Recordings):
        return Recordings(map(_in_double, item.parts))
    return item.astype(np.float64) if getattr(item, "dtype", None) == np.float32 else item


def _require(holds: Any, message: str) -> None:
    if not holds:
        raise AssertionError(message)


def _close(a: Array, b: Array) -> bool:
    return np.allclose(a, b, rtol=1e-9, atol=1e-9 * np.abs(b).max())


def _step_units(model: GenerativeModel) -> Array:
    return np.where((units := Scorer.of(model).units()) < 0, 1, units)


def _moved(model: GenerativeModel, step: Array) -> GenerativeModel:
    change: Theta = Scorer.of(model).columns.unflatten(step)
    return model.clone_with_theta({name: model.theta_[name] + change[name] for name in change})


def _derivative(model: GenerativeModel, items: list[Any], direction: Array, size: float) -> Array:
    def difference(h: float) -> Array:
        above, below = _moved(model, h * direction), _moved(model, -h * direction)
        return (above.log_likelihood(items) - below.log_likelihood(items)) / (2 * h)

    # Richardson's extrapolation cancels the error in h².
    return (4 * difference(size) - difference(2 * size)) / 3


def _check_gradient(model: GenerativeModel, items: list[Any], chosen: Array, rtol: float) -> None:
    units, columns = _step_units(model), Scorer.of(model).columns
    scores = model.fisher_score(items) * units
    blocks = np.repeat(np.arange(len(columns.sizes)), columns.sizes)
    # Differences cannot resolve less than the rounding of the log-likelihood over the step.
    resolution = 1e-11 * (1 + np.abs(model.log_likelihood(items)).max())
    for column in chosen:
        allowed = rtol * np.abs(scores[:, blocks == blocks[column]]).max() + resolution
        direction = units * (np.arange(len(units)) == column)
        # A plugin's units are not known, so one of several steps has to agree.
        estimates = []
        for size in _STEPS:
            try:
                with np.errstate(all="ignore"):
                    estimates.append(_derivative(model, items, direction, size))
            except ValueError:
                continue
            if np.abs(estimates[-1] - scores[:, column]).max() <= allowed and (
                size >= 1e-5 or np.abs(scores[:, column]).max() > allowed
            ):
                break
        else:
            name = model.get_feature_names_out()[column]
            _require(estimates, f"The log-likelihood cannot be computed once {name} has moved.")
            item = np.abs(estimates[0] - scores[:, column]).argmax()
            raise AssertionError(
                f"The score for {name} on item {item} is {scores[item, column] / units[column]:.9g}"
                f", but finite differences give {estimates[0][item] / units[column]:.9g}. The "
                "hooks must agree, and must read parameters only from theta_."
            )
