"""Fisher vectors: whitened and normalised scores."""

import copy
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._utils.outputs import vector_output
from .._utils.threads import ordered_map, workers
from .._utils.types import Array, Seed, Theta, require_choice, require_number
from ..data.bags import Partitions, combined, is_bag
from ..data.chunks import collect
from ..data.collection import Items, as_items, result_dtype
from ..information import Summary, check_settings, merge, summarise
from ..models.fitting import HoldsModel, fit_model
from ..recursions.elementwise import signed_root

_NORMS = ("mean", "l2", "intra", None)
_BLOCK_VALUES = 1 << 18


class FisherTransformer(TransformerMixin, HoldsModel):
    """The settings and steps that `FisherVector` and `FisherKernel` share."""

    def __init__(
        self,
        model: Any,
        *,
        blocks: Any = None,
        length_norm: bool = False,
        information: str = "diagonal",
        n_draws: int | None = None,
        shrinkage: float | str = "auto",
        power: float = 1.0,
        norm: str | None = "mean",
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.blocks = blocks
        self.length_norm = length_norm
        self.information = information
        self.n_draws = n_draws
        self.shrinkage = shrinkage
        self.power = power
        self.norm = norm
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scale_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _fit_model(self, X: Any, y: Any) -> Items:
        check_settings(self.information, self.shrinkage)
        require_number("power", self.power, positive=True)
        require_choice("norm", self.norm, _NORMS)
        if self.n_draws is not None and self.information in ("identity", "analytic"):
            raise ValueError(f"n_draws has no use with information={self.information!r}.")
        items = Partitions.of(X) if is_bag(X) else as_items(X, y)
        for stale in ("scale_", "vectors_"):
            self.__dict__.pop(stale, None)
        self.model_ = fit_model(self.model, items, y, self.random_state)
        self.model_._check_collection(items)
        self.columns_ = self.model_._columns().keep(self.blocks)
        if not len(self.columns_):
            raise ValueError("The chosen blocks of the model have no free parameters.")
        return items

    def _scores(self, items: Items) -> Iterator[tuple[Array, Array]]:
        return self.model_._map(self._measure, items, "scores")

    def _measure(self, chunk: Items) -> Array:
        return self.model_._score_rows(chunk, self.columns_, self.length_norm)

    def _summary(self, items: Items) -> Summary:
        if isinstance(items, Partitions):
            return combined(items.map(copy.copy(self)._summary), partial(merge, self.information))
        return summarise(self.information, (rows for _, rows in self._scores(items)))

    def _fit_information(self, items: Items, summary: Callable[[], Summary]) -> None:
        if self.information in ("identity", "analytic"):
            self.information_ = self.model_._known_information(self.information, self.columns_)
            return
        if self.n_draws is not None:
            draws = self.model_._draws_like(items, self.n_draws, self.random_state)
            summary = partial(self._summary, draws)
        self.information_ = self.model_._estimate_information(
            self.information, summary(), self.columns_, self.shrinkage, self._units()
        )

    def _units(self) -> Theta:
        """What makes each entry of `_measure` free of units."""
        return self.model_._units()

    def _total_square(self, items: Items) -> float:
        if isinstance(items, Partitions):
            return float(combined(items.map(copy.copy(self)._total_square), sum))
        return _sum_of_squares(self._shaped(rows) for _, rows in self._scores(items))

    def _fit_scale(self, total_square: Callable[[], float], n_items: int) -> None:
        mean_square = total_square() / n_items if self.norm == "mean" else 1.0
        self.scale_ = float(np.sqrt(mean_square)) or 1.0

    def _shaped(self, scores: Array) -> Array:
        """Every step from the score to φ, except the division by `scale_`."""
        vectors = signed_power(self.information_.whiten(scores), self.power)
        if self.norm == "intra":
            groups = np.unique(self.columns_.flatten(self.model_._groups()), return_inverse=True)[1]
            norms = np.sqrt([np.bincount(groups, row * row) for row in vectors])
            vectors /= np.where(norms > 0, norms, 1)[:, groups]
        return unit_rows(vectors) if self.norm in ("l2", "intra") else vectors

    def _fit_streaming(self, X: Any, y: Any) -> Items:
        """Fit without holding a row for each item, at the cost of scoring up to twice."""
        with workers(self.n_jobs, self.verbose):
            items = self._fit_model(X, y)
            self._fit_information(items, lambda: self._summary(items))
            self._fit_scale(lambda: self._total_square(items), len(items))
        return items

    def _fit_vectors(self, X: Any, y: Any) -> Array:
        """Fit, scoring each item once, and return φ."""
        if is_bag(X):
            return self.encode(self._fit_streaming(X, y))
        with workers(self.n_jobs, self.verbose):
            items = self._fit_model(X, y)
            dtype = result_dtype(items)
            # Correlations need the digits that float32 would drop.
            precise = self.information in ("block", "full")
            shape = (len(items), len(self.columns_))
            with vector_output(shape, np.float64 if precise else dtype) as vectors:
                collect(self._scores(items), vectors)
            step = max(_BLOCK_VALUES // shape[1], 64 if precise else 1)
            blocks = [vectors[first : first + step] for first in range(0, len(items), step)]
            self._fit_information(items, lambda: summarise(self.information, blocks))
            for block, shaped in zip(blocks, ordered_map(self._shaped, blocks), strict=True):
                block[:] = shaped
            self._fit_scale(lambda: _sum_of_squares(blocks), len(items))
        vectors /= self.scale_
        return vectors.astype(dtype, copy=False)

    def _vector_rows(self, chunk: Items) -> Array:
        vectors = self._shaped(self._measure(chunk))
        vectors /= self.scale_
        return vectors

    def _checked(self, X: Any) -> Items:
        check_is_fitted(self)
        return self.model_._items(X)

    def encode(self, X: Any, *, out: Any = None) -> Array:
        """φ for each item, shape (n, P).

        `out` is an array to fill, or the path of a `.npy` file to make as a memory map.
        """
        if is_bag(X):
            check_is_fitted(self)
            if out is not None:
                raise ValueError("A bag gives a lazy array; store it with its own to_zarr.")
            # Without a kernel's training vectors, which the workers do not need.
            encoder = copy.copy(self)
            encoder.__dict__.pop("vectors_", None)
            return Partitions.of(X).array(encoder.encode, len(self.columns_))
        items = self._checked(X)
        output = vector_output((len(items), len(self.columns_)), result_dtype(items), out)
        with workers(self.n_jobs, self.verbose), output as vectors:
            return collect(self.model_._map(self._vector_rows, items, "encoding"), vectors)


def _sum_of_squares(blocks: Iterable[Array]) -> float:
    return float(sum(np.einsum("ij,ij->", block, block, dtype=np.float64) for block in blocks))


def signed_power(vectors: Array, power: float) -> Array:
    """sign(φ) |φ|^power"""
    if power == 0.5:
        return signed_root(vectors.ravel()).reshape(vectors.shape)
    return vectors if power == 1 else np.copysign(np.abs(vectors) ** power, vectors)


def unit_rows(vectors: Array) -> Array:
    """Scale each row to length 1, in place. A row of zeros stays as it is."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(norms > 0, norms, 1)[:, None]
    return vectors


class FisherVector(FisherTransformer):
    """Turn each item into its Fisher vector φ = W U, where WᵀW = I⁻¹.

    The steps apply in the order of the parameters.

    Parameters
    ----------
    model : GenerativeModel, hmmlearn HMM or scikit-learn mixture
        It is cloned and fitted. Wrap a trained one in `sklearn.frozen.FrozenEstimator`.
    blocks : list of str, optional
        Keep only these blocks of parameters.
    length_norm : bool
        Divide the score by the item's length.
    information : {"diagonal", "identity", "block", "full", "analytic"}
        How to whiten. "block" has a block for each state or component. "analytic" is the model's
        closed form for one observation. The others are the mean of U Uᵀ over the training items.
    n_draws : int, optional
        Take that mean over this many draws from the model, at the training lengths.
    shrinkage : "auto" or float
        Pull "block" and "full" toward their diagonal; 0 gives the pseudo-inverse.
    power : float
        A signed power of each entry; 0.5 gives the improved Fisher vector.
    norm : {"mean", "l2", "intra", None}
        "mean" divides by one constant, so that the training vectors' squared length averages 1.
        "l2" gives each item unit length, and "intra" first does so for each state or component.
    random_state : int, optional
        Seeds the draws, and the model if it has no seed of its own.
    n_jobs : int, optional
        Threads; -1 for all.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    model_ : GenerativeModel
    information_ : Information
    scale_ : float
        The constant that `norm="mean"` divides by.

    Examples
    --------
    >>> from fisherkernel import HMM
    >>> encoder = FisherVector(HMM(2), blocks=["emissions"], random_state=0)
    >>> encoder.fit_transform(["ACGTTGCA", "GGGTAC", "TTACG"]).shape
    (3, 8)
    >>> encoder.get_feature_names_out()[:2].tolist()
    ['emissions[0,A]', 'emissions[0,C]']
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_streaming(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self._fit_vectors(X, y)

    def transform(self, X: Any, *, out: Any = None) -> Array:
        """As `encode`."""
        return self.encode(X, out=out)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return self.columns_.names(self.model_._axis_labels())
