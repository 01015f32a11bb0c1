"""From whatever was passed as `model` to a fitted `GenerativeModel`."""

import copy

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from .._utils.declared import check_settings, is_fitted
from .._utils.errors import InputError, Setting
from .._utils.threads import workers
from .._utils.types import Array, Seed
from ..data.collection import Items, numbered
from ..emissions import Emission
from .adapters.conversion import as_model, missing_parameters, refuse_lost_start, train_foreign
from .base import GenerativeModel


def is_frozen(model: BaseEstimator) -> bool:
    return isinstance(model, FrozenEstimator) or getattr(model, "frozen_", False)


def _is_trained(model: BaseEstimator) -> bool:
    """Whether cloning would discard what a model has learned."""
    if is_frozen(model):
        return False
    return is_fitted(model) if isinstance(model, GenerativeModel) else not missing_parameters(model)


def refuse_fitted(model: BaseEstimator) -> None:
    """Refuse a model that holds something which cloning would silently discard."""
    if _is_trained(model):
        raise ValueError(
            f"This {type(model).__name__} is already fitted, and cloning would discard that. "
            "Wrap it in sklearn.frozen.FrozenEstimator to use it as it is, or pass an unfitted one."
        )
    if not (is_frozen(model) or isinstance(model, GenerativeModel)):
        refuse_lost_start(model)


def seeded(model: BaseEstimator, random_state: Seed) -> BaseEstimator:
    """A clone in which every seed that was left open is `random_state`."""
    if is_frozen(model):
        return model
    model = clone(model)
    if isinstance(random_state, np.random.Generator):
        random_state = int(random_state.integers(2**31 - 1))
    names = [name for name, value in _settings(model, "random_state").items() if value is None]
    return model.set_params(**dict.fromkeys(names, random_state))


def allowing_nan(transformer: BaseEstimator) -> BaseEstimator:
    """Have an unfitted transformer's models take NaN, or check that a frozen one's do."""
    if names := _settings(transformer, "allow_nan"):
        return transformer.set_params(**dict.fromkeys(names, True))
    if not _takes_nan(transformer):
        problem = f" is set, but {transformer!r} cannot take missing values."
        raise InputError(Setting("allow_nan"), problem)
    return transformer


def _takes_nan(setting: object) -> bool:
    """Searched level by level, since frozen estimators hide their settings from their holder."""
    if isinstance(setting, Emission):
        return setting.allow_nan
    if isinstance(setting, GenerativeModel) and setting.takes_nan:
        return True
    if hasattr(setting, "get_params") and not isinstance(setting, type):
        setting = list(setting.get_params(deep=False).values())
    return isinstance(setting, list | tuple) and any(map(_takes_nan, setting))


def _settings(estimator: BaseEstimator, name: str) -> dict[str, object]:
    """The settings of this name at any depth, outside frozen parts."""
    settings = {} if is_frozen(estimator) else estimator.get_params()
    frozen = tuple(f"{path}__" for path, value in settings.items() if is_frozen(value))
    paths = (path for path in settings if path.split("__")[-1] == name)
    return {path: settings[path] for path in paths if not path.startswith(frozen)}


def fit_model(
    model: BaseEstimator, items: Items, y: ArrayLike | None = None, random_state: Seed = None
) -> GenerativeModel:
    """A fitted clone of the model, or the model itself if it is frozen."""
    refuse_fitted(model)
    if is_frozen(model):
        return as_model(model)
    model = seeded(model, random_state)
    if isinstance(model, GenerativeModel):
        return model.fit(items, y)
    return train_foreign(model, items.local(type(model).__name__), items)


def frozen_models(models: list[BaseEstimator]) -> list[GenerativeModel]:
    """Those of the models that are frozen."""
    return [as_model(model) for model in models if is_frozen(model)]


def fit_unless_trained(model: BaseEstimator, items: Items, y: ArrayLike | None) -> GenerativeModel:
    """As `fit_model`, but a trained model is taken as it is."""
    return as_model(model) if _is_trained(model) else fit_model(model, items, y)


def fit_on_subsets(
    model: BaseEstimator, items: Items, y: Array, subsets: list[Array]
) -> list[GenerativeModel]:
    """A fitted clone for each subset. All read their input alike, with one alphabet."""
    if isinstance(model, GenerativeModel):
        model = clone(model)
        check_settings(model)
        model._learn_input(items)

    def fitted(indices: Array) -> GenerativeModel:
        with numbered(indices):
            if not isinstance(model, GenerativeModel):
                return train_foreign(model, items.select(indices), items)
            twin = copy.deepcopy(model)
            with workers(twin.n_jobs, twin.verbose):
                twin._learn_theta(items.select(indices), y[indices])
            return twin

    return list(map(fitted, subsets))
