"""One model for each class."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.utils.multiclass import type_of_target

from .._utils.threads import workers
from .._utils.types import Array, Theta
from ..data.chunks import ChunkSize, collect
from ..data.collection import Items, result_dtype
from ..information import Information
from .base import GenerativeModel
from .fitting import HoldsModel, fit_on_subsets, is_frozen, refuse_fitted


class PerClass(HoldsModel, GenerativeModel):
    """A clone of `model` fitted to each class, with their scores side by side.

    The log-likelihood is the sum over the classes' models. Blocks are named "<class>/<block>",
    and `blocks=["means"]` keeps that block of every class.

    Attributes
    ----------
    classes_ : ndarray
    models_ : list of GenerativeModel
        In the order of `classes_`.
    """

    def __init__(self, model: Any, *, n_jobs: int | None = None, verbose: bool = False) -> None:
        self.model = model
        self.n_jobs = n_jobs
        self.verbose = verbose

    def class_log_likelihood(self, X: Any) -> Array:
        """log P(x | class), shape (n, classes)."""
        items = self._items(X)
        with workers(self.n_jobs, self.verbose):
            out = np.empty((len(items), len(self.classes_)), result_dtype(items))
            return collect(self._map(self._by_class, items, "likelihoods"), out)

    def clone_with_theta(self, theta: Theta) -> Self:
        twin = super().clone_with_theta(theta)
        models = [
            model.clone_with_theta({name: twin.theta_[f"{label}/{name}"] for name in model.theta_})
            for label, model in zip(self.classes_, self.models_, strict=True)
        ]
        twin._adopt(models)
        return twin

    def _learn_input(self, items: Items) -> None:
        refuse_fitted(self.model)
        if is_frozen(self.model):
            raise ValueError("PerClass trains a model for each class, so it cannot be frozen.")

    def _train(self, items: Items, y: Any) -> None:
        if y is None or type_of_target(np.asarray(y)) not in ("binary", "multiclass"):
            raise ValueError("PerClass needs y, with one class label for each item.")
        labels = np.ravel(y)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        subsets = [np.flatnonzero(codes == code) for code in range(len(self.classes_))]
        self._adopt(fit_on_subsets(self.model, items, labels, subsets))

    def _adopt(self, models: list[GenerativeModel]) -> None:
        self.models_ = models
        self.theta_ = self._merged(lambda model: model.theta_)

    def _merged(self, blocks_of: Callable[[GenerativeModel], dict[str, Any]]) -> dict[str, Any]:
        return {
            f"{label}/{name}": block
            for label, model in zip(self.classes_, self.models_, strict=True)
            for name, block in blocks_of(model).items()
        }

    def _check_collection(self, items: Items) -> None:
        self.models_[0]._check_collection(items)

    def _prepare(self, items: Items) -> Items:
        return items

    def _chunk_size(self) -> ChunkSize:
        return self.models_[0]._chunk_size()

    def _by_class(self, items: Items) -> Array:
        return np.stack([model._log_likelihood_rows(items) for model in self.models_], axis=1)

    def _log_likelihood_batch(self, items: Items) -> Array:
        return self._by_class(items).sum(axis=1)

    def _score_batch(self, items: Items) -> Theta:
        return self._merged(lambda model: model._score_batch(model._prepare(items)))

    def _step_contributions(self, item: Any, direction: Theta) -> Array | None:
        total: Any = 0
        for label, model in zip(self.classes_, self.models_, strict=True):
            names = [name for name in model.theta_ if f"{label}/{name}" in direction]
            part = model._step_contributions(item, {n: direction[f"{label}/{n}"] for n in names})
            if part is None:
                return None
            total = total + part
        return total

    def _logit_blocks(self) -> tuple[str, ...]:
        return tuple(self._merged(lambda model: dict.fromkeys(model._logit_blocks())))

    def _units(self) -> Theta:
        return self._merged(lambda model: model._units())

    def _groups(self) -> Theta:
        def interleaved(model: GenerativeModel) -> Theta:
            index, count = self.models_.index(model), len(self.models_)
            return {name: group * count + index for name, group in model._groups().items()}

        return self._merged(interleaved)

    def _axis_labels(self) -> dict[str, dict[int, list[str]]]:
        return self._merged(lambda model: model._axis_labels())

    def _analytic_information(self) -> dict[str, Information] | None:
        return self._merged(lambda model: model._analytic_information() or {}) or None
