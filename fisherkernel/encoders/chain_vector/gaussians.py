"""A small Gaussian HMM on standardised rows: its parameters, their compiled form, and EM."""

from functools import cache

import numpy as np

from ..._utils.declared import Declared, declared, require_match, shaped
from ..._utils.rules import Finite, Positives
from ..._utils.types import Array
from ...recursions.small_chain.rows import WIDTH
from ...recursions.small_chain.scores import LEAST_TRANSITION, Chain, total_sums
from ...recursions.small_chain.seeds import cluster_columns

_ITERATIONS, _CLUSTER_ITERATIONS, _START_POINTS = 4, 5, 768
_PSEUDOCOUNT, _PRIOR, _VARIANCE_FLOOR, _STICKINESS = 0.5, 0.01, 1e-5, 0.5


@cache
def moment_slots(size: int, full: bool) -> tuple[Array, Array, Array, Array]:
    """Among the moments' sums: where each Σγz is, where each product is, and its row and column."""
    rows, columns = np.tril_indices(size) if full else np.diag_indices(size)
    products = np.arange(len(rows)) + rows + 1
    return products[rows.searchsorted(np.arange(size))] - 1, products, rows, columns


@declared("SmallChain")
class SmallChain(Declared):
    """State k emits means_k + factors_k z, for standard normal z and lower triangular factors."""

    full: bool
    start: Positives = shaped("K")
    transitions: Positives = shaped("K", "K")
    means: Finite = shaped("K", "D")
    factors: Finite = shaped("K", "D", "D")

    def _check_state(self) -> None:
        usable = (np.diagonal(self.factors, axis1=1, axis2=2) > 0).all() and len(
            self.start
        ) <= WIDTH
        require_match(
            usable and self.transitions.min() > LEAST_TRANSITION / 2, "it is out of range"
        )

    def whiteners(self) -> Array:
        if self.full:
            return np.linalg.inv(self.factors)
        return np.eye(self.means.shape[1]) / np.diagonal(self.factors, axis1=1, axis2=2)[:, None]

    def compiled(self) -> Chain:
        (count, size), whiteners = self.means.shape, self.whiteners()
        moves = np.zeros((2 * WIDTH + 1, WIDTH), np.float32)
        moves[:count, :count], moves[-1, :count] = self.transitions, self.start
        moves[WIDTH : WIDTH + count, :count] = self.transitions.T
        firsts, products, rows, columns = moment_slots(size, self.full)
        whitening, heads = (
            np.zeros((2 * size + len(rows), WIDTH), np.float32),
            firsts + np.arange(size),
        )
        whitening[heads, :count] = np.log(np.diagonal(whiteners, axis1=1, axis2=2)).T
        whitening[heads + 1, :count] = -(whiteners @ self.means[..., None])[..., 0].T
        whitening[products + rows + 1, :count] = whiteners[:, rows, columns].T
        return Chain(count, bool(self.full), moves, whitening)


def allowed_moves(n_states: int, left_right: bool) -> Array:
    """The start, and then each state's transitions. The others keep the least probability."""
    if not left_right:
        return np.ones((n_states + 1, n_states), bool)
    return np.eye(n_states + 1, n_states, dtype=bool) | np.eye(n_states + 1, n_states, -1, bool)


def _estimated(
    full: bool, weights: Array, counts: Array, means: Array, scatter: Array
) -> SmallChain:
    """Σ = (S + κ 1) / (n + κ) + floor · 1, since the rows have unit variance."""
    shares = weights / weights.sum(axis=1, keepdims=True) + LEAST_TRANSITION
    shares /= shares.sum(axis=1, keepdims=True)
    identity = np.eye(means.shape[1])
    covariances = (scatter + _PRIOR * identity) / (counts + _PRIOR)[:, None, None]
    covariances += _VARIANCE_FLOOR * identity
    if full:
        # Single precision leaves errors in S that grow with its largest entry.
        largest = covariances.max(axis=(1, 2), keepdims=True)
        factors = np.linalg.cholesky(covariances + 1e-6 * len(identity) * largest * identity)
    else:
        factors = np.sqrt(np.abs(covariances) * identity)
    return SmallChain(full, shares[0], shares[1:], means, factors)


def train(
    rows: Array, firsts: Array, lengths: Array, n_states: int, full: bool, left_right: bool,
    rng: np.random.Generator,
) -> SmallChain:  # fmt: skip
    """EM on stretches of the rows, from k-means or, left to right, from equal spans of time."""
    stretches, times = rng.integers(len(firsts), size=_START_POINTS), rng.random(_START_POINTS)
    points = np.nan_to_num(
        rows.take(firsts[stretches] + (times * lengths[stretches]).astype(int), 1)
    )
    allowed = allowed_moves(n_states, left_right)
    if left_right:
        labels, stay = (times * n_states).astype(int), max(1 - 2 * n_states / lengths.mean(), 0)
    else:
        labels, stay = (
            cluster_columns(points, rng.random(n_states), _CLUSTER_ITERATIONS),
            _STICKINESS,
        )
    weights = (1 - stay) * allowed / allowed.sum(axis=1, keepdims=True)
    weights[1:] += stay * np.eye(n_states)
    owned = np.equal.outer(np.arange(n_states), labels) * 1.0
    counts = owned.sum(axis=1)
    means = owned @ points.T / np.maximum(counts, 1)[:, None]
    centred = points - means[labels].T
    scatter = (
        (owned[:, None] * centred) @ centred.T
        if full
        else (owned @ centred.T**2)[:, None] * np.eye(len(rows))
    )
    model = _estimated(full, weights, counts, means, scatter)
    for _ in range(_ITERATIONS):
        model = _maximized(model, total_sums(model.compiled(), rows, firsts, lengths), allowed)
    return model


def _maximized(model: SmallChain, sums: Array, allowed: Array) -> SmallChain:
    count, size = model.means.shape
    counts, moves, moments = (
        sums[0, :count],
        sums[1 : 2 + count, :count],
        sums[2 + count :, :count].T,
    )
    moves[1:] *= model.transitions
    firsts, products, rows, columns = moment_slots(size, model.full)
    squares = counts[:, None, None] * np.eye(size)
    squares[:, rows, columns] += moments[:, products]
    squares[:, columns, rows] = squares[:, rows, columns]
    shift = moments[:, firsts, None] / (counts[:, None, None] + 1e-12)
    scatter = model.factors @ (squares - shift * moments[:, None, firsts]) @ model.factors.mT
    means = model.means + (model.factors @ shift)[..., 0]
    return _estimated(model.full, (moves + _PSEUDOCOUNT) * allowed, counts, means, scatter)
