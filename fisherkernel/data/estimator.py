"""What every estimator here shares: the door, threads, and a fit that is all or nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._utils.declared import Declared, check_settings, declared, is_fitted, learned
from .._utils.threads import workers
from .collection import Items
from .door import as_items, check_labels
from .entry import Entry
from .tables.layout import Layout, SavedLayout
from .time_axis import TimeAxis


@declared()
class _Remembering(Declared, BaseEstimator):
    _: KW_ONLY
    # The fields of the `Layout` by which the training data was read, if it had one.
    layout_: SavedLayout = learned(optional=True)


class Estimator(_Remembering):
    """Public methods enter through `_fitting` or `_applying`, and hand on the collection."""

    n_jobs: int | None = None
    verbose: bool = False
    time_axis: TimeAxis = "first"

    @property
    def takes_pictures(self) -> bool:
        """Whether arrays are pictures, which have no time axis and no padding."""
        return getattr(self, "kind", None) == "images" or self._holds("takes_pictures")

    @property
    def takes_raw_items(self) -> bool:
        """Whether items are for a model alone to look into, and must reach it untouched."""
        return self._holds("takes_raw_items")

    def _holds(self, trait: str) -> bool:
        settings = [n for n, field in self.declared_fields.items() if not field.learned]
        return any(_has(trait, getattr(self, name, None)) for name in settings)

    def _entered(self, X: Any, y: Any = None, *, fitting: bool = False) -> Items:
        """`X` as a collection. A fit settles the layout, and later calls follow it."""
        name = type(self).__name__
        if isinstance(X, Items) or self.takes_pictures or self.takes_raw_items:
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


def _has(trait: str, setting: Any) -> bool:
    """Whether a setting is, or begins with, a step that has this trait."""
    if isinstance(setting, Pipeline):
        return _has(trait, setting.steps[0][1])
    if isinstance(setting, FrozenEstimator):
        return _has(trait, setting.estimator)
    if isinstance(setting, list | tuple):
        return any(_has(trait, part) for part in setting)
    return bool(getattr(setting, trait, False))


@declared()
class Threaded(Estimator):
    """An estimator whose time axis, threads and progress bars can be set."""

    _: KW_ONLY
    time_axis: TimeAxis = "auto"
    n_jobs: int | None = None
    verbose: bool = False
