"""The base of every estimator: input validation, threads, and a fit that is all or nothing."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import KW_ONLY, replace
from typing import Any, cast

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._utils.declared import Declared, check_settings, declared, is_fitted, learned
from ._utils.errors import InputError, InputWarning, Setting
from ._utils.threads import workers
from ._utils.types import ItemsLike
from .data.collection import Items
from .data.time_axis import TimeAxis
from .tables.layout import Layout, SavedLayout
from .validation import (
    SEQUENCES,
    CheckedInput,
    InputKind,
    InputSpec,
    check_input,
    holds_more_than_values,
)


@declared()
class BaseFisherEstimator(Declared, BaseEstimator):
    """Public methods pass `X` through `_fitting` or `_applying`, and hand on the collection."""

    # A subclass makes these settings by declaring them.
    time_axis = cast(TimeAxis, "first")
    n_jobs = cast(int | None, None)
    verbose = False

    _: KW_ONLY
    # The fields of the `Layout` by which the training data was read, if it had one.
    layout_: SavedLayout = learned(optional=True)

    @property
    def input_kind(self) -> InputKind:
        """What the items are: sequences, unless the part that gets them says otherwise."""
        settings = [name for name, field in self.declared_fields.items() if not field.learned]
        return _first_kind([getattr(self, name) for name in settings])

    @property
    def input_spec(self) -> InputSpec:
        """What the settings say about the input."""
        kind = self.input_kind
        return InputSpec(kind, self.time_axis, as_given=kind.as_given)

    def _fitted_spec(self) -> InputSpec:
        """What training has settled."""
        layout = Layout(**self.layout_) if "layout_" in vars(self) else None
        return replace(self.input_spec, layout=layout, settled=True)

    @contextmanager
    def _fitting(
        self, X: ItemsLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Iterator[CheckedInput]:
        """Start from the settings alone. If the block raises, the earlier fit is put back."""
        check_settings(self)
        before = dict(vars(self))
        try:
            for name, field in self.declared_fields.items():
                if field.learned:
                    self.__dict__.pop(name, None)
            with workers(self.n_jobs, self.verbose):
                owner = type(self).__name__
                checked = check_input(X, self.input_spec, y, sample_weight, owner=owner)
                self._check_episodes(checked)
                self._keep_spec(checked.spec)
                yield checked
        except BaseException:
            self.__dict__ = before
            raise

    def _check_episodes(self, checked: CheckedInput) -> None:
        """Covariates and events must not be dropped in silence."""
        kind = checked.spec.kind
        if kind.reads_episodes or checked.spec.as_given:
            return
        if kind.name and holds_more_than_values(checked.items):
            problem = " reads only the values of an episode, and these have covariates or events."
            raise InputError(Setting("kind", kind.name), problem)
        if checked.origin.has_more_than_values:
            message = (
                f"{type(self).__name__} reads only the values of an Episode. To use its "
                "covariates and events too, give the model to a predictor such as FisherClassifier."
            )
            warnings.warn(InputWarning(message), stacklevel=5)

    def _keep_spec(self, spec: InputSpec) -> None:
        if spec.layout is not None:
            self.layout_ = spec.layout.as_dict()

    def _applying(self, X: ItemsLike) -> AbstractContextManager[Items]:
        if not is_fitted(self):
            check_is_fitted(self)
        # Members are called often, with checked items and no threads of their own.
        if self.n_jobs is None and not self.verbose and isinstance(X, Items):
            return nullcontext(X)
        return self._checking(X)

    @contextmanager
    def _checking(self, X: ItemsLike) -> Iterator[Items]:
        with workers(self.n_jobs, self.verbose):
            if isinstance(X, Items):
                yield X
            else:
                checked = check_input(X, self._fitted_spec())
                yield checked.handed_on(checked.items)

    def __sklearn_is_fitted__(self) -> bool:
        return is_fitted(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.requires_fit = bool(self.fitted_fields)
        return tags


def _first_kind(setting: object) -> InputKind:
    """The kind that a setting takes, if it is an estimator of ours or begins with one."""
    if isinstance(setting, Pipeline):
        return _first_kind(setting.steps[0][1])
    if isinstance(setting, FrozenEstimator):
        return _first_kind(setting.estimator)
    if isinstance(setting, list | tuple):
        return next(
            (kind for kind in map(_first_kind, setting) if kind is not SEQUENCES), SEQUENCES
        )
    return setting.input_kind if isinstance(setting, BaseFisherEstimator) else SEQUENCES
