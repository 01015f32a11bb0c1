"""What the commands ask of a saved estimator, which may be ours, scikit-learn's or a Pipeline."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from sklearn.base import BaseEstimator

from .._utils.types import Array
from ..data.collection import Items
from ..io import Layout
from ..kinds.base import kind_named
from ..kinds.members import steps_of
from ..tables.layout import known_classes


def layout_of(estimator: BaseEstimator) -> Layout:
    """How the estimator read its training data or, failing that, what it expects."""
    steps = steps_of(estimator)
    first, last = steps[0], steps[-1]
    saved = _with_fields(Layout(**getattr(first, "layout_", {})), getattr(last, "fields_", None))
    if saved.form is not None:
        return saved
    kind = kind_named(getattr(last, "kind_", None))
    axis = getattr(first, "time_axis", "auto")
    return replace(
        saved,
        classes=known_classes(getattr(last, "classes_", ())),
        n_channels=_n_channels(first),
        symbolic=kind.symbolic,
        residues=kind.has_homologues if saved.residues is None else saved.residues,
        time_axis=saved.time_axis or ("last" if axis == "last" else "first"),
    )


def _with_fields(layout: Layout, fields: dict[str, str] | None) -> Layout:
    """With the times and the covariates of episodes that were made in Python."""
    if fields is None:
        return layout
    covariates = [name for name in fields if fields[name] in ("number", "category")]
    if not layout.covariates:
        categories = [name for name in covariates if fields[name] == "category"]
        layout = replace(layout, covariates=covariates, categories=categories)
    return replace(layout, timed="times" in fields.values())


def _n_channels(estimator: BaseEstimator) -> int | None:
    """The channels that an estimator expects, or else the first part of it to see the items."""
    if count := getattr(estimator, "n_channels_", None):
        return int(count)
    if members := getattr(estimator, "members_", None):
        return _n_channels([*members[0].views, members[0].encoder][0])
    inner = getattr(estimator, "ensemble_", getattr(estimator, "model_", None))
    return None if inner is None else _n_channels(inner)


def vectors_of(estimator: BaseEstimator) -> Callable[[Items], Array]:
    """The function from items to Fisher vectors that a saved estimator holds."""
    steps = steps_of(estimator)
    for count in range(len(steps), 0, -1):
        *views, last = steps[:count]
        if hasattr(last, "encode"):
            return lambda items: last.encode(reduce(lambda X, v: v.transform(X), views, items))
    if hasattr(estimator, "transform"):
        return estimator.transform
    raise ValueError(f"The model is a {type(estimator).__name__}, which gives no Fisher vectors.")


def facts_of(estimator: BaseEstimator) -> dict[str, object]:
    """By their titles. One that does not apply is empty."""
    layout = layout_of(estimator)
    ensemble = getattr(estimator, "ensemble_", estimator)
    return {
        "estimator": " ".join(repr(estimator).split()),
        "kind": getattr(estimator, "kind_", None),
        "classes": ", ".join(map(str, getattr(estimator, "classes_", []))),
        "strands": getattr(estimator, "strands_", None),
        **layout.describe(),
        "windows": layout.window and f"{layout.window} steps every {layout.stride}",
        "stored": len(getattr(estimator, "stored_", [])),
        "members": len(getattr(ensemble, "members_", [])),
        "features": len(ensemble.mean_) if hasattr(ensemble, "members_") else None,
    }
