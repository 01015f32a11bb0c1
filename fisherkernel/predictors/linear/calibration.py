"""From the ridge's decisions to log-odds."""

import numpy as np
from scipy.optimize import minimize

from ..._utils.threads import single_threaded_blas
from ..._utils.types import Array
from ...duplicates.graphs import cells_of
from ...recursions.counts import log_softmax
from .ridge import Predictions

# Gaussian priors: on the slope for decisions of unit spread, and on each class's offset.
_SLOPE_VARIANCE = 9.0
_OFFSET_VARIANCE = 1.0
# A new item is taken to depart from the prior at most this much as far as a training item does.
_RESEMBLANCE = 0.5
# Leaving out a group with this much of a class shows nothing of how that class is predicted.
_MOST_OF_A_CLASS = 0.9
# Held-out decisions cannot tell a slope within this many standard errors from none.
_STANDARD_ERRORS, _LEAST_SLOPE = 2.0, 0.01


def calibrate(
    decisions: Predictions, classes: Array, weights: Array, groups: Array, n_independent: float
) -> tuple[Array, Array, Array]:
    """Slopes a > 0 and offsets b with which softmax(a · decision + b) fits; and the prior.

    `classes`, `weights` and `groups` are for all the training items, which are worth
    `n_independent` observations. A row whose group holds nearly all of its class cannot be held
    out, and its fitted decision stands in.
    """
    n_classes = decisions.fitted.shape[1]
    sizes = np.maximum(np.bincount(classes, minlength=n_classes), 1)
    prior = np.maximum(np.bincount(classes, weights, n_classes) / weights.sum(), 1e-12)
    worth = min(n_independent / len(classes), 1)
    shrunk = _shrunk_prior(prior, worth * sizes)
    cells = cells_of(groups, classes)
    tested = (np.bincount(cells)[cells] < _MOST_OF_A_CLASS * sizes[classes])[decisions.rows]
    classes, ridge_weights = classes[decisions.rows], weights[decisions.rows]
    weights = ridge_weights * (shrunk / prior)[classes]
    weights *= worth / weights.mean()
    counts = worth * np.maximum(np.bincount(classes, minlength=n_classes), 1)

    # A class of few items is mostly their noise, which a new item does not share.
    resemblance = (_RESEMBLANCE * sizes / (sizes + 1))[classes]
    expected = resemblance[:, None] * (decisions.fitted - prior)
    departures = np.where(tested[:, None], decisions.held_out - prior, expected)
    # New items depart by 0 on average. What a few held-out groups share comes of leaving them out.
    departures -= np.average(departures, 0, ridge_weights)
    spread = np.sqrt(max(np.mean(departures**2), np.mean(expected**2))) or 1.0
    standard = departures / spread
    least_slope = min(
        _ranking_slope(expected / spread, classes, shrunk, counts),
        _undetectable_slope(standard[tested], weights[tested], shrunk),
    )
    slopes, offsets = _fit(standard, classes, weights, shrunk, counts, least_slope)
    slopes = slopes / spread
    # A new item may be fully like a training item, so what was only expected counts for less.
    # One factor on all the log-odds leaves the most probable class as it is.
    caution = np.mean(np.where(tested, 1, resemblance))
    return caution * slopes, caution * (offsets - slopes * prior), prior


def _shrunk_prior(prior: Array, counts: Array) -> Array:
    """The prior, without as much of the classes' imbalance as chance would give.

    Two items against one show no imbalance. Of the log counts' differences, James and Stein's
    fraction (K − 1) / χ² is taken out. What the user's weights have made of the prior stays.
    """
    chi_square = np.sum((counts - counts.mean()) ** 2) / counts.mean()
    by_chance = min((len(counts) - 1) / max(chi_square, 1e-12), 1)
    imbalance = np.log(prior) - np.log(prior).mean()
    rest = imbalance - by_chance * (np.log(counts) - np.log(counts).mean())
    shrunk = np.exp(np.clip(rest, np.minimum(imbalance, 0), np.maximum(imbalance, 0)))
    return shrunk / shrunk.sum()


def _ranking_slope(standard: Array, classes: Array, prior: Array, counts: Array) -> float:
    """The least slope at which the prior does not overturn the ridge's ranking.

    The mean decisions z of class k must favour it over each class j, by the odds of the rule of
    succession:  a (z_k − z_j) ≥ log(prior_j / prior_k) + log(1 + 1 / n_k). What the user's
    weights add to those odds is meant to count, and so is left out.
    """
    least = 0.0
    for label in np.unique(classes):
        mean = standard[classes == label].mean(axis=0)
        leads = mean[label] - mean
        odds = np.minimum(prior / prior[label], counts / counts[label])
        handicaps = np.log(odds) + np.log1p(1 / counts[label])
        least = np.max(handicaps[leads > 0] / leads[leads > 0], initial=least)
    return float(least)


def _undetectable_slope(standard: Array, weights: Array, prior: Array) -> float:
    """At a slope of 0, the Fisher information for it is Σ w Var_prior(z)."""
    information = weights @ (standard**2 @ prior - (standard @ prior) ** 2)
    return _STANDARD_ERRORS / np.sqrt(max(information, 1e-12))


def _fit(
    standard: Array, classes: Array, weights: Array, prior: Array, counts: Array, least_slope: float
) -> tuple[Array, Array]:
    """Penalised multinomial regression on decisions of unit spread. Its centre is the prior.

    Ridge shrinks a rare class's decisions the most, so the rarer a class, the further its slope and
    its offset may depart from the common ones.
    """
    n_classes = len(prior)
    rarity = np.maximum(np.log(counts.mean() / counts), 0)
    # Platt's targets: the rule of succession keeps separable classes from certainty. A whole
    # imagined error would swamp a class that is rare or has little weight, so there it is smaller.
    smoothing = 1 / (counts[classes, None] * n_classes / 2 + 2) / (n_classes - 1)
    targets = smoothing * np.exp(-rarity[classes, None]) * np.minimum(prior * n_classes, 1)
    targets[np.arange(len(classes)), classes] += 1 - targets.sum(axis=1)
    offset_scales, gain_scales = np.sqrt(_OFFSET_VARIANCE + 4 * rarity**2), rarity / 2

    def unpacked(parameters: Array) -> tuple[Array, Array]:
        """All but the first parameter are in units of their prior's deviation."""
        offsets, gains = parameters[1:].reshape(2, -1)
        return parameters[0] * np.exp(gains * gain_scales), np.log(prior) + offsets * offset_scales

    def loss(parameters: Array) -> tuple[float, Array]:
        slopes, offsets = unpacked(parameters)
        logs = log_softmax(slopes * standard + offsets)
        errors = weights[:, None] * (np.exp(logs) - targets)
        by_slope = np.einsum("ij,ij->j", errors, standard) * slopes
        pull = np.r_[parameters[0] / _SLOPE_VARIANCE, parameters[1:]]
        by_offset = errors.sum(axis=0) * offset_scales
        gradient = np.r_[by_slope.sum() / parameters[0], by_offset, by_slope * gain_scales]
        return parameters @ pull / 2 - weights @ (targets * logs).sum(axis=1), pull + gradient

    least_slope = max(least_slope, _LEAST_SLOPE)
    bounds = [(least_slope, None), *[(None, None)] * n_classes, *[(0, 3)] * n_classes]
    start = np.r_[max(least_slope, 1.0), np.zeros(2 * n_classes)]
    with single_threaded_blas:
        return unpacked(minimize(loss, start, jac=True, bounds=bounds).x)
