"""Views that give every item the same positions, for the positional model."""

import warnings
from typing import Literal

import numpy as np
from scipy.linalg import sqrtm
from scipy.ndimage import gaussian_filter1d

from .._utils.declared import declared, learned, require_match
from .._utils.errors import InputWarning, Setting
from .._utils.rules import Count, Finite
from .._utils.types import Array, ItemsLike
from ..data.alphabet import Alphabet
from ..data.batch import Batch, Packed
from ..data.collection import Items, Listed
from ..data.scans import aligned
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
    With a `length`, a series of any other has no known place and is all NaN. If `may_end_early`,
    though, a shorter one is taken to lack its end, since NaN there is dropped as padding.
    """

    n_positions: Count
    length: Count | None = None
    may_end_early: bool = False

    def transform(self, X: ItemsLike) -> Items:
        with self._applying(X) as items:
            others = items.lengths[~self._have_a_place(items.lengths)]
        if len(others):
            warning = InputWarning(
                f"A series has {others[0]} steps, but the model goes by positions in series of "
                f"{self.length}. It cannot place this one, whose prediction may be poor. Resample "
                "it or, if its last values are missing, fit with ",
                Setting("allow_nan", True),
                ".",
            )
            warnings.warn(warning, stacklevel=2)
        return super().transform(X)

    def fold_steps(self, values: Array, length: int) -> Array:
        if self.length is None or self.length <= length:
            return _stretched(values, length)
        steps = _stretched(values, self.length)
        return steps[:length] + steps[length:].sum() / length

    def _have_a_place(self, lengths: Array) -> Array:
        if self.length is None:
            return np.ones(len(lengths), bool)
        return lengths <= self.length if self.may_end_early else lengths == self.length

    def _at_one_length(self, packed: Packed) -> Packed:
        if self.length is None or (packed.lengths == self.length).all():
            return packed
        values = np.full((len(packed), self.length, self.n_channels_), np.nan)
        for index in np.flatnonzero(self._have_a_place(packed.lengths)):
            start, stop = packed.batch.bounds[index : index + 2]
            values[index, : stop - start] = packed.batch.values[start:stop]
        return _packed(values, complete=False)

    def _view(self, items: Items) -> Packed:
        packed = self._at_one_length(self._pack(items))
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

    # A row for each letter, for an ambiguous code, such as the X of a stop codon, and for an indel.
    # Amino acids that replace one another have rows that are alike.
    letters_: Finite = learned("letters", "letters")

    def fold_steps(self, values: Array, length: int) -> Array:
        return _stretched(values, length)

    def _learn(self, items: Items) -> None:
        self.letters_ = np.eye(len(Alphabet.named(self.alphabet).symbols) + 2)
        if self.alphabet == "protein":
            properties = residue_properties()
            similarities = properties @ properties.T / properties.shape[1]
            self.letters_[:-2, :-2] = sqrtm(np.eye(len(properties)) + similarities).real

    def _check_state(self) -> None:
        fits = len(self.letters_) == len(Alphabet.named(self.alphabet).symbols) + 2
        require_match(fits, "letters_ do not fit its alphabet")

    def _view(self, items: Items) -> Packed:
        consensus = Alphabet.named(self.alphabet).pack(Listed([self.consensus])).values
        ambiguous = len(self.letters_) - 2
        codes = np.minimum(self._aligned(items, consensus), ambiguous)
        changed = codes != consensus
        # It may be a masked letter, so it counts only as far as training has shown it to matter.
        values = (changed & (codes != ambiguous))[:, :, None].astype(np.float32)
        if self.part == "regions":
            values = gaussian_filter1d(values, _REGION, axis=1, mode="constant")
        elif self.part == "old letters":
            values = values * self.letters_[consensus].astype(np.float32)
        elif self.part == "new letters":
            values = np.zeros((*codes.shape, len(self.letters_)), np.float32)
            # As an index, a gap is the last row.
            values[changed] = self.letters_[codes[changed]]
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
