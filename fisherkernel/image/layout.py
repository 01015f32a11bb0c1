"""Where descriptors lie in their picture: appended coordinates, and the spatial pyramid."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from .._utils.threads import workers
from .._utils.types import Array, require_integer
from ..data.chunks import ChunkSize, collect, map_chunks
from ..data.collection import ItemError, Items, LazyItems, as_items, refuse_matrix, result_dtype
from ..data.frames import count_channels, pack_frames


def relative_coordinates(ys: Array, xs: Array, shape: tuple[int, ...]) -> Array:
    """The x and y of a grid's points, row by row, from −0.5 to 0.5."""
    x, y = np.meshgrid((xs + 0.5) / shape[1] - 0.5, (ys + 0.5) / shape[0] - 0.5)
    return np.stack([x.ravel(), y.ravel()], axis=1)


def grid_descriptors(feature_map: Any, *, coordinates: bool = False) -> Array:
    """An (H, W, C) feature map, such as a network's, as a set of H·W descriptors.

    Examples
    --------
    >>> grid_descriptors(np.zeros((1, 2, 3)), coordinates=True)[:, -2:].tolist()
    [[-0.25, 0.0], [0.25, 0.0]]
    """
    grid = np.asarray(feature_map)
    if grid.ndim != 3:
        raise ValueError(f"A feature map has the shape (H, W, C), not {grid.shape}.")
    rows = grid.reshape(-1, grid.shape[2])
    if not coordinates:
        return rows
    places = relative_coordinates(np.arange(grid.shape[0]), np.arange(grid.shape[1]), grid.shape)
    return np.concatenate([rows, places], axis=1, dtype=result_dtype([rows]))


class SpatialPyramid(TransformerMixin, BaseEstimator):
    """Encode each cell of several grids over the picture, and put the encodings side by side.

    The last two columns of each item are its x and y from −0.5 to 0.5, as `coordinates=True`
    appends them. The encoder is fitted once, on whole pictures without those columns. The result
    is divided by the root of the number of cells, so unit-length cells give a unit-length whole.

    Parameters
    ----------
    encoder : FisherVector, VLAD or BagOfWords
    grids : sequence of (rows, columns)
    n_jobs, verbose
        As in `FisherVector`.
    """

    def __init__(
        self,
        encoder: Any,
        grids: Sequence[tuple[int, int]] = ((1, 1), (2, 2), (3, 1)),
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.encoder = encoder
        self.grids = grids
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        if np.shape(self.grids)[1:] != (2,):
            raise ValueError(f"grids must be pairs of rows and columns, not {self.grids!r}.")
        for count in np.ravel(self.grids).tolist():
            require_integer("each number in grids", count, 1)
        items = self._items(X, y)
        self.n_channels_ = count_channels(items)
        with workers(self.n_jobs, self.verbose):
            descriptors = LazyItems(lambda item: self._rows(item)[:, :-2], items)
            self.encoder_ = clone(self.encoder).fit(descriptors, y)
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        items = self._items(X)
        with workers(self.n_jobs, self.verbose):
            out = np.empty((len(items), len(self.get_feature_names_out())), result_dtype(items))
            return collect(map_chunks(self._encode, items, ChunkSize(items=1), "encoding"), out)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        cells = [f"{r}x{c}[{i},{j}]/" for r, c in self.grids for i, j in np.ndindex(r, c)]
        return np.add.outer(np.array(cells, object), self.encoder_.get_feature_names_out()).ravel()

    def _items(self, X: Any, y: Any = None) -> Items:
        items = as_items(X, y)
        refuse_matrix(items, "an item is a whole set of descriptors")
        return items

    def _rows(self, item: Any) -> Array:
        rows = pack_frames([item], self.n_channels_, result_dtype([item])).values
        if self.n_channels_ < 3 or (np.abs(rows[:, -2:]) > 0.5).any():
            raise ItemError(0, "does not end in x and y from -0.5 to 0.5; use coordinates=True.")
        return rows

    def _encode(self, chunk: Items) -> Array:
        rows = self._rows(chunk[0])
        cells = []
        for n_rows, n_columns in self.grids:
            counts = np.array([n_columns, n_rows])
            across, down = np.minimum(((rows[:, -2:] + 0.5) * counts).astype(int), counts - 1).T
            cell = down * n_columns + across
            cells += [rows[cell == index, :-2] for index in range(n_rows * n_columns)]
        return self.encoder_.transform(cells).reshape(1, -1) / len(cells) ** 0.5
