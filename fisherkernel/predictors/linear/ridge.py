"""Ridge regression whose penalty is chosen by exact leave-one-out, in the primal or the dual.

With weights w, let Z = √w (X − x̄) and ZᵀZ = V Λ Vᵀ. For Q = Z V, the hat matrix at the penalty α
is H = Q (Λ + α)⁻¹ Qᵀ + √w √wᵀ / Σw. Leaving out a group g turns its residuals r_g into
(1 − H_gg)⁻¹ r_g, so one eigendecomposition, of the smaller of ZᵀZ and Z Zᵀ, serves every α.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from ..._utils.types import Array

# As multiples of the mean squared length of a row.
PENALTIES = np.logspace(-3, 3, 19)
# In choosing the penalty, the chance that a new item repeats a known one counts as so many groups.
_REPEATS = 8
# Leaving out one of n items moves the mean by 1/n. Past a penalty of about n, the held-out
# predictions show nothing but that.
_ITEMS_FOR_A_PENALTY = 4
_BLOCK = 2048


class Predictions(NamedTuple):
    """For some training `rows`: the fit's predictions, and those made without the row's group."""

    rows: Array
    fitted: Array
    held_out: Array
    # Whether the features have seen the labels of the rows, which flatters `held_out`.
    flattered: bool = False

    def of_yes_and_no(self, target: int) -> "Predictions":
        """For one target of 0 and 1: a column for each of the two."""
        fitted, held_out = self.fitted[:, target], self.held_out[:, target]
        return Predictions(self.rows, np.c_[1 - fitted, fitted], np.c_[1 - held_out, held_out])


class RidgeFit(NamedTuple):
    coef: Array
    intercept: Array
    alpha: Array
    predictions: Predictions


def fit_ridge(
    features: Array,
    targets: Array,
    weights: Array,
    groups: Array,
    *,
    shared: bool,
    penalties: Array = PENALTIES,
) -> RidgeFit:
    """Fit (n, T) targets, with one penalty for all if `shared`. `features` is overwritten."""
    weights = weights / weights.mean()
    root = np.sqrt(weights)[:, None]
    feature_mean = _product(features.T, weights[:, None])[:, 0] / len(weights)
    target_mean = weights @ targets / len(weights)
    features -= feature_mean.astype(features.dtype)
    features *= root.astype(features.dtype)
    centred = root * (targets - target_mean)

    dual = len(features) <= features.shape[1]
    gram = _gram(features if dual else features.T)
    values, vectors = eigh(gram.T, overwrite_a=True, driver="evd")
    values = np.maximum(values, 0)
    basis = vectors * np.sqrt(values) if dual else features @ vectors
    alphas = _alphas(penalties, values, len(features))
    best, residuals = _search(basis, values, alphas, centred, root, groups, shared)
    shrunk = basis.T @ centred / (values[:, None] + best)
    if dual:
        coef = _product(features.T, vectors @ (vectors.T @ centred / (values[:, None] + best)))
    else:
        coef = vectors @ shrunk
    fitted = basis @ shrunk / root + target_mean
    predictions = Predictions(np.arange(len(targets)), fitted, targets - residuals / root)
    return RidgeFit(coef.T, target_mean - feature_mean @ coef, best, predictions)


def held_out_errors(kernel: Array, targets: Array, groups: Array) -> Array:
    """Each row's squared error with its group left out, at the best penalty. Both are centred."""
    values, vectors = eigh(kernel.astype(np.float64), overwrite_a=True, driver="evd")
    values = np.maximum(values, 0)
    alphas = _alphas(penalties_for(len(kernel)), values, len(kernel))
    root = np.ones((len(kernel), 1))
    residuals = _search(vectors * np.sqrt(values), values, alphas, targets, root, groups, True)[1]
    return np.einsum("ij,ij->i", residuals, residuals)


def penalties_for(n_items: int) -> Array:
    return PENALTIES[n_items / _ITEMS_FOR_A_PENALTY >= PENALTIES]


def _alphas(penalties: Array, eigenvalues: Array, n_items: int) -> Array:
    # The floor is where float32 features would let rounding in.
    return np.maximum(penalties * (eigenvalues.sum() / n_items or 1), 1e-6 * eigenvalues[-1])


def _search(
    basis: Array,
    values: Array,
    alphas: Array,
    centred: Array,
    root: Array,
    groups: Array,
    shared: bool,
) -> tuple[Array, Array]:
    """Each target's best penalty, and its held-out residuals there; a penalty at a time.

    A few groups that do not predict one another would choose a penalty that forgets them all. So
    the error of leaving out single rows is added, with a weight that falls as the groups grow.
    """
    projected = basis.T @ centred
    constant = root / np.sqrt(len(root))
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    by_size = [
        order[sizes[groups[order]] == size].reshape(-1, size) for size in set(sizes) - {0, 1}
    ]
    least, best = np.full((2, centred.shape[1]), np.inf)
    kept = np.empty_like(centred)
    inverses = 1 / (values + alphas[:, None])
    for alpha, inverse, leverage in zip(alphas, inverses, inverses @ (basis**2).T, strict=True):
        in_sample = centred - basis @ (inverse[:, None] * projected)
        residuals = in_sample / np.maximum(1 - leverage[:, None] - constant**2, 1e-12)
        errors = _REPEATS / np.count_nonzero(sizes) * np.einsum("ij,ij->j", residuals, residuals)
        for rows in by_size:
            factor = np.concatenate([basis[rows] * np.sqrt(inverse), constant[rows]], axis=2)
            residuals[rows] = _left_out(in_sample[rows], factor)
        errors += np.einsum("ij,ij->j", residuals, residuals)
        if shared:
            errors[:] = errors.sum()
        better = errors < least
        least[better], best[better], kept[:, better] = errors[better], alpha, residuals[:, better]
    return best, kept


def _left_out(residuals: Array, factor: Array) -> Array:
    """(1 − F Fᵀ)⁻¹ r for groups of one size; on the smaller side, by Woodbury's identity."""
    size, rank = factor.shape[1:]
    if size <= rank:
        return np.linalg.solve(np.eye(size) - factor @ factor.mT, residuals)
    inner = np.eye(rank) - factor.mT @ factor
    return residuals + factor @ np.linalg.solve(inner, factor.mT @ residuals)


def _gram(matrix: Array) -> Array:
    """M Mᵀ, from blocks in the matrix's own precision that are added up in float64."""
    gram = np.zeros((len(matrix), len(matrix)))
    for first in range(0, matrix.shape[1], 4 * _BLOCK):
        block = matrix[:, first : first + 4 * _BLOCK]
        gram += block @ block.T
    return gram


def _product(matrix: Array, other: Array) -> Array:
    """M B in float64, without a float64 copy of all of M."""
    step = max(_BLOCK**2 // 16 // matrix.shape[1], 1)
    return np.vstack([block @ other for block in np.split(matrix, range(step, len(matrix), step))])
