"""Ranks among the training items, for columns with ties and missing values."""

import warnings

import numpy as np

from .._utils.declared import Declared, declared, require_match, shaped
from .._utils.rules import Finite, Positives
from .._utils.types import Array

_KNOTS, _OUTER = 32, 4
# A value is wild this many inner ranges outside that range.
_FENCE = 10
# Differences under this fraction of a column's range hold only rounding.
_ROUNDING = 1e-4


@declared("Ranks")
class Ranks(Declared):
    """rank(x) = mean over the quantiles k of clip(½ + (x − k) / width, 0, 1).

    It is continuous, and values that tie get the middle of their ranks.
    """

    knots: Finite = shaped("knots", "columns")
    widths: Positives = shaped("knots", "columns")

    def _check_state(self) -> None:
        require_match(len(self.knots) >= 2 * _OUTER, "it has too few knots")

    @classmethod
    def of(cls, table: Array, units: Array | None = None) -> "Ranks":
        """Columns with one value of `units` are alike in what counts as rounding."""
        ordered = np.sort(table, axis=0)
        counts = np.count_nonzero(~np.isnan(table), axis=0)
        places = np.outer((np.arange(_KNOTS) + 0.5) / _KNOTS, counts).astype(int)
        knots = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
        # The inner quantiles, so that a wild value does not set the scale.
        ranges = knots[-_OUTER] - knots[_OUTER - 1]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            ranges = np.where(ranges > 0, ranges, np.nan_to_num(np.nanstd(table, axis=0)))
        if units is not None:
            widest = np.zeros(units.max() + 1)
            np.maximum.at(widest, units, ranges)
            ranges = widest[units]
        least = np.maximum(_ROUNDING * ranges, 1e-12 * np.abs(knots) + 1e-300)
        return cls(knots, np.maximum(2 * np.gradient(knots, axis=0), least))

    def fenced(self, table: Array) -> Array:
        """With wild values drawn in, in the columns whose inner quantiles differ."""
        low, high = self.knots[_OUTER - 1], self.knots[-_OUTER]
        reach = np.where(high > low, _FENCE * (high - low), np.inf)
        return np.clip(table, low - reach, high + reach)

    def apply(self, table: Array) -> Array:
        """From 0 to 1, and ½ for a missing value."""
        ranks = np.empty(table.shape)
        step = max((1 << 16) // max(self.knots.size, 1), 1)
        for first in range(0, len(table), step):
            with np.errstate(over="ignore"):
                distances = (table[first : first + step, None] - self.knots) / self.widths
            ranks[first : first + step] = np.clip(distances, -0.5, 0.5).mean(axis=1)
        return 0.5 + np.nan_to_num(ranks)
