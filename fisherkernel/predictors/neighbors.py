"""Search: the stored items that are most like a query."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._utils.declared import declared, learned, require_match
from .._utils.outputs import require_memory
from .._utils.rules import Count, check, rule_of
from .._utils.threads import ordered_map
from .._utils.types import Array, ItemsLike
from ..data.chunks import runs
from ..data.collection import Items, numbered
from ..encoders.base import unit_rows
from ..kinds.base import kind_named
from .base_ensemble import BaseEnsembleEstimator, EnsembleMaker, feature_blocks, random_rows
from .compression import Compressor
from .ensemble import FisherEnsemble

# The members and the principal components learn from at most so many items.
_MOST_TRAINED = 3000
# The most similarities that are held at once.
_BLOCK_VALUES = 1 << 22


class Neighbors(NamedTuple):
    """A row for each query, with the nearest item first.

    Parameters
    ----------
    similarities : ndarray of shape (queries, n_neighbors)
        Cosines: 1 for the same item, and about 0 for an unrelated one.
    indices : ndarray of shape (queries, n_neighbors)
        Positions among the items that were given to `fit`.
    ids : ndarray of shape (queries, n_neighbors)
        The ids that were given to `fit`, or else the positions.
    """

    similarities: Array
    indices: Array
    ids: Array


@declared("FisherNeighbors")
class FisherNeighbors(BaseEnsembleEstimator):
    """Nearest-neighbour similarity search for time series, sequences, images and sounds.

    `fit` stores the items, and `kneighbors` finds those most like a query. Similarity is the cosine
    between the features of a `FisherEnsemble`, which are mostly Fisher vectors. It needs no labels.

    Parameters
    ----------
    model : generative model, transformer, list of ProfileHMM or None, default=None
        Replaces the default ensemble. A model, such as `HMM(4)`, gives its Fisher vectors, with
        `length_norm=True` and `power=0.5`. An encoder, a Pipeline or a `FisherEnsemble` gives its
        features, and a list of profiles is a `ProfileLibrary`. None chooses an ensemble by `kind`.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the choice and the training of the members. Pass an int for repeatable results.
    kind : str, default="auto"
        What an item is: "series", "symbols" (DNA, text or tokens), "protein", "images",
        "descriptors" (a set of vectors), "sound" (a file) or "episodes". "auto" detects it, but
        takes descriptor sets and grey pictures in 2-D arrays for series.
    n_members : int or None, default=None
        The most members in the default ensemble; fewer is faster. None is 100 for series and
        sounds, 38 for symbols, 32 for proteins, 5 for descriptors and 2 for images, and for
        episodes those of their parts together.
    allow_nan : bool, default=False
        Whether NaN in a series is a missing value, which is marginalised, and not an error.
    max_length : int or None, default=None
        Read only the first so many steps, symbols or descriptors of each item, or milliseconds of a
        sound. At the shortest item's length, the length gives nothing away. None reads all.
    time_axis : {"auto", "first", "last"}, default="auto"
        Whether a series is (steps, channels), "first", or (channels, steps), "last", as in aeon and
        sktime. "auto" is "first", but raises an error if the data looks transposed.
    n_jobs : int or None, default=None
        The number of threads; -1 uses all cores. None is one thread, or the setting of the
        estimator that holds this one.
    verbose : bool, default=False
        Whether to show progress bars.
    n_neighbors : int, default=10
        How many neighbours `kneighbors` gives for each query, unless it is told otherwise.
    n_bytes : int or None, default=None
        Compress each stored vector to at most this many bytes, such as 256, which makes the search
        approximate. None keeps the vectors whole, and the search is exact.

    Attributes
    ----------
    kind_ : str or None
        The kind of item; None if a given model reads items of no known kind.
    ensemble_ : FisherEnsemble
        The fitted ensemble, which gives the features.
    stored_ : ndarray
        A row for each item: its vector, or its bytes.
    ids_ : ndarray or None
        The `ids` that were given to `fit`, if any.

    References
    ----------
    Jaakkola and Haussler (1998), "Exploiting generative models in discriminative classifiers".

    Examples
    --------
    >>> from fisherkernel import FisherNeighbors
    >>> reads = ["ACGTACGTAC", "GGGCCCGGGC", "TTTATTTAAT"]
    >>> index = FisherNeighbors(random_state=0, n_neighbors=1).fit(reads, ids=["a", "b", "c"])
    >>> index.kneighbors(["GGCCCCGGGC"]).ids.tolist()
    [['b']]
    """

    _: KW_ONLY
    n_neighbors: Count = 10
    n_bytes: Count | None = None

    compressor_: Compressor | None = learned()
    stored_: Array = learned("items", "width")
    ids_: Array | None = learned("items")

    def fit(self, X: ItemsLike, y: object = None, *, ids: Any = None) -> Self:
        """Train on a sample of the items, and store them all.

        Parameters
        ----------
        X : collection of items
        y : ignored
        ids : array of shape (n,), optional
            Strings, numbers, paths, UUIDs, dates and times can all be saved with the index.

        Returns
        -------
        self
        """
        with self._fitting(X) as checked:
            if len(checked.items) < 2:
                raise ValueError("A search needs at least two items, but there is 1 sample.")
            self.ids_ = None
            if ids is not None:
                checked.require_same_order("ids", ids)
                self.ids_ = checked.one_for_each("ids", list(ids))
            items = self._packed(checked.items)
            make = partial(self._new_ensemble, kind_named(self.kind_))
            train = partial(_train, make, self.n_bytes)
            rows = random_rows(np.arange(len(items)), _MOST_TRAINED)
            with numbered(rows):
                self.ensemble_, self.compressor_, stored = items.select(rows).in_one_place(train)
            self.kind_ = self.ensemble_.kind_ or self.kind_
            if len(rows) < len(items):
                size = len(items) * stored[0].nbytes
                require_memory(size, f"An index of {len(items):,} items (n_bytes shrinks it)")
                stored = items.reduce(partial(self._rows, stored=True), np.concatenate)
            self.stored_ = stored
        return self

    def kneighbors(self, X: ItemsLike | None = None, n_neighbors: int | None = None) -> Neighbors:
        """Find each query's nearest items.

        Parameters
        ----------
        X : collection of items, optional
            By default the stored items themselves, none of which is then its own neighbour.
        n_neighbors : int, optional
            In place of the setting.

        Returns
        -------
        Neighbors
            `similarities`, `indices` and `ids`, with fewer columns if there are fewer items.
        """
        check_is_fitted(self)
        wanted = self.n_neighbors if n_neighbors is None else n_neighbors
        check("n_neighbors", wanted, rule_of(Count))
        count = min(wanted, len(self.stored_) - 1 if X is None else len(self.stored_))
        nearest: list[tuple[Array, Array]] = []
        for queries in self._queries(X):
            for rows in runs(len(queries), max(_BLOCK_VALUES // len(self.stored_), 1)):
                for similarities in self._similarities(queries[rows]):
                    if X is None:
                        similarities[len(nearest)] = -np.inf
                    nearest.append(_largest(similarities, count))
        similarities, indices = map(np.array, zip(*nearest, strict=True))
        ids = indices if self.ids_ is None else self.ids_[indices]
        return Neighbors(np.clip(similarities, -1, 1), indices, ids)

    def embed(self, X: ItemsLike | None = None) -> Array:
        """Give vectors whose inner products are the similarities, for FAISS or for clustering.

        Parameters
        ----------
        X : collection of items, optional
            By default the stored items, as they are kept.

        Returns
        -------
        float32 array of shape (n, width)
            With `n_bytes`, the width is under twice that.
        """
        if X is None:
            check_is_fitted(self)
            return self._decoded(self.stored_)
        with self._applying(X) as items:
            return items.reduce(self._rows, np.concatenate)

    def _check_state(self) -> None:
        compressor, width = self.compressor_, len(self.ensemble_.mean_)
        form = (np.uint8, compressor.n_bytes) if compressor else (np.float32, width)
        fits = (self.stored_.dtype, self.stored_.shape[1]) == form and len(self.stored_) > 1
        sound = compressor.axes.shape[1] == width if compressor else np.isfinite(self.stored_).all()
        require_match(fits and sound, "stored_ does not fit it")

    def _decoded(self, rows: Array) -> Array:
        return self.compressor_.points(rows) if self.compressor_ else rows.copy()

    def _blocks(self, items: Items) -> Iterator[Array]:
        for block in map(unit_rows, feature_blocks(self.ensemble_, items)):
            yield block @ self.compressor_.axes.T if self.compressor_ else block

    def _rows(self, items: Items, stored: bool = False) -> Array:
        blocks = self._blocks(items)
        if stored and self.compressor_:
            blocks = map(self.compressor_.codes, blocks)
        # Filled in place, so that a large index is never held twice.
        rows, end = np.empty(0), 0
        for block in blocks:
            if not end:
                rows = np.empty((len(items), block.shape[1]), block.dtype)
            rows[end : end + len(block)] = block
            end += len(block)
        return rows

    def _queries(self, X: ItemsLike) -> Iterator[Array]:
        if X is None:
            yield from (self._decoded(self.stored_[rows]) for rows in runs(len(self.stored_), 256))
        else:
            with self._applying(X) as items:
                yield from [self.embed(items)] if items.distributed else self._blocks(items)

    def _similarities(self, queries: Array) -> Iterable[Array]:
        if self.compressor_ is None:
            return queries @ self.stored_.T
        return ordered_map(partial(self.compressor_.products, self.stored_), list(queries))


def _train(
    make: EnsembleMaker, n_bytes: int | None, items: Items
) -> tuple[FisherEnsemble, Compressor | None, Array]:
    ensemble = make(items)
    vectors = unit_rows(ensemble.fit_features(items, None, dtype="f"))
    if n_bytes is None:
        return ensemble, None, vectors
    compressor = Compressor.learn(vectors, n_bytes)
    return ensemble, compressor, compressor.codes(vectors @ compressor.axes.T)


def _largest(values: Array, count: int) -> tuple[Array, Array]:
    """The largest values and their places. Of equal ones, the earlier comes first."""
    places = np.flatnonzero(values >= np.partition(values, -count)[-count])
    places = places[np.argsort(-values[places], kind="stable")[:count]]
    return values[places], places
