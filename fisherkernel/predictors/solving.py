"""From a training set to a fitted ensemble and the line on top of it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._utils.types import Array
from ..data.collection import Items, numbered
from .ensemble import FisherEnsemble
from .linear.iterative import fit_iteratively
from .linear.ridge import RidgeFit, fit_ridge
from .linear.store import FeatureStore
from .linear.weighing import column_gains
from .recipes import RECIPES
from .training import TrainingSet

# Up to this many items ridge is solved directly. Iterating costs more with every target, so with
# hundreds of them the limit rises.
_DIRECT, _DIRECT_FOR_A_TARGET, _MOST_DIRECT = 3000, 20, 8000


def solve(make: Any, data: TrainingSet, *, train_on_all: bool) -> tuple[FisherEnsemble, RidgeFit]:
    """`make(items)` gives the unfitted ensemble.

    Past the limit its members learn from a sample, unless `train_on_all`; the line learns from all.
    """
    limit = int(np.clip(_DIRECT_FOR_A_TARGET * data.targets.shape[1], _DIRECT, _MOST_DIRECT))
    direct = len(data.items) <= limit
    sample = data if direct or train_on_all else data.sample(limit)
    # On Dask this runs on one worker, which is sent the sample's items but not the whole bag.
    train = partial(_train, make, replace(sample, items=None), direct)
    with numbered(sample.numbers):
        ensemble, fit = sample.items.in_one_place(train)
    if fit is None:
        with numbered(data.positions):
            store = FeatureStore(data.items, ensemble.encode, len(ensemble.mean_))
        given = data.targets, data.weights, data.groups, data.classes
        fit = fit_iteratively(store, *given, shared=data.classifies)
    return ensemble, fit


def _train(make: Any, data: TrainingSet, direct: bool, items: Items) -> tuple[Any, RidgeFit | None]:
    ensemble = make(items)
    features: Array = ensemble.fit_features(items, data.y, unlabeled=data.unlabeled, dtype="f")
    if ensemble.kind_ is None or not RECIPES[ensemble.kind_].fixed_weights:
        # Regression targets in different units should count alike.
        balanced = data.targets / (1 if data.classifies else data.targets.std(axis=0) + 1e-300)
        sparse = np.repeat([own.sparse for own in ensemble.members_], np.diff(ensemble.bounds_))
        gains = column_gains(features, ensemble.columns, sparse, balanced, data.cells)
        features *= ensemble.reweigh(gains).astype(np.float32)
    if not direct:
        return ensemble, None
    return ensemble, fit_ridge(
        features, data.targets, data.weights, data.groups, shared=data.classifies
    )
