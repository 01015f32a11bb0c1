"""The member for labels that rest on a few descriptors. It is the only one to learn from them.

Each training item gets its features from a search that never saw its group. So the trial, the ridge
and the calibration see what they would of a new item, and the other members need no refits.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import norm, rankdata

from .._utils.types import Array
from ..data.collection import Items, numbered
from ..data.numeric import count_channels
from ..duplicates.folds import dealt_folds
from ..encoders.rare import RareComponents
from .base import Supervision
from .members import UNTRIED, Member, Trial, behind_shared_views

_N_FOLDS, _MOST_SETS, _FEWEST_SETS = 3, 512, 3
# Σ is factorised for each class and fold.
_MOST_CHANNELS = 4096
# In a smaller set no descriptor is rare, and the mixtures see each.
_FEWEST_ROWS = 8
# Noise gets a column as far as the trial in one of so many fits.
_FALSE_ALARMS = 100
# The items below a target's mean are searched too, unless they are more than this fraction.
_MOST_BELOW = 0.6


def suits(sets: Items) -> bool:
    return bool(np.median(sets.lengths) >= _FEWEST_ROWS) and count_channels(sets) <= _MOST_CHANNELS


def unfitted_member() -> Member:
    return Member([], RareComponents(), UNTRIED, trial=Trial("rare descriptors"), cross_fitted=True)


@dataclass
class Refits:
    """The trained member, a twin that lacks each fold, and which of the twins' columns it has."""

    member: Member
    twins: list[Member]
    folds: Array
    kept: Array

    @classmethod
    def of(
        cls, member: Member, sample: Items, positions: Array, supervision: Supervision
    ) -> "Refits | None":
        """None if no search holds on held-out items. The sample is at `positions` among all."""
        marks = _marks(supervision.targets)
        folds = dealt_folds(marks.argmax(axis=1), supervision.groups, _N_FOLDS, 0)
        usable = np.flatnonzero((positions < len(marks)) & (sample.lengths > 0))[:_MOST_SETS]
        marks, sampled_folds = marks[positions[usable]], folds[positions[usable]]
        parts = [sampled_folds != fold for fold in range(_N_FOLDS)]
        counts = [side[part].sum(axis=0) for part in parts for side in (marks, ~marks)]
        marks = marks[:, np.min(counts, axis=0) >= _FEWEST_SETS]
        if not marks.size or np.all(parts, axis=1).any():
            return None
        with numbered(usable):
            (sets,) = behind_shared_views([member], sample.select(usable), fitting=True)
        twins, held_out = [], np.zeros((len(sets), marks.shape[1], len(member.encoder.n_best)))
        for part in parts:
            with numbered(usable[part]):
                encoder = RareComponents().fit(sets.select(np.flatnonzero(part)), marks[part])
            twins.append(replace(member, encoder=encoder))
            with numbered(usable[~part]):
                features = encoder.transform(sets.select(np.flatnonzero(~part)))
            held_out[~part] = features.reshape(-1, *held_out.shape[1:])
        kept = _are_beyond_chance(held_out.mean(axis=2), marks)
        if not kept.any():
            return None
        member.encoder.fit(sets, marks[:, kept])
        return cls(member, twins, folds, kept.repeat(held_out.shape[2]))

    def held_out(self, by_twin: list[Array]) -> Array:
        """From each twin's features of all the items: those of the twin that has not seen each."""
        return np.array(by_twin)[self.folds, np.arange(len(self.folds))][:, self.kept]


def _marks(targets: Array) -> Array:
    """A column for each set of items that may have a component: a class, or one side of a mean."""
    above = targets > targets.mean(axis=0)
    below = ~above[:, np.mean(~above, axis=0) <= _MOST_BELOW]
    marks = np.c_[above, below]
    return marks[:, np.sort(np.unique(marks, axis=1, return_index=True)[1])]


def _are_beyond_chance(scores: Array, marks: Array) -> Array:
    """By Mann and Whitney's test, for each column."""
    count, n_marked = len(marks), marks.sum(axis=0)
    excess = np.sum(rankdata(scores, axis=0) * marks, axis=0) - n_marked * (count + 1) / 2
    z = excess / np.sqrt(n_marked * (count - n_marked) * (count + 1) / 12)
    return z > norm.isf(1 / (_FALSE_ALARMS * marks.shape[1]))
