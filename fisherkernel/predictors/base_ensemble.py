"""What every estimator on top of an ensemble shares: its settings, and the kind of item."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from .._utils.declared import declared, learned
from .._utils.rules import Count
from .._utils.types import Array, Seed, as_generator
from ..base import BaseFisherEstimator
from ..data.chunks import runs
from ..data.collection import Items, numbered
from ..data.containers import as_items
from ..data.numeric import require_channels
from ..data.time_axis import TimeAxis
from ..encoders.library import ProfileLibrary
from ..encoders.vector import FisherVector
from ..kinds import RECIPES, kind_if_clear, kind_of
from ..kinds.detection import detect_kind
from ..kinds.sets import views_ahead_of_a_model
from ..models.fitting import refuse_fitted
from ..validation import RAW_ITEMS
from .ensemble import FisherEnsemble, ItemKind
from .explanation import Explanation, explain

_BLOCK_VALUES = 1 << 24


@declared()
class OnEnsemble(BaseFisherEstimator):
    """A function of an ensemble's features."""

    model: Any = None
    random_state: Seed = None
    _: KW_ONLY
    kind: ItemKind = "auto"
    n_members: Count | None = None
    allow_nan: bool = False
    time_axis: TimeAxis = "auto"
    n_jobs: int | None = None
    verbose: bool = False

    kind_: ItemKind | None = learned()
    ensemble_: FisherEnsemble = learned()

    def make_ensemble(self, X: Any) -> FisherEnsemble:
        """Make the unfitted ensemble that `fit` would train.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        FisherEnsemble
        """
        items, transformer, kind = as_items(X), self.model, self.kind
        if isinstance(transformer, list):
            transformer = ProfileLibrary(transformer)
        elif self._has_bare_model():
            views = [] if self.input_kind is RAW_ITEMS else views_ahead_of_a_model(items, kind)
            encoder = FisherVector(self.model, length_norm=True, power=0.5)
            transformer = make_pipeline(*views, encoder)
        rng = as_generator(self.random_state)
        return self._ensemble_class().around(transformer, rng, **self._ensemble_settings())

    def encode(self, X: Any, *, out: Any = None) -> Array:
        """Give the features that the results are computed from.

        Parameters
        ----------
        X, out
            As in `FisherVector.transform`.

        Returns
        -------
        ndarray of shape (n, P)
        """
        with self._applying(X) as items:
            return self.ensemble_.encode(items, out=out)

    def __sklearn_clone__(self) -> Any:
        if self._has_bare_model():
            refuse_fitted(self.model)
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.allow_nan
        return tags

    def _ensemble_class(self) -> type[FisherEnsemble]:
        return FisherEnsemble

    def _ensemble_settings(self) -> dict[str, Any]:
        return {"kind": self.kind, "n_members": self.n_members, "allow_nan": self.allow_nan}

    def _has_bare_model(self) -> bool:
        bare = self.model is not None and not hasattr(self.model, "transform")
        return bare and not isinstance(self.model, list)

    def _explain_each(
        self, X: Any, line: Callable[[Items, Array], tuple[Array, float, Any]]
    ) -> list[Explanation]:
        """`line(item, features)` gives the coefficients, baseline and target to explain."""
        with self._applying(X) as items:
            ensemble, layout, explanations = self.ensemble_, vars(self).get("layout_", {}), []
            require_channels(items, ensemble.n_channels_)
            for index in range(len(items)):
                item = items.take(np.array([index]))
                with numbered([index]):
                    (features,) = ensemble.encode(item, out=np.empty((1, len(ensemble.mean_))))
                    chosen = line(item, features)
                    explanations.append(explain(ensemble, item, features, *chosen, layout))
            return explanations

    def _settle_kind(self, items: Items) -> Items:
        """Set `kind_`, and give the items, packed once if they are in memory."""
        if self.input_kind is RAW_ITEMS and self.kind == "auto":
            self.kind_ = None
        elif self.model is not None:
            self.kind_ = kind_if_clear(items, self.kind)
        elif items.lazy or items.distributed:
            self.kind_ = kind_of(items) if self.kind == "auto" else self.kind
        else:
            self.kind_, items = detect_kind(items, self.kind)
            return RECIPES[self.kind_].pack(items, None, self.allow_nan)
        return items

    def _settled_ensemble(self, **settled: Any) -> Any:
        """`make_ensemble` with what is settled, which a part of the items may not show."""
        maker = copy.copy(self)
        if self.model is None:
            maker.set_params(kind=self.kind_, **settled)
        return maker.make_ensemble


def some_of(rows: Array, most: int) -> Array:
    """All the rows, or a random choice of `most`, in order."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def feature_blocks(ensemble: FisherEnsemble, items: Items) -> Iterator[Array]:
    """The features in float32, some rows at a time."""
    width = len(ensemble.mean_)
    for rows in runs(len(items), max(_BLOCK_VALUES // width, 64)):
        with numbered(rows):
            block = ensemble.encode(items.select(rows), out=np.empty((len(rows), width), "f"))
        yield block
