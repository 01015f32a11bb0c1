"""Bag of words and VLAD: the counts and the first moments behind a Fisher vector."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._utils.threads import workers
from .._utils.types import Array, Seed, require_choice, require_number
from ..data.chunks import collect
from ..data.collection import Items, as_items, result_dtype
from ..models.fitting import HoldsModel, fit_model
from ..models.gmm import GMM
from .vector import signed_power, unit_rows


class _Codebook(TransformerMixin, HoldsModel):
    _statistic: str

    def __init__(
        self,
        model: Any,
        *,
        power: float = 0.5,
        norm: str | None = "l2",
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.power = power
        self.norm = norm
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        require_number("power", self.power, positive=True)
        require_choice("norm", self.norm, ("l2", "intra", None))
        with workers(self.n_jobs, self.verbose):
            model = fit_model(self.model, as_items(X, y), y, self.random_state)
        if not isinstance(model, GMM):
            raise TypeError(f"{type(self).__name__} needs a Gaussian mixture, not {self.model!r}.")
        self.model_ = model
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        items = self.model_._items(X)
        with workers(self.n_jobs, self.verbose):
            out = np.empty((len(items), np.prod(self._shape())), result_dtype(items))
            return collect(self.model_._map(self._rows, items, "encoding"), out)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        entries = (",".join(map(str, entry)) for entry in np.ndindex(self._shape()))
        return np.array([f"{self._statistic}[{entry}]" for entry in entries], dtype=object)

    def _shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def _rows(self, chunk: Items) -> Array:
        statistics = self.model_._expect(self.model_.theta_, self.model_._prepare(chunk))
        values = signed_power(statistics[self._statistic], self.power)
        if self.norm == "intra":
            values = unit_rows(values.reshape(-1, values.shape[-1]))
        rows = values.reshape(len(chunk), -1)
        return unit_rows(rows) if self.norm else rows


class BagOfWords(_Codebook):
    """Each component's share of the descriptors, Σ_t γ_t(k): K entries.

    `model` is a `GMM` or a scikit-learn mixture. The other parameters are as in `FisherVector`,
    with `norm` "l2" or None. The defaults give the Hellinger kernel.
    """

    _statistic = "count"

    def _shape(self) -> tuple[int, ...]:
        return self.model_.weights_.shape


class VLAD(_Codebook):
    """Each component's summed residuals, Σ_t γ_t(k) (x_t − μ_k): K·D entries.

    `model` is a `GMM` or a scikit-learn mixture. The other parameters are as in `FisherVector`,
    with `norm` "l2", "intra" or None.
    """

    _statistic = "first"

    def _shape(self) -> tuple[int, ...]:
        return self.model_.means_.shape
