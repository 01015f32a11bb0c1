"""The default ensemble for numeric series: small HMMs, each on another random view."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._utils.types import Array
from ..data.batch import Packed
from ..data.collection import Items
from ..emissions import Gaussian
from ..encoders.chain_vector.derived import Derived
from ..encoders.chain_vector.vector import ChainVector
from ..encoders.limits import ChannelLimits
from ..encoders.summaries import Shapes
from ..encoders.vector import FisherVector
from ..models.hmm import HMM
from ..views import Averaged, ChannelSubset, RunningSum, Spectrum
from .members import Member, in_turns, weighed
from .request import Request
from .spikes import despiked


class Family(NamedTuple):
    """Members on one view, averaged down to about `steps`; with their shares of all."""

    view: Any
    steps: float
    share_of_members: float
    share_of_kernel: float


FAMILIES = [
    Family(None, np.inf, 0.2, 0.6),
    Family(None, 160, 0.22, 0.5),
    Family(None, 60, 0.24, 0.5),
    Family(Spectrum, 128, 0.2, 0.5),
    Family(RunningSum, 96, 0.14, 0.2),
]
# The shares of the kernel of two members that read every channel.
LEVELS, SHAPES = 0.05, 0.08
# From this many channels on, one member is a Gaussian with a full covariance of up to so many. Its
# share of the kernel grows with its parameters, and equals 1 at `EVEN_CHANNELS`.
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


# In each family, this share of the members has each trait.
SHARES = {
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


def despiked_series_members(request: Request) -> list[Member]:
    return despiked(series_members(request), request.items, request, ordered=True)


def series_limits(items: Items) -> list[Member]:
    return [Member([], ChannelLimits(), sparse=True)]


def series_members(request: Request) -> list[Member]:
    items = request.items
    assert isinstance(items, Packed)
    channels, length = _moving_channels(items), float(np.median(np.diff(items.batch.offsets)))
    others = [replace(request.levels(), weight=LEVELS), Member([], Shapes(), SHAPES, sparse=True)]
    if len(channels) >= MANY_CHANNELS and not _has_scattered_gaps(items):
        others.append(_connectivity(channels, items.batch.values.shape[1], request))
    others = others[: request.n_members // 3]
    ends = np.cumsum([family.share_of_members for family in FAMILIES])
    counts = np.diff(np.ceil(ends / ends[-1] * (request.n_members - len(others))), prepend=0)
    maker, families = _Maker(channels, request.rng), []
    for family, count in zip(FAMILIES, counts.astype(int).tolist(), strict=True):
        views = [family.view()] if family.view else []
        steps = length / 2 if family.view is Spectrum else length
        if steps >= 1.5 * family.steps:
            views, steps = [*views, Averaged(steps / family.steps)], family.steps
        members = [Member(views, own, shared=len(views)) for own in maker.encoders(count, steps)]
        families.append((family.share_of_kernel, members))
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
    encoder = FisherVector(model, information="analytic", length_norm=True, norm="l2")
    return Member(views, encoder, (len(chosen) / EVEN_CHANNELS) ** 2)


class _Maker:
    """It deals channels from one shuffled deck after another, so all are read equally often."""

    def __init__(self, channels: Array, rng: np.random.Generator) -> None:
        self.channels, self.n_channels = channels, len(channels)
        self.rng, self.deck = rng, list[int]()

    def encoders(self, count: int, length: float) -> Iterator[ChainVector]:
        def places() -> Any:
            """One in each of `count` equal parts of 0 to 1."""
            return (self.rng.permutation(count) + self.rng.random(count)) / max(count, 1)

        traits = {name: places() < share for name, share in SHARES.items()} | {"reach": places()}
        traits |= {
            name: np.take(own, (places() * len(own)).astype(int)) for name, own in CHOICES.items()
        }
        for index in range(count):
            design = Design(**{name: column[index].item() for name, column in traits.items()})
            full = design.full_covariance
            wanted = max(round(self.rng.uniform(0.5, 1) * self.n_channels), 1)
            if index == 0:
                design, wanted = Design(full), self.n_channels
            elif full and self.n_channels > WIDEST[full] // 2 and index % 2:
                # With many channels, a full covariance is better spent on how they move together.
                design = replace(design, n_differences=0)
            channels = self._channels(min(wanted, WIDEST[full] // (design.n_differences + 1)))
            derived = self._derived(design, channels, max(length / LENGTHS_PER_DILATION, 1))
            n_states, seed = min(design.n_states, MOST_STATES[full]), int(self.rng.integers(2**31))
            yield ChainVector(derived, n_states, full, design.left_right, seed)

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
            channels, design.standardised, design.ranked_before, differences,
            not (design.differences_only and count), design.ranked_after, design.timed,
        )  # fmt: skip
