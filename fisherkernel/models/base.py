"""The plugin interface: a generative model that yields scores and information."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .. import information
from .._utils.outputs import vector_output
from .._utils.threads import workers
from .._utils.types import Array, Seed, Theta, as_generator, require_integer
from ..data.bags import Partitions, combined, is_bag
from ..data.batch import EMPTY, Recordings
from ..data.chunks import ChunkSize, collect, map_chunks
from ..data.collection import (
    ItemError,
    Items,
    as_items,
    item_length,
    item_lengths,
    load,
    refuse_matrix,
    result_dtype,
)
from ..data.frames import as_numbers, count_channels, first_filled, is_symbolic, pack_frames
from .columns import Columns

# The most values in one chunk's scores.
_CHUNK_SCORES = 1 << 20
ONLY_LOCAL = (
    "{} cannot be trained on a Dask bag. Fit it to a sample, such as bag.take(1000), and wrap it "
    "in FrozenEstimator."
)


class GenerativeModel(BaseEstimator):
    """A model that gives each item a log-likelihood and its gradient.

    A subclass writes `_fit`, `_log_likelihood` and `_score`; the last two read parameters only
    from `theta_`. They get strings and token lists as they are, and numbers as float64 or int64
    arrays in the item's own shape. The other hooks are optional.

    Attributes
    ----------
    theta_ : dict of ndarray
        Named blocks of parameters in unconstrained coordinates. −inf marks a structural zero.
    """

    n_jobs: int | None = None
    verbose: bool = False
    # Set on a model that came trained from elsewhere: it survives cloning, and `fit` leaves it.
    frozen_: bool = False
    n_channels_: int | None = None
    theta_: Theta

    def _fit(self, items: Items, y: Any) -> Theta:
        """Return the parameters learned from a list of items."""
        raise NotImplementedError(f"{type(self).__name__} must define _fit(items, y).")

    def _log_likelihood(self, item: Any) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define _log_likelihood(item).")

    def _score(self, item: Any) -> Theta:
        """Return the gradient of `_log_likelihood`, with the keys and shapes of `theta_`."""
        raise NotImplementedError(f"{type(self).__name__} must define _score(item).")

    def _sample(self, length: int, rng: np.random.Generator) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot sample.")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn `theta_` from a collection of items."""
        items = Partitions.of(X) if is_bag(X) else as_items(X, y)
        if not self.frozen_:
            self.__dict__.pop("theta_", None)
            with workers(self.n_jobs, self.verbose):
                if isinstance(items, Partitions):
                    self._train_on_bag(items)
                else:
                    self._learn_input(items)
                    self._train(items, y)
        return self

    def log_likelihood(self, X: Any) -> Array:
        """log P(x | θ) for each item, shape (n,)."""
        check_is_fitted(self)
        if is_bag(X):
            return Partitions.of(X).array(self.log_likelihood)
        items = self._items(X)
        with workers(self.n_jobs, self.verbose):
            chunks = self._map(self._log_likelihood_rows, items, "likelihoods")
            return collect(chunks, np.empty(len(items), result_dtype(items)))

    def fisher_score(self, X: Any) -> Array:
        """The gradient of each item's log-likelihood, shape (n, P)."""
        columns = self._columns()
        if is_bag(X):
            return Partitions.of(X).array(self.fisher_score, len(columns))
        items = self._items(X)
        output = vector_output((len(items), len(columns)), result_dtype(items))
        with workers(self.n_jobs, self.verbose), output as out:
            return collect(self._score_chunks(items, columns), out)

    def fisher_information(
        self,
        X: Any = None,
        kind: str = "diagonal",
        *,
        shrinkage: float | str | None = None,
        n_draws: int | None = None,
        random_state: Seed = None,
    ) -> information.Information:
        """The information I = E[U Uᵀ], as an operator with `whiten(U)` and `to_dense()`.

        Parameters
        ----------
        X : collection of items
            The items to average over. "identity" and "analytic" need none.
        kind : {"identity", "diagonal", "block", "full", "analytic"}
        shrinkage : float or "auto", optional
            As in `FisherVector`. By default there is none if the items outnumber the parameters,
            and it is "auto" if they do not.
        n_draws : int, optional
            Average over this many draws from the model, at the lengths of `X`.
        random_state : int, optional
            Seeds the draws.
        """
        information.check_settings(kind, 0 if shrinkage is None else shrinkage)
        columns = self._columns()
        if kind in ("identity", "analytic"):
            return self._known_information(kind, columns)
        items = self._items(X)
        if n_draws is not None:
            items = self._draws_like(items, n_draws, random_state)
        if shrinkage is None:
            shrinkage = 0 if len(items) > len(columns) else "auto"
        with workers(self.n_jobs, self.verbose):
            summary = information.summarise(
                kind, (u for _, u in self._score_chunks(items, columns))
            )
        return self._estimate_information(kind, summary, columns, shrinkage, self._units())

    def sample(self, lengths: Any, random_state: Seed = None) -> list[Any]:
        """Draw one item of each length."""
        check_is_fitted(self)
        lengths = np.atleast_1d(lengths)
        if lengths.ndim != 1 or lengths.dtype.kind not in "iu" or (lengths < 1).any():
            raise ValueError("lengths must be a list of positive integers.")
        return self._sample_batch(lengths.astype(np.int64), as_generator(random_state))

    def clone_with_theta(self, theta: Theta) -> Self:
        """A fitted copy with other parameters, of the same names and shapes."""
        check_is_fitted(self)
        theta = _checked_theta(theta)
        expected = {name: block.shape for name, block in self.theta_.items()}
        if (given := {name: block.shape for name, block in theta.items()}) != expected:
            raise ValueError(f"theta must have the blocks and shapes {expected}, not {given}.")
        twin = copy.copy(self)
        twin.theta_ = {name: theta[name] for name in expected}
        return twin

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A name for each column of `fisher_score`."""
        return self._columns().names(self._axis_labels())

    def set_params(self, **params: Any) -> Self:
        if self.frozen_ and (ignored := sorted(set(params) - {"n_jobs", "verbose"})):
            raise ValueError(f"This model is frozen, so setting {ignored} would have no effect.")
        super().set_params(**params)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "theta_" in vars(self)

    def __sklearn_clone__(self) -> Any:
        return self if self.frozen_ else super().__sklearn_clone__()

    # Input. A model with its own packed form overrides these four.

    def _learn_input(self, items: Items) -> None:
        """Learn the form of the items, before training on them or on some of them."""
        self.n_channels_ = None if is_symbolic(first_filled(items)[1]) else count_channels(items)

    def _check_collection(self, items: Items) -> None:
        if (self.n_channels_ or 1) > 1:
            refuse_matrix(items, f"the model has {self.n_channels_} channels")

    def _prepare(self, items: Items) -> Any:
        """Check a chunk of items, and put it in the form that the batch hooks take."""
        for index, item in enumerate(items):
            if isinstance(item, Recordings):
                raise ItemError(index, f"is Recordings, which {type(self).__name__} cannot take.")
            if not item_length(item):
                raise ItemError(index, EMPTY)
        if self.n_channels_ is None:
            return list(items)
        pack_frames(items, self.n_channels_)
        arrays = map(as_numbers, items)
        return [
            array.astype(np.float64 if array.dtype.kind == "f" else np.int64) for array in arrays
        ]

    def _train(self, items: Items, y: Any) -> None:
        labels = None if y is None else np.asarray(y)
        self.theta_ = _checked_theta(self._fit(self._prepare(load(items)), labels))

    def _train_on_bag(self, partitions: Partitions) -> None:
        raise TypeError(ONLY_LOCAL.format(type(self).__name__))

    # Batches. Override these where a chunk is faster than its items one by one.

    def _log_likelihood_batch(self, items: Any) -> Array:
        return np.array([self._log_likelihood(item) for item in items], dtype=np.float64)

    def _score_batch(self, items: Any) -> Theta:
        """The blocks of `theta_`, each with an axis for items in front."""
        scores = [self._score(item) for item in items]
        expected = {name: block.shape for name, block in self.theta_.items()}
        for index, score in enumerate(scores):
            if (given := {name: np.shape(block) for name, block in score.items()}) != expected:
                raise ItemError(index, f"got {given} from _score, but theta_ has {expected}.")
        return {name: np.array([score[name] for score in scores]) for name in expected}

    def _score_blocks(self, items: Any, columns: Columns) -> Theta:
        """At least the blocks in `columns`, for a model that saves time by leaving others out."""
        return self._score_batch(items)

    def _sample_batch(self, lengths: Array, rng: np.random.Generator) -> list[Any]:
        return [self._sample(length, rng) for length in lengths.tolist()]

    def _chunk_size(self) -> ChunkSize:
        return ChunkSize(items=256)

    # The meaning of the parameters.

    def _logit_blocks(self) -> tuple[str, ...]:
        """Blocks whose last axis is a probability row. A row with one outcome has no column."""
        return ()

    def _units(self) -> Theta:
        """The natural size of a change in each parameter, for the blocks where it is known."""
        return {}

    def _groups(self) -> Theta:
        """The state or component of each parameter; by default, each block is one group."""
        return {name: np.array(index) for index, name in enumerate(self.theta_)}

    def _axis_labels(self) -> dict[str, dict[int, list[str]]]:
        return {}

    def _analytic_information(self) -> dict[str, information.Information] | None:
        """The closed-form information of one observation, as an operator for each block."""
        return None

    def _step_contributions(self, item: Any, direction: Theta) -> Array | None:
        """direction · score, split over the item's steps, if the model can split it."""
        return None

    # What the transformers build on.

    def _items(self, X: Any) -> Items:
        check_is_fitted(self)
        items = as_items(X)
        self._check_collection(items)
        return items

    def _columns(self) -> Columns:
        check_is_fitted(self)
        masks = {name: np.asarray(block > -np.inf) for name, block in self.theta_.items()}
        for name in self._logit_blocks():
            masks[name] &= masks[name].sum(axis=-1, keepdims=True) > 1
        return Columns(masks)

    def _map(
        self, function: Callable[[Items], Any], items: Items, label: str, width: int = 0
    ) -> Iterator[tuple[Array, Any]]:
        """`function` on chunks that suit the model, and results with rows of this `width`."""
        size = self._chunk_size()
        n_parameters = sum(block.size for block in self.theta_.values())
        most = max(_CHUNK_SCORES // max(n_parameters, width // 16, 1) // size.group, 1) * size.group
        size = ChunkSize(size.steps, min(size.items, most), size.group)
        return map_chunks(function, items, size, label)

    def _log_likelihood_rows(self, chunk: Items) -> Array:
        values = self._log_likelihood_batch(self._prepare(chunk))
        if np.isnan(values).any():
            raise ItemError(int(np.isnan(values).argmax()), "has a log-likelihood of NaN.")
        return values

    def _score_rows(self, chunk: Items, columns: Columns, length_norm: bool = False) -> Array:
        scores = columns.gather(self._score_blocks(self._prepare(chunk), columns), len(chunk))
        if not np.isfinite(scores).all():
            row, column = np.argwhere(~np.isfinite(scores))[0]
            name = columns.names(self._axis_labels())[column]
            raise ItemError(row, f"has a score of {scores[row, column]} for {name}.")
        if length_norm:
            scores /= np.maximum(item_lengths(chunk), 1)[:, None]
        return scores

    def _score_chunks(self, items: Items, columns: Columns) -> Iterator[tuple[Array, Array]]:
        return self._map(lambda chunk: self._score_rows(chunk, columns), items, "scores")

    def _draws_like(self, items: Items, n_draws: int, random_state: Seed) -> list[Any]:
        require_integer("n_draws", n_draws, 1)
        seed = getattr(self, "random_state", None) if random_state is None else random_state
        rng = as_generator(seed)
        if isinstance(items, Partitions):
            lengths = combined(items.map(item_lengths), np.concatenate)
        else:
            lengths = collect(self._map(item_lengths, items, "lengths"), np.empty(len(items), int))
        try:
            return self.sample(np.resize(rng.permutation(lengths[lengths > 0]), n_draws), rng)
        except NotImplementedError as error:
            raise ValueError(f"n_draws needs draws from the model, but {error}") from None

    def _known_information(self, kind: str, columns: Columns) -> information.Information:
        if kind == "identity":
            return information.Diagonal(np.ones(len(columns)))
        blocks = self._analytic_information()
        if blocks is None:
            raise ValueError(
                f"{self!r} has no closed-form information; use 'diagonal', 'block' or 'full'."
            )
        operators = [blocks[name] for name in columns.masks]
        return information.BlockDiagonal.in_order(operators, columns.sizes)

    def _estimate_information(
        self,
        kind: str,
        summary: information.Summary,
        columns: Columns,
        shrinkage: float | str,
        known: Theta,
    ) -> information.Information:
        # A negative unit marks a block whose unit is to be estimated.
        unknown = {name: np.array(-1.0 - index) for index, name in enumerate(self.theta_)}
        units, groups = columns.flatten(unknown | known), columns.flatten(self._groups())
        return information.estimate(kind, summary, units, groups, shrinkage)


def _checked_theta(theta: Any) -> Theta:
    if not isinstance(theta, dict) or not theta:
        raise TypeError(f"The parameters must be a dict of arrays, not {theta!r}.")
    blocks = {name: np.array(block, dtype=np.float64) for name, block in theta.items()}
    for name, block in blocks.items():
        if not (block < np.inf).all():
            raise ValueError(f"The parameter block {name!r} holds NaN or +inf.")
    return blocks
