"""Checks for people who write a model or an emission."""

import copy
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ._utils.types import Array, Item, ItemsLike, Theta
from .data.batch import Recordings
from .data.collection import ItemError
from .data.containers import as_items
from .emissions.base import Emission, total_statistics
from .models.base import GenerativeModel
from .models.columns import shapes_of
from .models.differences import in_single_precision
from .models.fitting import fit_unless_trained
from .models.hmm import HMM
from .models.scorer import Scorer

__all__ = ["check_emission", "check_model"]

_MAX_ITEMS = 8
_ITERATIONS = 10
_DRAWS, _DRAWN_LENGTH = 4000, 10
_SINGLE_PRECISION = (
    "The likely cause is that the model computes in float32, which holds only seven digits. Use "
    "float64 throughout (in JAX, set jax_enable_x64, and make no float32 arrays)."
)
_STEPS = (1e-3, 1e-4, 1e-2, 1e-5, 1e-7, 1e-9, 1e-11, 1.0)


def check_model(
    model: GenerativeModel,
    X: ItemsLike,
    y: ArrayLike | None = None,
    *,
    rtol: float = 1e-6,
    max_columns: int = 500,
) -> None:
    """Raise AssertionError unless a model's score is the gradient of its log-likelihood.

    The score is compared with finite differences at the fitted parameters and at others near
    them, which catches hooks that read parameters from anywhere but `theta_`. Results must also
    survive copying, and must not depend on the rest of the batch. For a model without
    `_score`, each block of parameters must move the log-likelihood.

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
    collection = as_items(X)
    fitted = fit_unless_trained(model, collection, y)
    clone(model)
    items = [_in_double(item) for item in collection[:_MAX_ITEMS]]
    _require(np.isfinite(fitted.log_likelihood(items)).all(), "A log-likelihood is not finite.")
    try:
        _check_scores(fitted, items, rtol, max_columns)
    except (AssertionError, ItemError) as error:
        if _rounds_to_single(fitted, items):
            raise AssertionError(f"{error} {_SINGLE_PRECISION}") from None
        raise


def _check_scores(
    fitted: GenerativeModel, items: list[Item], rtol: float, max_columns: int
) -> None:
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
    if not fitted.has_gradient:
        reach = np.abs(scores).max(axis=0) + np.abs(nearby.fisher_score(items)).max(axis=0)
        for name, block in Scorer.of(fitted).columns.unflatten(reach).items():
            _require(
                block.any() or not np.isfinite(fitted.theta_[name]).any(),
                f"No log-likelihood depends on {name}: read parameters only from theta_.",
            )


def _rounds_to_single(model: GenerativeModel, items: list[Item]) -> bool:
    """Whether the results are float32 numbers, or ignore a change that only float64 can hold."""
    values = model.log_likelihood(items)
    results = [values, model.fisher_score(items)] if model.has_gradient else [values]
    if any(map(in_single_precision, results)):
        return True
    theta = Scorer.of(model).columns.flatten(model.theta_)
    nudged, pushed = (_moved(model, size * theta).log_likelihood(items) for size in (1e-11, 1e-4))
    return bool((nudged == values).all() and (pushed != values).any())


def check_emission(emission: Emission, X: ItemsLike, *, rtol: float = 1e-6) -> None:
    """Raise AssertionError unless the methods of an emission family agree with each other.

    Statistics must be sums over rows, the gradient must match finite differences, and the M-step
    must raise the likelihood, reach a point where the gradient is small, and cope with an unused
    state. If the family can draw, its draws must have a mean score of 0, which catches a wrong
    normalising constant, and the covariance that its `information` says.

    Parameters
    ----------
    emission : Emission
    X : collection of items
        Some hundreds of observations in all.
    rtol : float
        As in `check_model`.
    """
    items = as_items(X)
    hmm = partial(HMM, emission=emission, tol=0, random_state=0)
    start = hmm(3, max_iter=0).fit(items)
    _check_sums(start, start.emission_.pack(items[:_MAX_ITEMS]).values)
    check_model(start, items, rtol=rtol)
    model = hmm(3, max_iter=_ITERATIONS).fit(items)
    # The priors may cost a little likelihood.
    drop = (np.maximum.accumulate(model.history_) - model.history_).max()
    problem = f"maximize lowers the mean log-likelihood of an observation by {drop:.3g}."
    _require(drop < 0.02, problem)
    single = hmm(1, max_iter=10 * _ITERATIONS).fit(items)
    _require_centred(single, items, "maximize stops where the gradient is not 0, for {}.", 2)
    try:
        draws = single.sample(np.full(_DRAWS, _DRAWN_LENGTH), 0)
    except NotImplementedError:
        return
    problem = "The mean score of draws is not 0 for {}: draw and log_probability disagree."
    _require_centred(single, draws, problem, 5)
    if single.emission_.information(_blocks(single)) is not None:
        _check_information(single, draws)


def _blocks(model: HMM) -> Theta:
    return {name: model.theta_[name] for name in model.emission_.shapes(1)}


def _check_sums(model: HMM, values: Array) -> None:
    family, theta = model.emission_, _blocks(model)
    shapes, expected = shapes_of(theta), family.shapes(3)
    _require(shapes == expected, f"maximize gives {shapes}, but initial {expected}.")
    posteriors = np.random.default_rng(0).dirichlet(np.ones(3), len(values))
    whole = total_statistics(family, theta, values, posteriors)
    cut = len(values) // 3
    parts = family.batch_statistics(theta, values, posteriors, np.array([0, cut, cut, len(values)]))
    for name, total in whole.items():
        adds_up = _close(parts[name].sum(axis=0), total)
        _require(adds_up, f"The statistic {name} is not a sum over rows.")
    table = family.log_table(theta, values)[0]
    _require((table != table[:, :1]).any(), "maximize does not make the states differ.")
    gradient = shapes_of(family.gradient(theta, whole))
    _require(gradient == shapes, f"gradient gives {gradient}, but the blocks are {shapes}.")
    with np.errstate(all="ignore"):
        totals = total_statistics(family, theta, values, posteriors * [1, 1, 0])
        unused = family.maximize(theta, totals)
    for name, block in unused.items():
        finite = (np.isfinite(block) == np.isfinite(theta[name])).all()
        _require(finite, f"maximize leaves {name} not finite for an unused state: add a prior.")


def _require_centred(model: HMM, items: ItemsLike, problem: str, errors: float) -> None:
    """The total score must be within so many standard errors of 0."""
    family, theta = model.emission_, _blocks(model)
    values = family.pack(as_items(items)).values
    # Sums over runs of rows show the spread, however few the items are.
    n_runs = min(len(values), _DRAWS)
    bounds = np.linspace(0, len(values), n_runs + 1).astype(np.int64)
    statistics = family.batch_statistics(theta, values, np.ones((len(values), 1)), bounds)
    columns = Scorer.of(model).columns.keep(theta)
    scores = columns.gather(family.batch_gradient(theta, statistics), n_runs)
    # A parameter that only its prior holds has a small, constant score.
    slack = (1 + 0.01 * len(values) ** 0.5) / _step_units(model)
    excess = np.abs(scores.sum(axis=0)) / (errors * np.sqrt(n_runs) * scores.std(axis=0) + slack)
    _require(excess.max() < 1, problem.format(model.get_feature_names_out()[excess.argmax()]))


def _check_information(model: HMM, draws: list[Item]) -> None:
    information = model.fisher_information(kind="analytic")
    white = information.whiten(model.fisher_score(draws)) / np.sqrt(_DRAWN_LENGTH)
    # W I Wᵀ is the identity, or a projection where I is singular.
    expected = information.whiten(information.whiten(information.to_dense()).T)
    errors = np.sqrt(np.maximum((white**2).T @ white**2 / len(white), 1) / len(white))
    excess = np.abs(white.T @ white / len(white) - expected) / (6 * errors)
    worst = np.unravel_index(excess.argmax(), excess.shape)
    first, second = model.get_feature_names_out()[list(worst)]
    _require(excess.max() < 1, f"information disagrees with draws, at {first} and {second}.")


def _in_double(item: Item) -> Item:
    if isinstance(item, Recordings):
        return Recordings(map(_in_double, item.parts))
    return item.astype(np.float64) if getattr(item, "dtype", None) == np.float32 else item


def _require(holds: object, message: str) -> None:
    if not holds:
        raise AssertionError(message)


def _close(a: Array, b: Array) -> bool:
    return np.allclose(a, b, rtol=1e-9, atol=1e-9 * np.abs(b).max())


def _step_units(model: GenerativeModel) -> Array:
    units = Scorer.of(model).units()
    return np.where(units < 0, 1, units)


def _moved(model: GenerativeModel, step: Array) -> GenerativeModel:
    change = Scorer.of(model).columns.unflatten(step)
    return model.clone_with_theta({name: model.theta_[name] + change[name] for name in change})


def _derivative(model: GenerativeModel, items: list[Item], direction: Array, size: float) -> Array:
    def difference(h: float) -> Array:
        above, below = _moved(model, h * direction), _moved(model, -h * direction)
        return (above.log_likelihood(items) - below.log_likelihood(items)) / (2 * h)

    # Richardson's extrapolation cancels the error in h².
    return (4 * difference(size) - difference(2 * size)) / 3


def _check_gradient(model: GenerativeModel, items: list[Item], chosen: Array, rtol: float) -> None:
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
            agrees = np.abs(estimates[-1] - scores[:, column]).max() <= allowed
            # A tiny step may round to no change at all, which would agree with any score of 0.
            if agrees and (size >= 1e-5 or np.abs(scores[:, column]).max() > allowed):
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
