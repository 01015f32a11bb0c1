"""Ridge regression on any number of items, by Lanczos' method on the normal equations.

For A = X̃ᵀ W X̃ and b = X̃ᵀ W y with centred X̃, k steps give an orthonormal Q and a tridiagonal
T = Qᵀ A Q, and (A + α)⁻¹ b ≈ |b| Q (T + α)⁻¹ e₁ for every α at once. The whole training set and
some folds of it run side by side, so each step reads the features once.
"""

import numpy as np

from ..._utils.threads import progress
from ..._utils.types import Array
from ...duplicates.folds import dealt_folds
from .ridge import PENALTIES, Predictions, RidgeFit
from .store import FeatureStore

_FOLDS = 5
# Folds are held out until they hold this many items, and so many of the rarest class.
_ENOUGH_ITEMS, _ENOUGH_OF_A_CLASS = 4000, 50
_MOST_STEPS, _STEPS_BETWEEN_CHECKS = 96, 8
# With very many targets there are fewer steps, so that Q has at most this many values.
_BASIS_VALUES = 1 << 28
_TOLERANCE = 1e-4


def fit_iteratively(
    store: FeatureStore,
    targets: Array,
    weights: Array,
    groups: Array,
    classes: Array,
    *,
    shared: bool,
    penalties: Array = PENALTIES,
) -> RidgeFit:
    """As `fit_ridge`, with held-out folds in the place of leave-one-out."""
    if shared and targets.shape[1] == 2 and (targets.sum(axis=1) == 1).all():
        # Of two classes, one's target is 1 minus the other's.
        fit = fit_iteratively(
            store, targets[:, 1:], weights, groups, classes, shared=True, penalties=penalties
        )
        both = fit.predictions.of_yes_and_no(0)
        intercept = np.r_[1 - fit.intercept, fit.intercept]
        return RidgeFit(np.r_[-fit.coef, fit.coef], intercept, fit.alpha.repeat(2), both)
    weights = weights / weights.mean()
    lanczos = _Lanczos(store, targets, weights, _folds(groups, classes))
    rows = lanczos.rows
    most = int(np.clip(_BASIS_VALUES // (targets.shape[1] * store.width), 16, _MOST_STEPS))
    for step in progress(range(1, most + 1), most, "ridge"):
        lanczos.step()
        if step % _STEPS_BETWEEN_CHECKS == 0 or step == most:
            errors = [weights[rows] @ (targets[rows] - lanczos.held_out(a)) ** 2 for a in penalties]
            best = np.argmin(np.sum(errors, axis=1, keepdims=True) if shared else errors, axis=0)
            alphas = np.broadcast_to(penalties[best], targets.shape[1]).copy()
            if lanczos.residual(alphas) < _TOLERANCE:
                break
    coef, intercept = lanczos.linear_model(alphas)
    fitted = store.products(np.zeros(targets.shape), coef)[1][rows] + intercept
    return RidgeFit(coef, intercept, alphas, Predictions(rows, fitted, lanczos.held_out(alphas)))


def _folds(groups: Array, classes: Array) -> Array:
    """Each row's fold from 1, or 0 if it is never held out."""
    folds = dealt_folds(classes, groups, _FOLDS, seed=0) + 1
    # A few large groups differ too much for one fold to stand for all.
    if len(np.unique(groups)) >= _ENOUGH_OF_A_CLASS:
        rarest = np.bincount(classes)[classes].min()
        wanted = max(_ENOUGH_ITEMS / len(groups), _ENOUGH_OF_A_CLASS / rarest)
        folds[folds > np.ceil(_FOLDS * wanted)] = 0
    return folds


class _Lanczos:
    """Problem 0 has every row, and problem f lacks fold f. Arrays count problems, then targets."""

    def __init__(self, store: FeatureStore, targets: Array, weights: Array, folds: Array) -> None:
        self.store = store
        # The rows that are held out, and the problem that lacks each.
        self.rows = np.flatnonzero(folds)
        self.problems = folds[self.rows]
        masks = np.tile(weights[:, None], folds.max() + 1)
        masks[self.rows, self.problems] = 0
        self.shape = masks.shape[1], targets.shape[1]
        self.totals = masks.sum(axis=0)[:, None]
        self.weights = masks.astype(np.float32).repeat(targets.shape[1], axis=1)
        self.feature_means = store.products(masks)[0] / self.totals
        self.target_means = masks.T @ targets / self.totals
        centred = (targets[:, None] - self.target_means).reshape(len(targets), -1)
        start = store.products(self.weights * centred)[0].reshape(*self.shape, -1)
        self.size = np.linalg.norm(start, axis=2)
        self.current = start / np.maximum(self.size, 1e-300)[..., None]
        self.previous = np.zeros_like(start)
        self.diagonal: list[Array] = []
        self.beside = [np.zeros(self.shape)]
        self.basis: list[Array] = []
        self.images: list[Array] = []

    def step(self) -> None:
        current, means = self.current, self.feature_means[:, None]
        moved, images = self.store.products(self.weights, current.reshape(-1, self.store.width))
        shift = (current * means).sum(axis=2)
        moved = moved.reshape(current.shape) - (self.totals * shift)[..., None] * means
        self.basis.append(current[0].astype(np.float32))
        images = images.reshape(-1, *self.shape)[self.rows, self.problems]
        self.images.append(images - shift[self.problems].astype(np.float32))
        along = (current * moved).sum(axis=2)
        self.diagonal.append(along)
        moved -= along[..., None] * current + self.beside[-1][..., None] * self.previous
        # Once the space is exhausted only rounding is left, and must not become a direction.
        length = np.linalg.norm(moved, axis=2)
        length[length <= 1e-6 * np.max(self.diagonal, axis=0)] = 0
        self.beside.append(length)
        self.previous = current
        self.current = moved / np.where(length > 0, length, np.inf)[..., None]

    def _solution(self, alphas: Array) -> Array:
        """|b| (T + α)⁻¹ e₁, with the steps first, by elimination from the last."""
        shifted = np.array(self.diagonal) + np.maximum(alphas, 1e-6 * np.max(self.diagonal, axis=0))
        besides = [-self.size, *self.beside[1:-1]]
        ratios, below = [], 0.0
        for diagonal, beside in zip(shifted[::-1], besides[::-1], strict=True):
            ratios.append(-beside / (diagonal + below))
            below = beside * ratios[-1]
        return np.cumprod(ratios[::-1], axis=0)

    def held_out(self, alphas: Array) -> Array:
        steps = zip(self.images, self._solution(alphas), strict=True)
        terms = (image * factors[self.problems] for image, factors in steps)
        return sum(terms, self.target_means[self.problems])

    def residual(self, alphas: Array) -> float:
        return np.abs(self.beside[-1] * self._solution(alphas)[-1] / (self.size + 1e-300)).max()

    def linear_model(self, alphas: Array) -> tuple[Array, Array]:
        """The coefficients and the intercepts for the whole training set."""
        steps = zip(self.basis, self._solution(alphas)[:, 0], strict=True)
        coef = sum((vectors * factors[:, None] for vectors, factors in steps), np.zeros(1))
        return coef, self.target_means[0] - coef @ self.feature_means[0]
