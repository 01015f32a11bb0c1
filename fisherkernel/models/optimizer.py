"""Maximum likelihood by L-BFGS, whatever the scales of the parameters and of the data.

L-BFGS stops when a step gains little. That also happens far from the maximum, if a change of 1 is
tiny for some parameter or combination of them. So it runs in rounds, each in coordinates that are
whitened at its starting point, until the score is 0 by its own noise or a round gains nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import dia_array, diags_array

from .._utils.types import Array

# (P, P): a step z in a round's coordinates moves the parameters by B z.
Basis: TypeAlias = Array | dia_array

_ROUND_ITERATIONS = 30
_MOST_DOUBLINGS = 10
# In parameters. Each row of a Hessian, like each probe of its diagonal, is a pass over the items.
_LARGEST_MATRIX = 100
_PROBES = 8
# Of a matrix whose diagonal is at most about 1. Smaller eigenvalues are rounding.
_SMALLEST_EIGENVALUE = 1e-14
# In standard errors. At a kink, such as a median, the score is not 0 but is within its noise.
_LARGEST_SCORE = 2
_STUCK = (
    "no step raises the likelihood, though its gradient is not 0. Check that it has a maximum, "
    "and that every value of the parameters is valid."
)


class Likelihood(Protocol):
    """The log-likelihood of some items, as a function of P parameters."""

    def by_item(self, parameters: Array) -> tuple[Array, Array]:
        """Each item's log-likelihood, (n,), and its score, (n, P)."""

    def partial_scores(self, parameters: Array) -> Array:
        """(m, P): the total score in uncorrelated parts, which show its noise."""

    def hessian_times(self, parameters: Array, directions: Array) -> Array | None:
        """H v for each row v, where H is the Hessian of the total; None if there is none."""


class Maximum(NamedTuple):
    """`failure` says why the parameters are not a maximum, and is None if they are."""

    parameters: Array
    failure: str | None


def maximize_likelihood(
    likelihood: Likelihood, start: Array, max_iter: int, least_gain: float
) -> Maximum:
    """Climb until the total log-likelihood has no more than `least_gain` left to gain."""
    # Most models need only this round, in their own coordinates and with no second derivative.
    identity = diags_array(np.ones(len(start)))
    parameters, _, n_iter = _climb(likelihood, start, identity, (max_iter + 1) // 2)
    while True:
        scores = likelihood.partial_scores(parameters)
        if _expected_gain(scores) <= least_gain:
            return Maximum(parameters, None)
        if n_iter >= max_iter:
            failure = f"it reached max_iter={max_iter}. Raise it, or start nearer."
            return Maximum(parameters, failure)
        basis = _whitening_basis(scores, partial(likelihood.hessian_times, parameters))
        allowance = min(max_iter - n_iter, _ROUND_ITERATIONS)
        parameters, gain, round_iter = _climb(likelihood, parameters, basis, allowance)
        n_iter += round_iter
        if gain <= least_gain:
            is_level = np.abs(scores.sum(axis=0) @ basis).max() <= _LARGEST_SCORE
            return Maximum(parameters, None if is_level else _STUCK)


def _expected_gain(scores: Array) -> float:
    """½ gᵀ (Σ U Uᵀ)⁻¹ g for g = Σ U: half the score test's statistic, which has no units."""
    if scores.shape[1] > _LARGEST_MATRIX or not np.isfinite(scores).all():
        return np.inf
    standardized = scores * _reciprocal(_norms(scores))
    step = np.linalg.lstsq(standardized, np.ones(len(scores)))[0]
    return 0.5 * float(np.sum((standardized @ step) ** 2))


def _whitening_basis(scores: Array, hessian_times: Callable[[Array], Array | None]) -> Basis:
    """B such that Bᵀ I B is the identity, so that a step of 1 is about a standard error.

    I = |H| + Σ (U − Ū)(U − Ū)ᵀ, where |H| has the absolute eigenvalues of the Hessian. The second
    term serves where H is 0, as under a Laplace density. A large model gets only a diagonal.
    """
    norms, size = _norms(scores), scores.shape[1]
    if size <= _LARGEST_MATRIX:
        directions = np.eye(size)
    else:
        directions = np.random.default_rng(0).choice([-1, 1], (_PROBES, size)) * _reciprocal(norms)
    products = hessian_times(directions)
    if products is None or not np.isfinite(products).all():
        return diags_array(_reciprocal(norms))
    # H_jj = Σ v_j (H v)_j / Σ v_j²: exact along the axes, and Hutchinson's estimate otherwise.
    diagonal = (directions * products).sum(axis=0) * _reciprocal((directions**2).sum(axis=0))
    units = _reciprocal(np.hypot(norms, np.sqrt(np.abs(diagonal))))
    if size > _LARGEST_MATRIX:
        return diags_array(units)
    # The units go first, since eigh resolves only 16 digits below the largest eigenvalue.
    curvatures, axes = np.linalg.eigh(units[:, None] * products * units)
    deviations = (scores - scores.mean(axis=0)) * units
    information = (axes * np.abs(curvatures)) @ axes.T + deviations.T @ deviations
    eigenvalues, axes = np.linalg.eigh(information)
    return units[:, None] * axes / np.sqrt(np.maximum(eigenvalues, _SMALLEST_EIGENVALUE))


def _norms(scores: Array) -> Array:
    """Of each column. hypot does not overflow where a sum of squares would."""
    return np.hypot.reduce(scores, axis=0, initial=0)


def _reciprocal(sizes: Array) -> Array:
    """A parameter on which nothing depends gets 0, and stays where it is."""
    return np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > np.finfo(float).tiny)


def _climb(
    likelihood: Likelihood, start: Array, basis: Basis, max_iter: int
) -> tuple[Array, float, int]:
    """One round: the best parameters that it met, their gain, and the iterations that it took."""
    best, best_total = start, likelihood.by_item(start)[0].sum()
    start_total = best_total

    def loss(step: Array) -> tuple[float, Array]:
        nonlocal best, best_total
        parameters = start + basis @ step
        log_likelihoods, scores = likelihood.by_item(parameters)
        total, gradient = log_likelihoods.sum(), scores.sum(axis=0) @ basis
        if not (np.isfinite(total) and np.isfinite(gradient).all()):
            # The line search backs away from a worse value, but stops at NaN or inf.
            return 1.0, np.zeros(len(step))
        if total > best_total:
            best, best_total = parameters, total
        return start_total - total, -gradient

    options = {"maxiter": max_iter, "ftol": 1e-12, "gtol": 0}
    with np.errstate(over="ignore", invalid="ignore"):
        result = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
        # Up a steep exponential, as from far too small a variance, L-BFGS takes steps of one size.
        for doublings in range(1, _MOST_DOUBLINGS + 1):
            reached = best_total
            loss(2**doublings * result.x)
            if best_total == reached:
                break
    return best, best_total - start_total, max(result.nit, 1)
