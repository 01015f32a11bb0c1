"""Wild values, such as a glitch or a code of −9999: which they are, and items without them.

In each channel, an item's bulk is the range of its values without the tenth at either end. A value
is wild if it lies beyond the bulk by more than `_WIDTHS` times the bulk's width, and by more than
the channel's margin, which comes from the training items. A shift of level or of scale moves the
bulk with it, and so is never wild.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np

from .._utils.declared import declared
from .._utils.rules import number, several
from .._utils.types import Array
from ..data.batch import Batch, Packed, Recordings
from ..data.chunks import ChunkSize
from ..data.collection import Items, LazyItems, Listed
from ..data.frames import count_channels, pack_frames, require_channels
from .base import View

_TAIL, _WIDTHS, _GAP = 0.1, 2.0, 2.0
# An item's range counts as at most this many bulks, or else common codes would widen the margin.
_BULKS_IN_A_RANGE = 25
_MOST_RANGES = 5.0
_CHUNK = ChunkSize(1 << 18, 4096)


@dataclass
class Extents:
    """Each is (items, channels). An excess is how far the farthest value lies beyond the bulk."""

    ranges: Array
    widths: Array
    excesses: Array

    @classmethod
    def of(cls, items: Items) -> "Extents":
        measure = partial(_extents, count_channels(items))

        def of_part(part: Items) -> Array:
            indices, extents = zip(*part.map(measure, _CHUNK), strict=True)
            return np.concatenate(extents)[np.argsort(np.concatenate(indices))]

        return cls(*items.reduce(of_part, np.concatenate).swapaxes(0, 1))

    def margins(self, least: float) -> Array:
        """At least so many usual ranges; the longer a channel's tail, the more."""
        usual = self._usual_range()
        tails = usual / np.maximum(np.median(self.ranges, axis=0), usual / _MOST_RANGES + 1e-300)
        return np.maximum(tails, least) * usual

    def _usual_range(self) -> Array:
        """Each channel's widest range that no gap parts from those of most items.

        A long tail has ranges of every size, while wild values stand apart. In a channel that
        seldom moves, any range is usual.
        """
        ranges, widths = np.quantile([self.ranges, self.widths], 0.75, axis=1, method="lower")
        common = np.where(widths > 0, np.minimum(ranges, _BULKS_IN_A_RANGE * widths), ranges)
        tail = np.sort(np.maximum(np.r_[[common], self.ranges], common), axis=0)
        before_a_gap = np.r_[tail[1:] > _GAP * tail[:-1], np.ones((1, len(common)), bool)]
        usual = tail[before_a_gap.argmax(axis=0), np.arange(len(common))]
        return np.where(common > 0, usual, tail[-1])

    def widest_range(self) -> Array:
        return self.ranges.max(axis=0)

    def holds_wild(self, margins: Array) -> Array:
        """Which items have a wild value."""
        return np.max(self.excesses - _allowances(self.widths, margins), axis=1) > 0


@declared("Despiked")
class Despiked(View):
    """Replace wild values: by interpolation if the rows are `ordered`, or else by the median."""

    margins: Annotated[Any, several(number("of at least 0", lambda v: 0 <= v < np.inf))]
    ordered: bool = True

    def fold_channels(self, channels: Array) -> Array:
        return channels

    def _n_channels_in(self) -> int:
        return len(self.margins)

    def _view(self, items: Items) -> Items:
        if isinstance(items, Packed):
            return Packed(self._despiked(self._pack(items)), items.complete)
        require_channels(items, len(self.margins))
        despiked = LazyItems(self._despiked_item, items)
        return despiked if items.lazy else despiked.in_memory()

    def _pack(self, items: Items) -> Batch:
        return pack_frames(items, len(self.margins), items.result_dtype, allow_nan=True)

    def _despiked_item(self, item: Any) -> Any:
        batch = self._pack(Listed([item]))
        if not len(batch.values) or (despiked := self._despiked(batch)) is batch:
            return item
        if isinstance(item, Recordings):
            return Packed(despiked)[0]
        return despiked.values

    def _despiked(self, batch: Batch) -> Batch:
        """The batch itself if nothing is wild."""
        values, starts, margins = batch.values, batch.bounds[:-1], np.array(self.margins)
        ranges = np.fmax.reduceat(values, starts) - np.fmin.reduceat(values, starts)
        for item, channel in np.argwhere(ranges > margins):
            rows = slice(*batch.bounds[item : item + 2])
            column = batch.values[rows, channel]
            _, low, high, _ = _bulk(column[:, None])[:, 0]
            allowance = _allowances(high - low, margins[channel])
            wild = (column < low - allowance) | (column > high + allowance)
            if wild.any():
                if values is batch.values:
                    values = values.copy()
                values[rows, channel][wild] = self._replacements(column, wild)
        return batch if values is batch.values else batch.with_values(values)

    def _replacements(self, column: Array, wild: Array) -> Any:
        sound = np.flatnonzero(~wild & ~np.isnan(column))
        if self.ordered:
            return np.interp(np.flatnonzero(wild), sound, column[sound])
        return np.median(column[sound])


def _allowances(widths: Array, margins: Array) -> Array:
    return np.maximum(_WIDTHS * widths, margins)


def _bulk(rows: Array) -> Array:
    """(4, D): each channel's least value, the ends of its bulk, and its greatest; or NaN."""
    ordered = np.sort(np.ascontiguousarray(rows.T))
    last = np.maximum(len(rows) - np.isnan(ordered).sum(axis=1) - 1, 0)
    tail = np.minimum(np.ceil(_TAIL * (last + 1)).astype(int), last // 2)
    return ordered[np.arange(len(ordered)), np.array([0 * last, tail, last - tail, last])]


def _extents(n_channels: int, chunk: Items) -> Array:
    batch = pack_frames(chunk, n_channels, chunk.result_dtype, allow_nan=True)
    bulks = np.zeros((4, len(chunk), n_channels))
    for item, rows in enumerate(np.split(batch.values, batch.bounds[1:-1])):
        if len(rows):
            bulks[:, item] = _bulk(rows)
    least, low, high, greatest = np.nan_to_num(bulks)
    return np.stack([greatest - least, high - low, np.maximum(low - least, greatest - high)], 1)
