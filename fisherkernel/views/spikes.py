"""Wild values, such as a glitch or a code of −9999: which they are, and items without them.

In each channel, an item's bulk is the range of its values without the tenth at either end. A value
is wild if it lies beyond the bulk by more than twice the bulk's width, and by more than the
channel's margin, which comes from the training items. So a shift of level or of scale, which moves
the bulk with it, is never wild. A long run of codes widens the bulk, and so the same test is made
more leniently on the middle fifth of the values.
"""

from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np

from .._utils.declared import declared
from .._utils.rules import NonNegative, number, rule_of, several
from .._utils.types import Array, Item
from ..data.batch import Batch, Packed, Recordings
from ..data.chunks import ChunkSize
from ..data.collection import Items, Listed
from ..data.numeric import count_channels, pack_frames, require_channels, transposed
from .base import View

# For the bulk and for the middle: the fraction left out at each end, and how many of their widths
# and of the margins a wild value lies beyond them.
_TAILS = 0.1, 0.4
_WIDTHS = np.array([[2.0], [30.0]])
_MARGINS = np.array([[1.0], [10.0]])
# A range that is this many times the next smaller one stands apart.
_GAP = 2.0
# A common range is at most this many bulks, or else common codes would widen the margin.
_BULKS_IN_A_RANGE = 25
_LONGEST_TAIL = 5.0
_CHUNK = ChunkSize(1 << 18, 4096)


class Extents(NamedTuple):
    """`levels` and `ranges` are (items, D), and the others (items, 2, D).

    Those are for the bulk and for the middle. An excess is how far the farthest value lies beyond.
    """

    levels: Array
    ranges: Array
    widths: Array
    excesses: Array

    @classmethod
    def of(cls, items: Items) -> "Extents":
        n_channels = count_channels(items)

        def of_part(part: Items) -> Array:
            output = part.output(6, n_channels, dtype=np.float64)
            return output.fill(part.map(partial(_extents, n_channels), _CHUNK.narrowed(n_channels)))

        extents = items.reduce(of_part, np.concatenate)
        return cls(extents[:, 0], extents[:, 1], extents[:, 2:4], extents[:, 4:])

    def margins(self, least: float) -> Array:
        """At least so many usual ranges; the longer a channel's tail, the more."""
        usual = self._usual_ranges()
        tails = usual / np.maximum(np.median(self.ranges, axis=0), usual / _LONGEST_TAIL + 1e-300)
        return np.maximum(tails, least) * usual

    def has_wild_values(self, margins: Array) -> Array:
        """(items, D): whether each channel of each item has a wild value."""
        return np.max(self.excesses - _allowances(self.widths, margins), axis=1) > 0

    def _usual_ranges(self) -> Array:
        """Each channel's widest range that no gap parts from those of most items.

        A long tail has ranges of every size, while wild values stand apart. In a channel that
        seldom moves, any range is usual.
        """
        ranges, bulks = np.quantile([self.ranges, self.widths[:, 0]], 0.75, axis=1, method="lower")
        common = np.where(bulks > 0, np.minimum(ranges, _BULKS_IN_A_RANGE * bulks), ranges)
        tail = np.sort(np.maximum(np.r_[[common], self.ranges], common), axis=0)
        before_a_gap = np.r_[tail[1:] > _GAP * tail[:-1], np.ones((1, len(common)), bool)]
        usual = tail[before_a_gap.argmax(axis=0), np.arange(len(common))]
        return np.where(common > 0, usual, tail[-1])


@declared("Despiked")
class Despiked(View):
    """Replace wild values: by interpolation if the rows are `ordered`, or else by the median."""

    margins: Annotated[Any, several(rule_of(NonNegative))]
    ordered: bool = True

    def fold_channels(self, channels: Array) -> Array:
        return channels

    def _n_channels_in(self) -> int:
        return len(self.margins)

    def _view(self, items: Items) -> Items:
        if isinstance(items, Packed):
            return Packed(self._changed(self._pack(items)), items.complete)
        require_channels(items, len(self.margins))
        changed = super()._view(items)
        return changed if items.lazy else changed.in_memory()

    def _pack(self, items: Items) -> Batch:
        return pack_frames(items, len(self.margins), items.result_dtype, allow_nan=True)

    def _view_item(self, item: Item) -> Item:
        batch = self._pack(Listed([item]))
        changed = self._changed(batch) if len(batch.values) else batch
        if changed is batch:
            return item
        return Packed(changed)[0] if isinstance(item, Recordings) else changed.values

    def _changed(self, batch: Batch) -> Batch:
        """The batch itself if nothing is wild."""
        values, margins = batch.values, np.array(self.margins)
        for item, channel in np.argwhere(_ranges(batch) > margins):
            rows = slice(*batch.bounds[item : item + 2])
            column = batch.values[rows, channel]
            lows, highs = (ends[1:] for ends in _ends(column[:, None]))
            allowances = _allowances(highs - lows, margins[channel])
            wild = (column < np.max(lows - allowances)) | (column > np.min(highs + allowances))
            if wild.any():
                if values is batch.values:
                    values = values.copy()
                values[rows, channel][wild] = self._replacements(column, wild)
        return batch if values is batch.values else batch.with_values(values)

    def _replacements(self, column: Array, wild: Array) -> Array | float:
        usable = np.flatnonzero(~wild & ~np.isnan(column))
        if self.ordered:
            return np.interp(np.flatnonzero(wild), usable, column[usable])
        return np.median(column[usable])


@declared("Spikes")
class Spikes(Despiked):
    """The wild values alone, less their channel's usual level. All the others become 0."""

    levels: Annotated[Any, several(number("that is finite", np.isfinite))] = (0.0,)

    def _changed(self, batch: Batch) -> Batch:
        wild = np.abs(super()._changed(batch).values - batch.values) > 0
        spikes = np.where(wild, batch.values - np.array(self.levels), 0)
        return batch.with_values(spikes.astype(batch.values.dtype))


def _ranges(batch: Batch) -> Array:
    """(items, D)"""
    values, starts = batch.values, batch.bounds[:-1]
    if batch.n_items == 1:
        # For wide rows this is many times quicker.
        return (np.fmax.reduce(values) - np.fmin.reduce(values))[None]
    return np.fmax.reduceat(values, starts) - np.fmin.reduceat(values, starts)


def _allowances(widths: Array, margins: Array) -> Array:
    return np.maximum(_WIDTHS * widths, _MARGINS * margins)


def _ends(rows: Array) -> tuple[Array, Array]:
    """The lower and the upper ends, each (3, D): of all values, the bulk and the middle; or NaN."""
    ordered = transposed(rows, rows.dtype)
    ordered.sort()
    channels = np.arange(len(ordered))
    last = np.maximum(len(rows) - np.isnan(ordered).sum(axis=1) - 1, 0)
    tails = np.minimum(np.ceil(np.outer((0, *_TAILS), last + 1)).astype(int), last // 2)
    return ordered[channels, tails], ordered[channels, last - tails]


def _extents(n_channels: int, chunk: Items) -> Array:
    """(items, 6, D): the level, the range, two widths and two excesses."""
    batch = pack_frames(chunk, n_channels, chunk.result_dtype, allow_nan=True)
    ends = np.zeros((2, len(chunk), 3, n_channels))
    lengths = np.diff(batch.bounds)
    for length in np.unique(lengths[lengths > 0]):
        # Items of one length are sorted in one call, as if they were more channels.
        alike = np.flatnonzero(lengths == length)
        rows = batch.values.take(np.arange(length)[:, None] + batch.bounds[alike], axis=0)
        both = np.reshape(_ends(rows.reshape(length, -1)), (2, 3, len(alike), n_channels))
        ends[:, alike] = both.swapaxes(1, 2)
    lows, highs = np.nan_to_num(ends)
    excesses = np.maximum(lows[:, 1:] - lows[:, :1], highs[:, :1] - highs[:, 1:])
    return np.concatenate([(lows + highs)[:, 2:] / 2, highs - lows, excesses], axis=1)
