"""From whatever a predictor was given as `model` to an unfitted ensemble."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from ..data.collection import Items
from ..encoders.library import ProfileLibrary
from ..encoders.odds import LogOdds
from ..encoders.vector import FisherVector
from ..kinds import positions
from ..kinds.base import Kind
from ..kinds.members import Member
from ..models.fitting import seeded
from ..models.profile.model import ProfileHMM
from .ensemble import FisherEnsemble


def bare_model(model: Any) -> Any:
    """The model if it is a generative one, and not a transformer or a list of profiles."""
    return None if hasattr(model, "transform") or isinstance(model, list) else model


def profile_companions(model: Any, kind: Kind, items: Items) -> list[Member]:
    """A score says how a sequence differs from a profile, but neither how far nor exactly where."""
    plain = model.estimator if isinstance(model, FrozenEstimator) else model
    if not isinstance(plain, ProfileHMM | ProfileLibrary | list):
        return []
    members = [] if bare_model(plain) is None else [Member([], LogOdds(model))]
    scan = kind.scan(items)
    return members + positions.of_scan(scan) if scan else members


def ensemble_around(
    model: Any,
    views: list[Any],
    rng: np.random.Generator,
    cls: type[FisherEnsemble],
    settings: dict[str, object],
) -> FisherEnsemble:
    """An ensemble is cloned. Anything else becomes the one member, behind `views` if it is bare."""
    if isinstance(model, FisherEnsemble):
        chosen = {name: value for name, value in settings.items() if value != getattr(cls, name)}
        for name, value in chosen.items():
            other = getattr(model, name)
            if other not in (value, getattr(cls, name)):
                raise ValueError(f"{name} is {value!r}, but the ensemble given has {other!r}.")
        return seeded(model, rng).set_params(output="features", **chosen)
    ensemble = cls(random_state=int(rng.integers(2**31))).set_params(**settings)
    if model is None:
        return ensemble
    if isinstance(model, list):
        model = ProfileLibrary(model)
    elif bare_model(model) is not None:
        model = make_pipeline(*views, FisherVector(model, length_norm=True, power=0.5))
    # The member has settled the kind of item.
    return ensemble.set_params(members=[model], kind="auto")
