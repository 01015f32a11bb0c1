"""Ridge regression whose penalty is chosen by exact leave-one-out, in the primal or the dual.

With weights w, let Z = √w (X − x̄) and ZᵀZ = V Λ Vᵀ. For Q = Z V, the hat matrix at the penalty α
is H = Q (Λ + α)⁻¹ Qᵀ + √w √wᵀ / Σw. Leaving out a group g turns its residuals r_g into
(1 − H_gg)⁻¹ r_g, so one eigendecomposition, of the smaller of ZᵀZ and Z Zᵀ, serves every α.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from ..._utils.types import Array

# As shares of the mean squared length of a row.
_PENALTIES = np.logspace(-3, 3, 19)
_MOST_HELD_OUT = 6000
_BLOCK = 2048


@dataclass
class RidgeFit:
    """`held_out` holds predictions for `rows`, each made without the row's own group."""

    coef: Array
    intercept: Array
    alpha: Array
    rows: Array
    weights: Array
    held_out: Array


def fit_ridge(
    features: Array, targets: Array, weights: Array, groups: Array | None, *, shared: bool
) -> RidgeFit:
    """Fit (n, T) targets, with one penalty for all if `shared`. `features` is overwritten."""
    weights = weights / weights.mean()
    root = np.sqrt(weights)[:, None]
    feature_mean = _product(features.T, weights[:, None])[:, 0] / len(weights)
    target_mean = weights @ targets / len(weights)
    features -= feature_mean.astype(features.dtype)
    features *= root.astype(features.dtype)
    centred = root * (targets - target_mean)
    rows, held_groups = _held_out_rows(len(features), groups)

    dual = len(features) <= features.shape[1]
    eigenvalues, vectors = eigh(
        _gram(features if dual else features.T), overwrite_a=True, driver="evd"
    )
    eigenvalues = np.maximum(eigenvalues, 0)
    if dual:
        basis = vectors[rows] * np.sqrt(eigenvalues)
        projected = np.sqrt(eigenvalues)[:, None] * (vectors.T @ centred)
    else:
        basis, projected = features[rows] @ vectors, vectors.T @ _product(features.T, centred)

    # The floor is where float32 features would let rounding in.
    alphas = np.maximum(
        _PENALTIES * (eigenvalues.sum() / len(features) or 1), 1e-6 * eigenvalues[-1]
    )
    inverses = 1 / (eigenvalues + alphas[:, None])
    fitted = np.array([basis @ (inverse[:, None] * projected) for inverse in inverses])
    constant = root[rows] / np.sqrt(len(features))
    residuals = _left_out(centred[rows] - fitted, basis, constant, inverses, held_groups)
    errors = (residuals**2).sum(axis=1)
    best = (errors.sum(axis=1, keepdims=True) + 0 * errors if shared else errors).argmin(axis=0)

    if dual:
        coef = _product(features.T, vectors @ (inverses[best].T * (vectors.T @ centred)))
    else:
        coef = vectors @ (inverses[best].T * projected)
    held_out = targets[rows] - residuals[best, :, np.arange(len(best))].T / root[rows]
    return RidgeFit(
        coef.T, target_mean - feature_mean @ coef, alphas[best], rows, weights[rows], held_out
    )


def _gram(matrix: Array) -> Array:
    """M Mᵀ, from blocks in the matrix's own precision that are added up in float64."""
    gram = np.zeros((len(matrix), len(matrix)))
    for first in range(0, matrix.shape[1], 4 * _BLOCK):
        block = matrix[:, first : first + 4 * _BLOCK]
        gram += block @ block.T
    return gram


def _product(matrix: Array, other: Array) -> Array:
    """M B in float64, without a float64 copy of all of M."""
    step = max(_BLOCK**2 // matrix.shape[1], 1)
    return np.vstack(
        [matrix[first : first + step] @ other for first in range(0, len(matrix), step)]
    )


def _held_out_rows(n_rows: int, groups: Array | None) -> tuple[Array, Array | None]:
    """All the rows or, from very many, a sample of whole groups."""
    codes = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    order = np.random.default_rng(0).permutation(codes.max() + 1)
    enough = np.searchsorted(np.bincount(codes)[order].cumsum(), _MOST_HELD_OUT) + 1
    rows = np.flatnonzero(np.isin(codes, order[: max(enough, 3)]))
    return rows, None if groups is None else codes[rows]


def _left_out(
    residuals: Array, basis: Array, constant: Array, inverses: Array, groups: Array | None
) -> Array:
    """(1 − H_gg)⁻¹ r_g for each penalty and group."""
    if groups is None:
        leverages = inverses @ (basis**2).T + constant.T**2
        return residuals / np.maximum(1 - leverages, 1e-12)[..., None]
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        for residual, inverse in zip(residuals, inverses, strict=True):
            # H_gg = F Fᵀ. A large group is solved on the smaller side, by Woodbury's identity.
            factor = np.hstack([basis[rows] * np.sqrt(inverse), constant[rows]])
            if len(rows) <= factor.shape[1]:
                residual[rows] = np.linalg.solve(
                    np.eye(len(rows)) - factor @ factor.T, residual[rows]
                )
            else:
                inner = np.eye(factor.shape[1]) - factor.T @ factor
                residual[rows] += factor @ np.linalg.solve(inner, factor.T @ residual[rows])
    return residuals
