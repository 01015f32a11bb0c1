"""What every estimator here shares: the door, threads, and a fit that is all or nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._utils.declared import Declared, check_settings, declared, is_fitted
from .._utils.threads import workers
from .collection import Items
from .door import as_items, check_labels


class Estimator(Declared, BaseEstimator):
    """Public methods enter through `_fitting` or `_applying`, and hand on the collection."""

    n_jobs: int | None = None
    verbose: bool = False

    @contextmanager
    def _fitting(self, X: Any, y: Any = None) -> Iterator[Items]:
        """Start from the settings alone. If the block raises, the earlier fit is put back."""
        check_settings(self)
        before = dict(vars(self))
        try:
            for name, field in self.declared_fields.items():
                if field.learned:
                    self.__dict__.pop(name, None)
            items = X if isinstance(X, Items) else as_items(X)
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
            yield X if isinstance(X, Items) else as_items(X)

    def __sklearn_is_fitted__(self) -> bool:
        return is_fitted(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.requires_fit = any(field.learned for field in self.declared_fields.values())
        return tags


@declared()
class Threaded(Estimator):
    """An estimator whose threads and progress bars can be set."""

    _: KW_ONLY
    n_jobs: int | None = None
    verbose: bool = False
