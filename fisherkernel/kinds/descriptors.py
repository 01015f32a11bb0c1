"""Sets of descriptors, and feature maps: improved Fisher vectors of mixtures of several sizes."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._utils.types import Array, Item
from ..data.chunks import ChunkSize
from ..data.collection import ItemError, Items, Listed, numbered
from ..data.numeric import count_channels, pack_frames
from ..data.sampling import blocks_in_memory, in_memory_within, thinned
from ..duplicates.fingerprints import Fingerprints, of_descriptors
from ..encoders.limits import ChannelLimits
from ..encoders.vector import FisherVector
from ..image import GridCells
from ..models.gmm import GMM
from ..storage.bundles import load_set
from . import rare
from .base import Kind, Request
from .members import Member, behind, behind_shared_views, features_in_one_pass, with_summaries
from .plain import Baseline, mean_rows, unpadded_lengths
from .spikes import despiked

_COMPONENTS = [4, 16, 64]
# Beside the 1 of each mixture.
_LEVELS_WEIGHT = 0.1
# A mixture with fewer descriptors to a component fits the training items' own noise.
_ROWS_PER_COMPONENT = 500
# Sets of so many values in all are held in memory. Of larger ones a sample of that size is.
_HELD_VALUES, _FEWEST_SAMPLED = 1 << 27, 128
# So many values of new sets are read at a time.
_BLOCK_VALUES = 1 << 24
# Descriptors of more values are costly, and their log-likelihood is a sum of many terms. So a
# mixture trains on no more than it needs, and stops at a larger change.
_WIDE, _FEWEST_WIDE_ROWS, _WIDE_TOLERANCE = 512, 8192, 0.1


class Descriptors(Kind):
    """They look like series, so they are never detected."""

    name = "descriptors"
    has_time_axis = False
    n_members = 5
    is_sequence = False
    unit = "descriptors"

    def opened(self, items: Items) -> Items:
        are_paths = len(items) and isinstance(items[0], str | os.PathLike)
        return items.lazily(_loaded) if are_paths else items

    def held(self, items: Items) -> Items:
        if not items.lazy or items.distributed:
            return items
        return in_memory_within(items.apply(_at_least_single), _HELD_VALUES)

    def blocks(self, items: Items, most_items: int) -> Iterator[Items]:
        if not items.lazy:
            return super().blocks(items, most_items)
        return blocks_in_memory(items.apply(_at_least_single), most_items, _BLOCK_VALUES)

    def rows(self, items: Items) -> Items:
        return GridCells().transform(items) if self.views(items) else items

    def fingerprints(self, items: Items) -> Fingerprints:
        return of_descriptors(self.rows(items))

    def members(self, request: Request) -> list[Member]:
        sets = self.rows(request.items)
        sets = sets if request.items.lazy else sets.in_memory()
        sample, n_channels = _Sample.of(sets, request), count_channels(sets)
        encoders = mixture_vectors(_COMPONENTS[-request.n_members :], sample.n_rows, request)
        if n_channels > _WIDE:
            for model in (encoder.model for encoder in encoders):
                n_rows = max(_ROWS_PER_COMPONENT * model.n_components, _FEWEST_WIDE_ROWS)
                model.set_params(max_descriptors=n_rows, tol=_WIDE_TOLERANCE)
        members = [Member([], encoder) for encoder in encoders]
        members = [*members, request.levels(_LEVELS_WEIGHT)][: request.n_members]
        if request.supervision and request.n_members >= self.n_members and rare.suits(sample.sets):
            members.append(rare.unfitted_member())
        if request.purpose == "prediction":
            with numbered(sample.positions):
                members = despiked(members, sample.sets, request, ordered=False)
        members = _trained(members, sample, sets, request)
        members = [behind(self.views(request.items), member) for member in members]
        if request.purpose == "novelty":
            return with_summaries(members, self.limits(request.items))
        return members

    def limits(self, items: Items) -> list[Member]:
        return [Member(self.views(items), ChannelLimits(), sparse=True)]

    def views(self, items: Items) -> list[Any]:
        are_feature_maps = items.peek(lambda item: getattr(item, "ndim", 0) == 3)
        return [GridCells()] if are_feature_maps else []

    def lengths(self, items: Items) -> Array:
        return GridCells().transform(items).lengths

    def filled_lengths(self, items: Items) -> Array:
        sets = GridCells().transform(items).in_memory()
        if not sets.lengths.any():
            return sets.lengths
        return unpadded_lengths(pack_frames(sets, count_channels(sets), allow_nan=True))

    def can_cut(self, items: Items) -> bool:
        return not self.views(items)

    def baseline(self, items: Items) -> Baseline:
        width = count_channels(self.rows(items))
        return Baseline(
            "mean descriptors", lambda sets: mean_rows(width, GridCells().transform(sets))
        )


def _loaded(path: Item) -> Array:
    if not isinstance(path, str | os.PathLike):
        raise ItemError(0, "is no path, unlike the first item.")
    return load_set(path)


def _at_least_single(item: Item) -> Item:
    """Half precision is converted once, and not by each member."""
    return item.astype(np.float32) if getattr(item, "dtype", None) == np.float16 else item


class _Sample(NamedTuple):
    """Sets in memory, and their `positions` among all. Unless `whole`, they may be thinned."""

    sets: Items
    positions: Array
    whole: bool
    # About how many descriptors all the sets have.
    n_rows: int

    @classmethod
    def of(cls, sets: Items, request: Request) -> "_Sample":
        """Sets with unusual targets tend to come first, so that a rare class is not left out."""
        rng = np.random.default_rng(request.seed)
        keys, n_channels = rng.exponential(size=len(sets)), count_channels(sets)
        if request.supervision:
            targets = request.supervision.targets
            unusual = np.linalg.norm(targets - targets.mean(axis=0), axis=1)
            keys /= np.pad(unusual, (0, len(sets) - len(targets))) + 1e-12
        order, most_rows = np.argsort(keys), _HELD_VALUES // n_channels
        n_rows = estimate_rows(sets)
        if not sets.lazy and sets.lengths.sum() <= most_rows:
            return cls(Listed([sets[index] for index in order]), order, True, n_rows)
        chosen = order[: max(most_rows * len(sets) // max(n_rows, 1), _FEWEST_SAMPLED)]
        with numbered(chosen):
            sample = thinned(sets.select(chosen), max(most_rows // len(chosen), 1), rng)
        return cls(sample, chosen, False, n_rows)


def _trained(members: list[Member], sample: _Sample, sets: Items, request: Request) -> list[Member]:
    """Those that learn from the sample are trained here, so that they share one pass over the sets.

    The summaries, and the mixtures if the sample is whole, are left to the ensemble.
    """
    others = [member for member in members if not member.trial]
    mixtures = [] if sample.whole else [member for member in others if not member.sparse]
    with numbered(sample.positions):
        for member in mixtures:
            member.encoder.fit(*behind_shared_views([member], sample.sets, fitting=True))
        refits = None
        if request.supervision and members[-1].trial:
            refits = rare.Refits.of(members[-1], sample.sets, sample.positions, request.supervision)
    twins = refits.twins if refits else []
    size = ChunkSize().narrowed(count_channels(sample.sets))
    tables = features_in_one_pass(mixtures + twins, sets, size)
    for member, features in zip(mixtures, tables, strict=False):
        member.features = features
    if refits is None:
        return others
    refits.member.features = refits.held_out(tables[len(mixtures) :])
    return [*others, refits.member]


def estimate_rows(sets: Items) -> int:
    return int(sets.on_sample(lambda sample: sample.lengths.mean(), 8) * len(sets))


def mixture_vectors(n_components: list[int], n_rows: int, request: Request) -> list[FisherVector]:
    """An improved Fisher vector for each size of mixture, as far as the rows allow it."""
    most = max(n_rows // _ROWS_PER_COMPONENT, 1)
    sizes = sorted({min(size, most) for size in n_components})
    mixtures = [GMM(size, max_iter=30, random_state=request.seed) for size in sizes]
    return [
        FisherVector(model, information="analytic", length_norm=True, power=0.5, norm=request.norm)
        for model in mixtures
    ]
