"""Numeric series: small HMMs, each on another random view."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._utils.types import Array
from ..data.batch import Packed, parts_of
from ..data.collection import Items
from ..data.numeric import count_channels, is_numeric, is_sequence, pack_frames, pack_series
from ..duplicates.fingerprints import Fingerprints, of_series
from ..emissions import Gaussian
from ..encoders.chain_vector.derived import Derived
from ..encoders.chain_vector.vector import ChainVector
from ..encoders.limits import ChannelLimits
from ..encoders.summaries import Shapes
from ..encoders.vector import FisherVector
from ..models.hmm import HMM
from ..views import Averaged, ChannelSubset, RunningSum, Spectrum
from ..views.base import View
from . import positions
from .base import Kind, Request
from .detection import first_item
from .members import UNTRIED, Member, in_turns, weighed, with_summaries
from .plain import Baseline, missing_pattern, padding, summary_statistics, unpadded_lengths
from .spikes import despiked
from .summaries import Summaries


class Series(Kind):
    name = "series"
    n_members = 100
    takes_nan = True

    def matches(self, items: Items) -> bool:
        sequence = parts_of(first_item(items))[0]
        return is_sequence(sequence) and is_numeric(sequence)

    def n_channels(self, items: Items) -> int:
        return count_channels(items)

    def pack(self, items: Items, n_channels: int | None, allow_nan: bool) -> Packed:
        n_channels = n_channels or count_channels(items)
        return pack_series(items, n_channels, np.float64, allow_nan=allow_nan)

    def rows(self, items: Items) -> Items:
        return items

    def fingerprints(self, items: Items) -> Fingerprints:
        return of_series(items)

    def members(self, request: Request) -> list[Member]:
        members = series_members(request)
        if request.purpose == "novelty":
            return with_summaries(members, self.limits(request.items))
        if request.supervision and request.n_members >= self.n_members:
            summaries = Summaries(request)
            on_trial = summaries.on_trial("summaries") + summaries.on_trial("trends")
            on_trial += positions.of_series(request.items, request.allow_nan)
            members += [replace(member, weight=UNTRIED) for member in on_trial]
        return despiked(members, request.items, request, ordered=True)

    def limits(self, items: Items) -> list[Member]:
        return [Member([], ChannelLimits(), sparse=True)]

    def filled_lengths(self, items: Items) -> Array:
        return unpadded_lengths(pack_frames(items, count_channels(items), allow_nan=True))

    def can_cut(self, items: Items) -> bool:
        return True

    def missing(self, items: Items) -> Callable[[Items], Array]:
        return partial(_missing_values, count_channels(items))

    def baseline(self, items: Items) -> Baseline:
        return Baseline("summary statistics", partial(summary_statistics, count_channels(items)))


def _missing_values(n_channels: int, items: Items) -> Array:
    """Padding at the start counts too. Unlike that at the end, no cut removes it."""
    batch = pack_frames(items, n_channels, allow_nan=True)
    batch.refuse_empty()
    marks = np.isnan(batch.values) | padding(batch, at_start=True)[:, None]
    return missing_pattern(batch.with_values(marks))


class Family(NamedTuple):
    """Members on one view, averaged down to about `steps`. `weight` is theirs in the kernel."""

    view: type[View] | None
    steps: float
    fraction_of_members: float
    weight: float


FAMILIES = [
    Family(None, np.inf, 0.2, 0.6),
    Family(None, 160, 0.22, 0.5),
    Family(None, 60, 0.24, 0.5),
    Family(Spectrum, 128, 0.2, 0.5),
    Family(RunningSum, 96, 0.14, 0.2),
]
# The weights of two members that read every channel.
LEVELS, SHAPES = 0.05, 0.08
# From this many channels on, one member is a Gaussian with a full covariance of up to so many. Its
# weight grows with its parameters, and equals 1 at `EVEN_CHANNELS`.
MANY_CHANNELS, MOST_CHANNELS, EVEN_CHANNELS = 8, 200, 20


@dataclass
class Design:
    """One member. Its default is the plain one, which is best when the classes are simple."""

    full_covariance: bool = False
    standardised: bool = False
    ranked_before: bool = False
    ranked_after: bool = False
    mixed_dilations: bool = False
    differences_only: bool = False
    timed: bool = False
    left_right: bool = False
    n_differences: int = 0
    n_states: int = 4
    # From 0 to 1, on a log scale up to the longest dilation.
    reach: float = 0.0


# In each family, this fraction of the members has each trait.
FREQUENCIES = {
    "full_covariance": 0.6,
    "standardised": 0.25,
    "ranked_before": 0.25,
    "ranked_after": 0.3,
    "mixed_dilations": 0.4,
    "differences_only": 0.2,
    "timed": 0.5,
    "left_right": 0.45,
}
# The members take these values equally often.
CHOICES = {"n_differences": (1, 2, 3, 4), "n_states": (4, 8, 8, 16, 16)}
# By whether its covariance is full: the most channels and states that an HMM has.
WIDEST, MOST_STATES = {False: 36, True: 16}, {False: 16, True: 8}
# The longest dilation is the median length over this.
LENGTHS_PER_DILATION = 6


def series_members(request: Request) -> list[Member]:
    items = request.items
    assert isinstance(items, Packed)
    channels, length = _moving_channels(items), float(np.median(items.batch.sequence_lengths))
    others = [request.levels(LEVELS), Member([], Shapes(), SHAPES, sparse=True)]
    if len(channels) >= MANY_CHANNELS and not _has_scattered_gaps(items):
        others.append(_connectivity(channels, items.batch.values.shape[1], request))
    others = others[: request.n_members // 3]
    ends = np.cumsum([family.fraction_of_members for family in FAMILIES])
    counts = np.diff(np.ceil(ends / ends[-1] * (request.n_members - len(others))), prepend=0)
    maker = _ChainMaker(channels, request.rng, keep_long=request.purpose == "novelty")
    families = []
    for family, count in zip(FAMILIES, counts.astype(int).tolist(), strict=True):
        views = [family.view()] if family.view else []
        steps = length / 2 if family.view is Spectrum else length
        if steps >= 1.5 * family.steps:
            views.append(Averaged(steps / family.steps))
            steps = family.steps
        encoders = maker.encoders(count, steps)
        members = [Member(views, encoder, shared=len(views)) for encoder in encoders]
        families.append((family.weight, members))
    return in_turns([weighed(families), others])


def _moving_channels(items: Packed) -> Array:
    """A channel with one value in training shows nothing, and any other would swamp a score."""
    values = items.batch.values
    moving = np.flatnonzero(np.fmax.reduce(values) > np.fmin.reduce(values))
    return moving if len(moving) else np.arange(values.shape[1])


def _has_scattered_gaps(items: Packed) -> bool:
    """A full covariance costs a factorisation for each pattern of gaps; whole steps are one."""
    gaps = np.isnan(items.batch.values)
    return bool((gaps.any(axis=1) != gaps.all(axis=1)).mean() > 0.001)


def _connectivity(channels: Array, n_channels: int, request: Request) -> Member:
    """How all the channels move together, whitened by the closed-form information."""
    chosen = np.sort(request.rng.permutation(channels)[:MOST_CHANNELS]).tolist()
    views = [ChannelSubset(chosen)] if len(chosen) < n_channels else []
    emission = Gaussian("full", variance_floor=0.1, allow_nan=request.allow_nan)
    model = HMM(1, emission, max_iter=1, random_state=request.seed)
    encoder = FisherVector(model, information="analytic", length_norm=True, norm=request.norm)
    return Member(views, encoder, (len(chosen) / EVEN_CHANNELS) ** 2)


class _ChainMaker:
    """It deals channels from one shuffled deck after another, so all are read equally often."""

    def __init__(self, channels: Array, rng: np.random.Generator, keep_long: bool) -> None:
        self.channels, self.rng, self.keep_long = channels, rng, keep_long
        self.deck: list[int] = []

    def encoders(self, count: int, length: float) -> Iterator[ChainVector]:
        n_channels = len(self.channels)
        for index, design in enumerate(self._designs(count)):
            full = design.full_covariance
            wanted = max(round(self.rng.uniform(0.5, 1) * n_channels), 1)
            if index == 0:
                design, wanted = Design(full), n_channels
            elif full and n_channels > WIDEST[full] // 2 and index % 2:
                # With many channels, a full covariance is better spent on how they move together.
                design = replace(design, n_differences=0)
            channels = self._channels(min(wanted, WIDEST[full] // (design.n_differences + 1)))
            derived = self._derived(design, channels, max(length / LENGTHS_PER_DILATION, 1))
            n_states, seed = min(design.n_states, MOST_STATES[full]), int(self.rng.integers(2**31))
            yield ChainVector(
                derived, n_states, full, design.left_right, seed, keep_long=self.keep_long
            )

    def _designs(self, count: int) -> list[Design]:
        """A Latin hypercube, so that each trait has its frequency however few the members are."""

        def draws() -> Array:
            return (self.rng.permutation(count) + self.rng.random(count)) / max(count, 1)

        traits = {name: draws() < frequency for name, frequency in FREQUENCIES.items()}
        traits["reach"] = draws()
        for name, values in CHOICES.items():
            traits[name] = np.take(values, (draws() * len(values)).astype(int))
        return [
            Design(**{name: column[index].item() for name, column in traits.items()})
            for index in range(count)
        ]

    def _channels(self, count: int) -> list[int]:
        chosen: set[int] = set()
        while len(chosen) < count:
            self.deck = self.deck or self.rng.permutation(self.channels).tolist()
            chosen.add(self.deck.pop())
        return sorted(chosen)

    def _derived(self, design: Design, channels: list[int], longest: float) -> Derived:
        count = design.n_differences
        orders, reaches = np.arange(1, count + 1), np.full(count, design.reach)
        if design.mixed_dilations:
            orders, reaches = self.rng.integers(1, 3, count), self.rng.random(count)
        differences = np.c_[orders, np.rint(longest**reaches).astype(int)].tolist()
        return Derived(
            channels,
            design.standardised,
            design.ranked_before,
            differences,
            keep_values=not (design.differences_only and count),
            ranked_after=design.ranked_after,
            timed=design.timed,
        )
