"""Expected counts of discrete outcomes, and the gradient that they give."""

import numpy as np

from .._utils.memo import remembered
from .._utils.types import Array
from .jit import compiled, inlined
from .simd import LANES, add_to, element, fetch
from .tables import require_fit


def outcome_counts(outcomes: Array, bounds: Array, posteriors: Array, n_outcomes: int) -> Array:
    """Σ_t γ_t(k) [outcome_t = v] for each item: (n, outcomes, padded states)."""
    require_fit(outcomes.max(initial=0) < n_outcomes)
    counts = np.zeros((len(bounds) - 1, n_outcomes, posteriors.shape[1]))
    _scatter(outcomes, bounds, posteriors, counts)
    return counts


@compiled
def _scatter(outcomes: Array, bounds: Array, posteriors: Array, counts: Array) -> None:
    _, n_outcomes, size = counts.shape
    for item in range(len(counts)):
        for t in range(bounds[item], bounds[item + 1]):
            at = (item * n_outcomes + element(outcomes, t)) * size
            for k in range(0, size, LANES):
                add_to(counts, at + k, fetch(posteriors, t * size + k))


def spread_ambiguous(
    symbols: Array, membership: Array, ambiguous: Array, probabilities: Array
) -> Array:
    """Add each ambiguous code's count to its symbols, in proportion to their probabilities."""
    items = np.flatnonzero(ambiguous.any(axis=tuple(range(1, ambiguous.ndim))))
    if len(items):
        mass = np.maximum(probabilities @ membership.T, np.finfo(float).tiny)
        symbols[items] += probabilities * (ambiguous[items] / mass @ membership)
    return symbols


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


_remembered_softmax = remembered(softmax)


def logits_of(weights: Array) -> Array:
    """Log-probabilities from rows of non-negative weights; a zero gives −inf."""
    with np.errstate(divide="ignore"):
        return np.log(weights / weights.sum(axis=-1, keepdims=True))


def smoothed_logits(counts: Array, logits: Array, pseudocount: float) -> Array:
    """The M-step for probability rows, which keeps the structural zeros of `logits`."""
    return logits_of(np.where(np.isfinite(logits), counts + pseudocount, 0))


def logit_gradient(counts: Array, logits: Array) -> Array:
    """∂/∂logit_v Σ_u n_u log p_u = n_v − p_v Σ_u n_u, for each item's counts."""
    size = logits.shape[-1]
    require_fit(counts.shape[1:] == logits.shape)
    if size == 1:
        return np.zeros(counts.shape)
    gradient = np.empty(counts.shape)
    probabilities = _remembered_softmax(logits).reshape(-1, size)
    rows = np.ascontiguousarray(counts).reshape(len(counts), -1, size)
    _subtract_expected(rows, probabilities, gradient.reshape(rows.shape))
    return gradient


@compiled
def _subtract_expected(counts: Array, probabilities: Array, gradient: Array) -> None:
    # With the number of bases as a constant, the short loops are unrolled.
    if counts.shape[2] == 4:
        _subtract_in_rows(counts, probabilities, gradient, 4)
    else:
        _subtract_in_rows(counts, probabilities, gradient, counts.shape[2])


@inlined
def _subtract_in_rows(counts: Array, probabilities: Array, gradient: Array, size: int) -> None:
    for item in range(len(counts)):
        for row in range(counts.shape[1]):
            total = 0.0
            for v in range(size):
                total += counts[item, row, v]
            for v in range(size):
                gradient[item, row, v] = counts[item, row, v] - total * probabilities[row, v]
