"""What every estimator here shares: the door, threads, and a fit that is all or nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY
from typing import Any, cast

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._utils.declared import Declared, check_settings, declared, is_fitted, learned
from ._utils.threads import workers
from .data.collection import Items
from .data.containers import as_items, check_labels
from .data.time_axis import TimeAxis
from .tables.layout import Layout, SavedLayout
from .validation import SEQUENCES, Entry, InputKind


@declared()
class BaseFisherEstimator(Declared, BaseEstimator):
    """Public methods enter through `_fitting` or `_applying`, and hand on the collection."""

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
        settings = [n for n, field in self.declared_fields.items() if not field.learned]
        return _first_kind([getattr(self, name) for name in settings])

    def _entered(self, X: Any, y: Any = None, *, fitting: bool = False) -> Items:
        """`X` as a collection. A fit settles the layout, and later calls follow it."""
        name = type(self).__name__
        if (
            isinstance(X, Items)
            or self.input_kind.as_given
            or getattr(self, "kind", None) == "images"
        ):
            if fitting and self.time_axis == "last":
                raise ValueError(
                    f"time_axis of this {name} would have no effect: it gets pictures, raw items, "
                    "or items whose time is first already. Set it on the estimator that is given "
                    "the arrays."
                )
            return X if isinstance(X, Items) else as_items(X)
        saved = vars(self).get("layout_")
        layout = None if fitting or saved is None else Layout(**saved)
        entry = Entry(self.time_axis, f"{name}(time_axis='{{}}')", layout, fitting)
        items = entry.items(X, y)
        if fitting and entry.layout is not None:
            self.layout_ = entry.layout.as_dict()
        return items

    @contextmanager
    def _fitting(self, X: Any, y: Any = None) -> Iterator[Items]:
        """Start from the settings alone. If the block raises, the earlier fit is put back."""
        check_settings(self)
        before = dict(vars(self))
        try:
            for name, field in self.declared_fields.items():
                if field.learned:
                    self.__dict__.pop(name, None)
            items = self._entered(X, y, fitting=True)
            if y is not None:
                check_labels(items, y)
            with workers(self.n_jobs, self.verbose):
                yield items
        except BaseException:
            self.__dict__ = before
            raise

    @contextmanager
    def _applying(self, X: Any) -> Iterator[Items]:
        if not is_fitted(self):
            check_is_fitted(self)
        with workers(self.n_jobs, self.verbose):
            yield self._entered(X)

    def __sklearn_is_fitted__(self) -> bool:
        return is_fitted(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.requires_fit = any(f.learned and not f.optional for f in self.declared_fields.values())
        return tags


def _first_kind(setting: Any) -> InputKind:
    if isinstance(setting, Pipeline):
        return _first_kind(setting.steps[0][1])
    if isinstance(setting, FrozenEstimator):
        return _first_kind(setting.estimator)
    if isinstance(setting, list | tuple):
        return next((k for k in map(_first_kind, setting) if k is not SEQUENCES), SEQUENCES)
    return setting.input_kind if isinstance(setting, BaseFisherEstimator) else SEQUENCES
