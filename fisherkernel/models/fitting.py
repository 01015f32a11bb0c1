"""From whatever was passed as `model` to a fitted `GenerativeModel`."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from .._utils.declared import (
    check_settings,
    declared,
    is_fitted,
)
from .._utils.threads import workers
from .._utils.types import Array, Seed
from ..base import BaseFisherEstimator
from ..data.collection import Items, numbered
from .adapters.conversion import as_model, missing_parameters, refuse_lost_start, train_foreign
from .base import GenerativeModel


def is_frozen(model: Any) -> bool:
    return isinstance(model, FrozenEstimator) or getattr(model, "frozen_", False)


def is_trained(model: Any) -> bool:
    """Whether cloning would discard what a model has learned."""
    if is_frozen(model):
        return False
    return is_fitted(model) if isinstance(model, GenerativeModel) else not missing_parameters(model)


def refuse_fitted(model: Any) -> None:
    """Refuse a model that holds something which cloning would silently discard."""
    if is_trained(model):
        raise ValueError(
            f"This {type(model).__name__} is already fitted, and cloning would discard that. "
            "Wrap it in sklearn.frozen.FrozenEstimator to use it as it is, or pass an unfitted one."
        )
    if not (is_frozen(model) or isinstance(model, GenerativeModel)):
        refuse_lost_start(model)


@declared()
class HoldsModel(BaseFisherEstimator):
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
    names = [name for name, value in _settings(model, "random_state").items() if value is None]
    return model.set_params(**dict.fromkeys(names, random_state))


def allowing_nan(transformer: Any) -> Any:
    """Have an unfitted transformer's models take NaN, or check that a frozen one's do."""
    if names := _settings(transformer, "allow_nan"):
        return transformer.set_params(**dict.fromkeys(names, True))
    if not any(model.takes_nan for model in _models_in(transformer)):
        raise ValueError(f"allow_nan is set, but {transformer!r} cannot take missing values.")
    return transformer


def _models_in(value: Any) -> Iterator[GenerativeModel]:
    """Frozen estimators hide their settings from the estimator that holds them."""
    if isinstance(value, GenerativeModel):
        yield value
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = list(value.get_params(deep=False).values())
    for part in value if isinstance(value, list | tuple) else []:
        yield from _models_in(part)


def _settings(estimator: Any, name: str) -> dict[str, Any]:
    """The settings of this name at any depth, outside frozen parts."""
    settings = {} if is_frozen(estimator) else estimator.get_params()
    frozen = tuple(f"{path}__" for path, value in settings.items() if is_frozen(value))
    own = (path for path in settings if path.split("__")[-1] == name)
    return {path: settings[path] for path in own if not path.startswith(frozen)}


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
    return train_foreign(model, items.local(type(model).__name__), items)


def fit_on_subsets(
    model: Any, items: Items, y: Array, subsets: list[Array]
) -> list[GenerativeModel]:
    """A fitted clone for each subset. All read their input alike, with one alphabet."""
    if ours := isinstance(model, GenerativeModel):
        check_settings(model := clone(model))
        model._learn_input(items)

    def fitted(indices: Array) -> GenerativeModel:
        with numbered(indices):
            if not ours:
                return train_foreign(model, items.select(indices), items)
            own = copy.deepcopy(model)
            with workers(own.n_jobs, own.verbose):
                own._learn_theta(items.select(indices), y[indices])
            return own

    return list(map(fitted, subsets))
