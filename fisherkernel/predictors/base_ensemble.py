"""The base of every estimator on top of an ensemble: its settings, and the kind of item."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.utils import Tags

from .._utils.declared import declared, learned
from .._utils.errors import InputError, InputWarning, Setting
from .._utils.rules import Count
from .._utils.types import Array, Destination, ItemsLike, Seed, as_generator
from ..base import BaseFisherEstimator
from ..data.chunks import runs
from ..data.collection import Items, numbered
from ..data.numeric import require_channels
from ..data.time_axis import TimeAxis
from ..duplicates.fingerprints import Fingerprints, of_anything
from ..encoders.library import ProfileLibrary
from ..encoders.vector import FisherVector
from ..kinds import KindName
from ..kinds.base import Kind, kind_named
from ..kinds.detection import Undecided
from ..models.fitting import refuse_fitted
from ..validation import SEQUENCES, InputSpec, check_input
from .ensemble import FisherEnsemble
from .explanation import Explanation, LinearDecision, explain

_BLOCK_VALUES = 1 << 24
# From training items to the unfitted ensemble for them.
EnsembleMaker = Callable[[Items], FisherEnsemble]


@declared()
class BaseEnsembleEstimator(BaseFisherEstimator):
    """A function of an ensemble's features."""

    model: Any = None
    random_state: Seed = None
    _: KW_ONLY
    kind: KindName = "auto"
    n_members: Count | None = None
    allow_nan: bool = False
    time_axis: TimeAxis = "auto"
    n_jobs: int | None = None
    verbose: bool = False

    kind_: KindName | None = learned()
    ensemble_: FisherEnsemble = learned()

    def make_ensemble(self, X: ItemsLike) -> FisherEnsemble:
        """Make the unfitted ensemble that `fit` would train.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        FisherEnsemble
        """
        checked = check_input(X, self.input_spec, owner=type(self).__name__)
        return self._new_ensemble(checked.items, kind_named(checked.spec.kind.name))

    def encode(self, X: ItemsLike, *, out: Destination = None) -> Array:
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

    def __sklearn_clone__(self) -> Self:
        if self._has_bare_model():
            refuse_fitted(self.model)
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.allow_nan
        return tags

    @property
    def input_spec(self) -> InputSpec:
        """The setting names the kind, or else the model does, or else the items show it."""
        spec = super().input_spec
        if self.kind != "auto" or self.model is None:
            kind = kind_named(self.kind)
        elif spec.kind == SEQUENCES:
            kind = Undecided(for_given_model=True)
        else:
            kind = kind_named(spec.kind.name)
        return replace(spec, kind=kind, as_given=spec.as_given or kind.as_given)

    def _keep_spec(self, spec: InputSpec) -> None:
        super()._keep_spec(spec)
        self.kind_ = spec.kind.name

    def _packed(self, items: Items) -> Items:
        """Packed once for the whole fit, if they are in memory and no given model reads them."""
        if self.model is not None or items.lazy or items.distributed:
            return items
        return kind_named(self.kind_).pack(items, None, self.allow_nan)

    def _fingerprints(self, items: Items) -> Fingerprints:
        kind = kind_named(self.kind_)
        try:
            return kind.fingerprints(items)
        except InputError as error:
            if self.model is None:
                raise
            # A given model may take what the kind does not, such as an empty set of descriptors.
            warning = InputWarning(
                "Only equal items are kept together in setting the penalty and the probabilities, "
                "since ",
                Setting("kind", kind.name),
                " cannot read them all: ",
                *error.parts,
            )
            warnings.warn(warning, stacklevel=2)
            return of_anything(items)

    def _has_bare_model(self) -> bool:
        bare = self.model is not None and not hasattr(self.model, "transform")
        return bare and not isinstance(self.model, list)

    def _new_ensemble(self, items: Items, kind: Kind, **settings: Any) -> FisherEnsemble:
        return self._ensemble_of(FisherEnsemble, items, kind, **settings)

    def _ensemble_of(
        self, cls: type[FisherEnsemble], items: Items, kind: Kind, **settings: Any
    ) -> FisherEnsemble:
        """`kind` is settled on all the training items, of which `items` may be only a part."""
        transformer = self.model
        if isinstance(transformer, list):
            transformer = ProfileLibrary(transformer)
        elif self._has_bare_model():
            views = [] if self.input_kind.as_given else kind.views(items)
            encoder = FisherVector(self.model, length_norm=True, power=0.5)
            transformer = make_pipeline(*views, encoder)
        settings |= {"n_members": self.n_members, "allow_nan": self.allow_nan}
        settings["kind"] = kind.name if transformer is None else self.kind
        return cls.around(transformer, as_generator(self.random_state), **settings)

    def _explain_each(
        self, X: ItemsLike, decision_of: Callable[[Items, Array], LinearDecision]
    ) -> list[Explanation]:
        """`decision_of(item, features)` is what to explain."""
        with self._applying(X) as items:
            ensemble, layout, explanations = self.ensemble_, self._fitted_spec().layout, []
            channel_names = layout.channels if layout else []
            require_channels(items, ensemble.n_channels_)
            for index in range(len(items)):
                item = items.take(np.array([index]))
                with numbered([index]):
                    (features,) = ensemble.encode(item, out=np.empty((1, len(ensemble.mean_))))
                    decision = decision_of(item, features)
                    explanations.append(explain(ensemble, item, features, decision, channel_names))
            return explanations


def random_rows(rows: Array, most: int) -> Array:
    """All the rows, or a random choice of `most`, in order."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def feature_blocks(ensemble: FisherEnsemble, items: Items) -> Iterator[Array]:
    """The features in float32, some rows at a time."""
    width = len(ensemble.mean_)
    for rows in runs(len(items), max(_BLOCK_VALUES // width, 64)):
        with numbered(rows):
            block = ensemble.encode(items.select(rows), out=np.empty((len(rows), width), "f"))
        yield block
