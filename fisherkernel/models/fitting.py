"""From whatever was passed as `model` to a fitted `GenerativeModel`."""

import copy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from .._utils.threads import workers
from .._utils.types import Array, Seed
from ..data.bags import is_bag
from ..data.collection import Items, numbered, select
from .adapters.conversion import as_model, missing_parameters, refuse_lost_start, train_foreign
from .base import ONLY_LOCAL, GenerativeModel


def is_frozen(model: Any) -> bool:
    return isinstance(model, FrozenEstimator) or getattr(model, "frozen_", False)


def refuse_fitted(model: Any) -> None:
    """Refuse a model that holds something which cloning would silently discard."""
    if is_frozen(model):
        return
    ours = isinstance(model, GenerativeModel)
    if model.__sklearn_is_fitted__() if ours else not missing_parameters(model):
        raise ValueError(
            f"This {type(model).__name__} is already fitted, and cloning would discard that. "
            "Wrap it in sklearn.frozen.FrozenEstimator to use it as it is, or pass an unfitted one."
        )
    if not ours:
        refuse_lost_start(model)


class HoldsModel(BaseEstimator):
    """Has a `model`. Cross-validation clones before `fit`, so cloning checks the model too."""

    model: Any

    def __sklearn_clone__(self) -> Any:
        refuse_fitted(self.model)
        return super().__sklearn_clone__()


def seeded(model: Any, random_state: Seed) -> Any:
    """A clone in which every seed that was left open is `random_state`."""
    if is_frozen(model):
        return model
    model = clone(model)
    if isinstance(random_state, np.random.Generator):
        random_state = int(random_state.integers(2**31 - 1))
    settings = model.get_params()
    frozen = tuple(f"{name}__" for name, value in settings.items() if is_frozen(value))
    names = [n for n in settings if n.split("__")[-1] == "random_state" and settings[n] is None]
    return model.set_params(**{n: random_state for n in names if not n.startswith(frozen)})


def fit_model(
    model: Any, items: Items, y: Any = None, random_state: Seed = None
) -> GenerativeModel:
    """A fitted clone of the model, or the model itself if it is frozen."""
    refuse_fitted(model)
    if is_frozen(model):
        return as_model(model)
    model = seeded(model, random_state)
    if isinstance(model, GenerativeModel):
        return model.fit(items, y)
    if is_bag(items):
        raise TypeError(ONLY_LOCAL.format(type(model).__name__))
    return train_foreign(model, items, items)


def fit_on_subsets(
    model: Any, items: Items, y: Array, subsets: list[Array]
) -> list[GenerativeModel]:
    """A fitted clone for each subset. All read their input alike, with one alphabet."""
    if isinstance(model, GenerativeModel):
        model = clone(model)
        model._learn_input(items)
    fitted = []
    for indices in subsets:
        with numbered(indices):
            if isinstance(model, GenerativeModel):
                fitted.append(copy.deepcopy(model))
                with workers(model.n_jobs, model.verbose):
                    fitted[-1]._train(select(items, indices), y[indices])
            else:
                fitted.append(train_foreign(model, select(items, indices), items))
    return fitted
