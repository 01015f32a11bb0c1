"""The base of every estimator on top of an ensemble: its settings, and the kind of item."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._utils.declared import declared, learned
from .._utils.errors import InputError, InputWarning, Setting
from .._utils.rules import Count
from .._utils.types import Array, ItemsLike, Out, Seed, as_generator
from ..base import BaseFisherEstimator
from ..data.chunks import runs
from ..data.collection import Items, numbered
from ..data.numeric import require_channels
from ..data.time_axis import TimeAxis
from ..duplicates.fingerprints import Fingerprints, of_anything
from ..kinds import KindName
from ..kinds.base import Kind, kind_named
from ..kinds.detection import Undecided
from ..kinds.members import Member
from ..models.fitting import refuse_fitted
from ..validation import RAW_ITEMS, SEQUENCES, CheckedInput, InputSpec, check_input
from .ensemble import FisherEnsemble
from .explanation import Explanation, LinearDecision, explain, numbered_channels
from .given_models import bare_model, ensemble_around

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
    max_length: Count | None = None
    time_axis: TimeAxis = "auto"
    n_jobs: int | None = None
    verbose: bool = False

    kind_: KindName | None = learned()
    ensemble_: FisherEnsemble = learned()
    # What episodes have beside their channels, as `Kind.fields` gives it.
    fields_: dict[str, str] | None = learned(default=None)

    def make_ensemble(self, X: ItemsLike) -> FisherEnsemble:
        """Make the unfitted ensemble that `fit` would train.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        FisherEnsemble
        """
        if self.max_length is not None:
            raise InputError(Setting("max_length"), " applies to a predictor, not to its ensemble.")
        checked = check_input(X, self.input_spec, owner=type(self).__name__)
        return self._new_ensemble(kind_named(checked.spec.kind.name), checked.items)

    def encode(self, X: ItemsLike, *, out: Out = None) -> Array:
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
        if bare_model(self.model) is not None:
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
        elif spec.kind is SEQUENCES:
            kind = Undecided(for_given_model=True)
        else:
            kind = kind_named(spec.kind.name)
        return replace(spec, kind=kind, as_given=spec.as_given or kind.as_given)

    def _keep_spec(self, spec: InputSpec) -> None:
        super()._keep_spec(spec)
        self.kind_ = spec.kind.name

    @contextmanager
    def _fitting(
        self, X: ItemsLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Iterator[CheckedInput]:
        with super()._fitting(X, y, sample_weight) as checked:
            if self.max_length is not None:
                kind_named(self.kind_).require_cut(checked.items)
            self.fields_ = kind_named(self.kind_).fields(checked.items) or None
            yield replace(checked, items=self._cut(checked.items))

    @contextmanager
    def _applying(self, X: ItemsLike) -> Iterator[Items]:
        with self._applying_whole(X) as items:
            yield self._cut(items)

    def _applying_whole(self, X: ItemsLike) -> AbstractContextManager[Items]:
        return super()._applying(X)

    def _cut(self, items: Items) -> Items:
        if self.max_length is None:
            return items
        return kind_named(self.kind_).cut(items, self.max_length)

    def _packed(self, items: Items) -> Items:
        """Packed once for the whole fit, if they are in memory and no given model reads them."""
        kind = kind_named(self.kind_)
        items = kind.held(items)
        if self.model is not None or items.lazy or items.distributed:
            return items
        return kind.pack(items, None, self.allow_nan)

    def _fingerprints(self, items: Items) -> Fingerprints:
        kind = kind_named(self.kind_)
        if self.kind_ is None and self.input_kind is RAW_ITEMS:
            return of_anything(items)
        try:
            return kind.fingerprints(items)
        except InputError as error:
            if self.model is None:
                raise
            # A given model may take what the kind does not, such as an empty set of descriptors.
            warning = InputWarning(
                "Only equal items are kept together in setting the penalty and the probabilities, "
                f"since they cannot all be read as {kind.name or 'symbols'}: ",
                *error.parts,
            )
            warnings.warn(warning, stacklevel=2)
            return of_anything(items)

    def _ensemble_settings(self) -> dict[str, object]:
        return {"kind": self.kind, "n_members": self.n_members, "allow_nan": self.allow_nan}

    def _ensemble_class(self) -> type[FisherEnsemble]:
        return FisherEnsemble

    def _new_ensemble(self, kind: Kind, items: Items, **settled: object) -> FisherEnsemble:
        """`kind` and the rest are settled on all the training items; `items` may be a part."""
        settings = self._ensemble_settings() | settled
        if self.model is None:
            settings["kind"] = kind.name
        views = kind.views(items) if self._makes_encoder() else []
        rng = as_generator(self.random_state)
        ensemble = ensemble_around(self.model, views, rng, self._ensemble_class(), settings)
        if ensemble.members is not None and (companions := self._companions(kind, items)):
            ensemble.set_params(members=[*ensemble.members, *companions])
        return ensemble

    def _companions(self, kind: Kind, items: Items) -> list[Member]:
        """The members that join a given model."""
        return kind.companions(items)

    def _makes_encoder(self) -> bool:
        """Whether a given model is to get the views and the summaries of the kind."""
        return bare_model(self.model) is not None and not self.input_kind.as_given

    def _explain_each(
        self, X: ItemsLike, decision_of: Callable[[Items, Array], LinearDecision]
    ) -> list[Explanation]:
        """`decision_of(item, features)` is what to explain."""
        with self._applying_whole(X) as items:
            ensemble, layout, explanations = self.ensemble_, self._fitted_spec().layout, []
            channel_names = layout.channels if layout else []
            require_channels(items, ensemble.n_channels_)
            for index in range(len(items)):
                whole = items.take(np.array([index]))
                item = self._cut(whole)
                with numbered([index]):
                    (features,) = ensemble.encode(item, out=np.empty((1, len(ensemble.mean_))))
                    decision = decision_of(item, features)
                    names = self._channel_names(channel_names, item)
                    explanation = explain(ensemble, item, features, decision, names)
                if self.max_length is not None and kind_named(self.kind_).is_sequence:
                    n_cut = whole.lengths[0] - item.lengths[0]
                    explanation.steps = np.pad(explanation.steps, (0, n_cut))
                explanations.append(explanation)
            return explanations

    def _channel_names(self, named: list[str], item: Items) -> list[str]:
        if self.fields_ is None:
            return named
        count = kind_named(self.kind_).n_channels(item) or 0
        return (named if len(named) == count else numbered_channels(count)) + list(self.fields_)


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
