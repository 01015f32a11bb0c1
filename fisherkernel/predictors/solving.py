"""From a training set to a fitted ensemble and the linear model on top of it."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np

from .._utils.threads import single_threaded_blas
from .._utils.types import Array
from ..data.collection import Items, numbered
from ..kinds.base import Supervision
from .base_ensemble import EnsembleMaker
from .ensemble import FisherEnsemble
from .linear.iterative import fit_iteratively
from .linear.ridge import RidgeFit, fit_ridge, penalties_for
from .linear.store import FeatureStore
from .linear.weighing import column_gains, z_squares
from .training import TrainingSet

# Up to this many items ridge is solved directly. Iterating costs more with every target, so with
# hundreds of them the limit rises.
_DIRECT, _DIRECT_FOR_A_TARGET, _MOST_DIRECT = 3000, 20, 8000
# Seeded members flatter held-out errors and the evidence. So they keep their weights, and classes
# get at least this penalty. They are also slow, and iterating would apply them a second time.
_LEAST_SEEDED_PENALTY, _DIRECT_IF_SEEDED = 0.4, 4000
# With fewer, BLAS's threads gain less than they take from ours by spinning after each call.
_MANY_ITEMS = 1000


def solve(
    make: EnsembleMaker, data: TrainingSet, *, train_on_all: bool, seeded: bool
) -> tuple[FisherEnsemble, RidgeFit]:
    """Past the limit the members learn from a sample, unless `train_on_all`. Ridge sees all."""
    least = _DIRECT_IF_SEEDED if seeded else _DIRECT
    limit = int(np.clip(_DIRECT_FOR_A_TARGET * data.targets.shape[1], least, _MOST_DIRECT))
    penalties = penalties_for(len(data.items))
    if seeded and data.classifies:
        penalties = penalties[penalties >= _LEAST_SEEDED_PENALTY]
    direct = len(data.items) <= limit
    sample = data if direct or train_on_all else data.sample(limit)
    # On Dask this runs on one worker, which is sent the sample's items but not the whole bag.
    train = partial(
        _train, make, replace(sample, items=None), seeded, penalties if direct else None
    )
    with numbered(sample.numbers):
        ensemble, fit = sample.items.in_one_place(train)
    if fit is None:
        with numbered(data.positions):
            store = FeatureStore(data.items, ensemble.encode, len(ensemble.mean_))
        by_item = data.targets, data.weights, data.groups, data.classes
        fit = fit_iteratively(store, *by_item, shared=data.classifies, penalties=penalties)
    # The store encodes the training items as new ones, and so without any cross-fitting.
    flattered = any(m.uses_labels and not (m.cross_fitted and direct) for m in ensemble.members_)
    return ensemble, fit._replace(predictions=fit.predictions._replace(flattered=flattered))


def _train(
    make: EnsembleMaker, data: TrainingSet, seeded: bool, penalties: Array | None, items: Items
) -> tuple[FisherEnsemble, RidgeFit | None]:
    """Without `penalties`, the linear model is left for later."""
    ensemble = make(items)
    # Regression targets in different units should count alike.
    spreads = data.targets.std(axis=0)
    targets = data.targets / (1 if data.classifies else np.where(spreads > 0, spreads, 1))
    ties = partial(z_squares, targets=targets, cells=data.cells)
    supervision = Supervision(targets, data.groups, ties)
    features = ensemble.fit_features(
        items, data.y, unlabeled=data.unlabeled, dtype="f", supervision=supervision
    )
    with single_threaded_blas if len(features) < _MANY_ITEMS else nullcontext():
        if not seeded:
            features = _reweighed(ensemble, features, targets, data)
        if penalties is None:
            return ensemble, None
        by_item = data.targets, data.weights, data.groups
        return ensemble, fit_ridge(features, *by_item, shared=data.classifies, penalties=penalties)


def _reweighed(
    ensemble: FisherEnsemble, features: Array, targets: Array, data: TrainingSet
) -> Array:
    members, columns = ensemble.members_, ensemble.columns
    sparse = np.repeat([member.sparse for member in members], np.diff(ensemble.bounds_))
    trials = [member.trial for member in members]
    gains = column_gains(features, columns, sparse, targets, data.cells, trials, data.groups)
    gains = _bounded(gains, ensemble, features)
    features *= ensemble.reweigh(gains).astype(np.float32)
    kept = [
        bool(not trial or gains[span].any()) for trial, span in zip(trials, columns, strict=True)
    ]
    return features if all(kept) else ensemble.keep_members(kept, features)


def _bounded(gains: Array, ensemble: FisherEnsemble, features: Array) -> Array:
    """The gains within each member's own bounds, for a kernel of the same size."""
    bounds = [(member.least_gain, member.most_gain or np.inf) for member in ensemble.members_]
    bounded = np.clip(gains, *np.repeat(bounds, np.diff(ensemble.bounds_), axis=0).T)
    if (bounded == gains).all():
        return gains
    sizes = np.einsum("ij,ij->j", features, features)
    return bounded * (gains @ sizes) / (bounded @ sizes or 1)
