"""Where descriptors lie in their picture: appended coordinates, and the spatial pyramid."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from .._utils.declared import declared, learned
from .._utils.rules import Count, Counts
from .._utils.types import Array, Item
from ..data.chunks import ChunkSize
from ..data.collection import ItemError, Items, LazyItems, Listed
from ..data.numeric import count_channels, pack_frames
from ..encoders.base import Encoder
from ..views.base import View


def relative_coordinates(ys: Array, xs: Array, shape: tuple[int, ...]) -> Array:
    """The x and y of a grid's points, row by row, from −0.5 to 0.5."""
    x, y = np.meshgrid((xs + 0.5) / shape[1] - 0.5, (ys + 0.5) / shape[0] - 0.5)
    return np.stack([x.ravel(), y.ravel()], axis=1)


def grid_descriptors(feature_map: ArrayLike, *, coordinates: bool = False) -> Array:
    """An (H, W, C) feature map, such as a network's, as a set of H·W descriptors.

    Parameters
    ----------
    feature_map : array of shape (H, W, C)
    coordinates : bool
        Append each cell's x and y, from −0.5 to 0.5.

    Returns
    -------
    ndarray of shape (H·W, C), or (H·W, C + 2)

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
    return np.concatenate([rows, places], axis=1, dtype=Listed([rows]).result_dtype)


@declared("GridCells")
class GridCells(View):
    """Turn each (H, W, C) feature map into its H·W descriptors, row by row.

    `transform` returns a lazy collection. An item that is a set of descriptors already passes.
    """

    def fold_channels(self, channels: Array) -> Array:
        return channels

    def _view(self, items: Items) -> Items:
        return items.lazily(self._view_item)

    def _view_item(self, item: Item) -> Item:
        shape = np.shape(item)
        if len(shape) != 3:
            return item
        # PyTorch puts the channels first, and a network has many more of them than rows.
        if shape[0] > (1 if shape[1] == shape[2] else 4) * max(*shape[1:], 8):
            raise ItemError(
                0,
                f"has shape {shape}, which looks like (C, H, W). Move the channels last; if they "
                "are, pass image.grid_descriptors(item).",
            )
        return grid_descriptors(item)


@declared("SpatialPyramid")
class SpatialPyramid(Encoder):
    """Encode each cell of several grids over the picture, and put the encodings side by side.

    The last two columns of each item are its x and y from −0.5 to 0.5, as `coordinates=True`
    appends them. The encoder is fitted once, on whole pictures without those columns. The result
    is divided by the root of the number of cells, so unit-length cells give a unit-length whole.

    Parameters
    ----------
    encoder : FisherVector, VLAD or BagOfWords
    grids : sequence of (rows, columns)
    time_axis, n_jobs, verbose
        As in `FisherVector`.
    """

    encoder: Any
    grids: Counts = ((1, 1), (2, 2), (3, 1))

    n_channels_: Count = learned()
    encoder_: Any = learned()

    @property
    def uses_labels(self) -> bool:
        return self.encoder_.uses_labels

    def _learn(self, items: Items, y: Any) -> None:
        if np.shape(self.grids)[1:] != (2,):
            raise ValueError(f"grids must be pairs of rows and columns, not {self.grids!r}.")
        items.refuse_matrix("an item is a whole set of descriptors")
        self.n_channels_ = count_channels(items)
        descriptors = LazyItems(lambda item: self._rows(item)[:, :-2], items)
        self.encoder_ = clone(self.encoder).fit(descriptors, y)

    def _vectors(self, items: Items, out: Any) -> Array:
        items.refuse_matrix("an item is a whole set of descriptors")
        output = items.output(len(self._names()), out=out)
        return items.rows(self._encode, ChunkSize(items=1), "encoding", output)

    def _names(self) -> Array:
        cells = [f"{r}x{c}[{i},{j}]/" for r, c in self.grids for i, j in np.ndindex(r, c)]
        return np.add.outer(np.array(cells, object), self.encoder_.get_feature_names_out()).ravel()

    def _rows(self, item: Item) -> Array:
        alone = Listed([item])
        rows = pack_frames(alone, self.n_channels_, alone.result_dtype).values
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
        return np.asarray(self.encoder_.transform(Listed(cells))).reshape(1, -1) / len(cells) ** 0.5
