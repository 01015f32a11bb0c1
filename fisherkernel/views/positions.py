"""Views that give every item the same positions, for the positional model."""

from typing import Literal

import numpy as np
from scipy.linalg import sqrtm
from scipy.ndimage import gaussian_filter1d

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Finite
from .._utils.types import Array
from ..data.alphabet import Alphabet
from ..data.batch import Batch, Packed
from ..data.collection import Items, Listed
from ..data.scans import GAP, aligned, differences
from ..models.profile.tilted import residue_properties
from .base import View
from .series import SeriesView

# Each derivative's order, and the deviation of its smoothing as a fraction of the series.
DERIVATIVES = (1, 1 / 100), (2, 1 / 50)
# In residues: the deviation of the bump around a change.
_REGION = 1.5


def _packed(values: Array, complete: bool) -> Packed:
    """From (items, positions, channels)."""
    bounds = np.arange(len(values) + 1) * values.shape[1]
    return Packed(Batch(values.reshape(bounds[-1], -1), bounds, bounds), complete)


def _stretched(values: Array, length: int) -> Array:
    """The same total, over another number of steps."""
    totals = np.r_[0, np.cumsum(values)]
    return np.diff(np.interp(np.linspace(0, len(values), length + 1), range(len(totals)), totals))


@declared("Derivatives")
class Derivatives(SeriesView):
    """Each series at `n_positions` even positions: its channels, then their `DERIVATIVES`.

    A derivative takes out a spectrum's baseline, and the smoothing keeps it from being all noise.
    """

    n_positions: Count

    def fold_steps(self, values: Array, length: int) -> Array:
        return _stretched(values, length)

    def _view(self, items: Items) -> Packed:
        packed = self._pack(items)
        levels = self._resampled(packed.batch)
        # About the least value, so that a constant channel has derivatives of exactly 0.
        excess = levels - np.fmin.reduce(levels, axis=1, keepdims=True)
        channels = [levels]
        for order, width in DERIVATIVES:
            smooth = _smoothed(excess, max(width * self.n_positions, 0.5), packed.complete)
            channels.append(np.zeros_like(levels))
            channels[-1][:, 1 : self.n_positions + 1 - order] = np.diff(smooth, order, axis=1)
        return _packed(np.concatenate(channels, axis=2), packed.complete)

    def _resampled(self, batch: Batch) -> Array:
        """The means of even spans, or NaN. A series that is too short repeats its steps."""
        lengths, shape = np.diff(batch.bounds), (batch.n_items, self.n_positions, -1)
        if (lengths == self.n_positions).all():
            return batch.values.reshape(shape).astype(np.float64, copy=False)
        places = np.outer(lengths, np.arange(self.n_positions)) // self.n_positions
        firsts, known = (batch.bounds[:-1, None] + places).ravel(), ~np.isnan(batch.values)
        sums = np.add.reduceat(np.where(known, batch.values, 0), firsts, dtype=np.float64)
        counts = np.add.reduceat(known, firsts, dtype=np.int64)
        return (sums / np.where(counts, counts, np.nan)).reshape(shape)


def _smoothed(values: Array, deviation: float, complete: bool) -> Array:
    """Along axis 1: the weighted mean of the values that are known, or NaN if none is near."""

    def blurred(array: Array) -> Array:
        return gaussian_filter1d(array, deviation, axis=1, mode="nearest", truncate=3)

    if complete:
        return blurred(values)
    weights = blurred(1.0 - np.isnan(values))
    return blurred(np.nan_to_num(values)) / np.where(weights > 0, weights, np.nan)


@declared("Substitutions")
class Substitutions(View):
    """How a sequence differs from a consensus, with a step for each position of that.

    The `part` is whether a position has changed, how near it is to a change, or a changed
    position's new or old letter. DNA is read on the strand that is nearer to the consensus.
    """

    alphabet: Literal["protein", "dna", "rna"]
    consensus: str
    part: Literal["positions", "regions", "new letters", "old letters"]

    # A row for each letter. Amino acids that replace one another have rows that are alike.
    letters_: Finite = learned("letters", "letters")

    def fold_steps(self, values: Array, length: int) -> Array:
        return _stretched(values, length)

    def _learn(self, items: Items) -> None:
        self.letters_ = np.eye(len(Alphabet.named(self.alphabet).symbols))
        if self.alphabet == "protein":
            properties = residue_properties()
            similarities = properties @ properties.T / properties.shape[1]
            self.letters_ = sqrtm(self.letters_ + similarities).real

    def _check_state(self) -> None:
        fits = len(self.letters_) == len(Alphabet.named(self.alphabet).symbols)
        require_match(fits, "letters_ do not fit its alphabet")

    def _view(self, items: Items) -> Packed:
        consensus = Alphabet.named(self.alphabet).pack(Listed([self.consensus])).values
        codes, n_letters = self._aligned(items, consensus), len(self.letters_)
        changed = differences(codes, consensus, n_letters)
        values = changed[:, :, None].astype(np.float32)
        if self.part == "regions":
            values = gaussian_filter1d(values, _REGION, axis=1, mode="constant")
        elif self.part == "old letters":
            values = values * self.letters_[consensus].astype(np.float32)
        elif self.part == "new letters":
            substituted = changed & (codes != GAP)
            values = np.zeros((*codes.shape, n_letters), np.float32)
            values[substituted] = self.letters_[codes[substituted]]
        return _packed(values, complete=True)

    def _aligned(self, items: Items, consensus: Array) -> Array:
        batch = Alphabet.named(self.alphabet).pack(items)
        forward = aligned(batch, consensus)
        if self.alphabet != "dna":
            return forward
        # The codes of A, C, G and T are 0 to 3, so a base's complement is 3 less its code.
        complements = np.where(batch.values < 4, 3 - batch.values, batch.values)
        bounds = batch.bounds[-1] - batch.bounds[::-1]
        backward = aligned(Batch(complements[::-1], bounds, bounds), consensus)[::-1]
        n_forward, n_backward = ((codes == consensus).sum(axis=1) for codes in (forward, backward))
        return np.where((n_backward > n_forward)[:, None], backward, forward)
