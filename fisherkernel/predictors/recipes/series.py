"""The default ensemble for numeric series: small HMMs, each on another random view."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...data.batch import Packed
from ...emissions import Gaussian
from ...encoders.summaries import Shapes
from ...encoders.vector import FisherVector
from ...models.hmm import HMM
from ...views import ChannelSubset, Differences, RankNormalizer, Standardizer, TimeChannel
from ..members import Member, weighed
from .request import Request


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


# Exactly this share of the members has each trait.
SHARES = {
    "full_covariance": 0.25,
    "standardised": 0.25,
    "ranked_before": 0.25,
    "ranked_after": 0.3,
    "mixed_dilations": 0.4,
    "differences_only": 0.2,
    "timed": 0.5,
    "left_right": 0.2,
}
# The members take these values equally often.
CHOICES = {"n_differences": (1, 2, 3, 4), "n_states": (4, 8, 8, 16, 16)}
# By whether its covariance is full: the most channels and states that an HMM has.
WIDEST, MOST_STATES = {False: 36, True: 16}, {False: 16, True: 8}
# The longest dilation is the median length over this.
LENGTHS_PER_DILATION = 6
# The shares of the kernel, beside the HMMs' 1, of two members that read every channel.
LEVELS, SHAPES = 0.03, 0.05
TRAINING: Any = {"max_iter": 4, "tol": 0, "max_steps": 8000}


def series_members(request: Request) -> list[Member]:
    summaries = [replace(request.levels(), weight=LEVELS), Member([], Shapes(), SHAPES, True)]
    summaries = summaries[: request.n_members // 3]
    first, *others = weighed([(1.0, _chains(request, request.n_members - len(summaries)))])
    return [first, *summaries, *others]


def _dealt(n_channels: int, rng: np.random.Generator) -> Iterator[int]:
    """Channels from one shuffled deck after another, so that all are read equally often."""
    while True:
        yield from rng.permutation(n_channels).tolist()


def _chains(request: Request, count: int) -> list[Member]:
    items, rng = request.items, request.rng
    assert isinstance(items, Packed)
    n_channels = items.batch.values.shape[1]
    longest = max(float(np.median(np.diff(items.batch.offsets))) / LENGTHS_PER_DILATION, 1)
    # Marginalising a full covariance costs a factorisation for each pattern of gaps.
    shares = SHARES | {"full_covariance": 0} if request.allow_nan else SHARES
    traits: Any = {
        name: rng.permutation(count) + 0.5 < share * count for name, share in shares.items()
    }
    traits |= {name: rng.permutation(np.resize(own, count)) for name, own in CHOICES.items()}
    traits["reach"] = (rng.permutation(count) + rng.random(count)) / count
    members, deck = [], _dealt(n_channels, rng)
    for index in range(count):
        design = Design(**{name: column[index].item() for name, column in traits.items()})
        full, wanted = design.full_covariance, max(round(rng.uniform(0.5, 1) * n_channels), 1)
        if index == 0:
            design, wanted = Design(full), n_channels
        elif full and n_channels > WIDEST[full] // 2 and index % 2:
            # With many channels, a full covariance is better spent on how they move together.
            design = replace(design, n_differences=0)
        views = []
        if (wanted := min(wanted, WIDEST[full] // (design.n_differences + 1))) < n_channels:
            chosen: set[int] = set()
            while len(chosen) < wanted:
                chosen.add(next(deck))
            views.append(ChannelSubset(sorted(chosen)))
        members.append(Member(views + _views(design, longest, rng), _encoder(design, request)))
    return members


def _views(design: Design, longest: float, rng: np.random.Generator) -> list[Any]:
    views: list[Any] = [Standardizer()] * design.standardised
    views += [RankNormalizer()] * design.ranked_before
    if count := design.n_differences:
        mixed = rng.integers(1, 3, count).tolist(), rng.random(count)
        orders, reach = mixed if design.mixed_dilations else (count, design.reach)
        dilations = np.rint(longest**reach).astype(int).tolist()
        views.append(Differences(orders, dilations, keep_values=not design.differences_only))
    return views + [RankNormalizer()] * design.ranked_after + [TimeChannel()] * design.timed


def _encoder(design: Design, request: Request) -> FisherVector:
    full = design.full_covariance
    model = HMM(
        min(design.n_states, MOST_STATES[full]),
        Gaussian("full" if full else "diag", variance_floor=1e-5, allow_nan=request.allow_nan),
        "left-right" if design.left_right else "ergodic",
        random_state=int(request.rng.integers(2**31)),
        **TRAINING,
    )
    return FisherVector(model, length_norm=True, power=0.5, norm="l2")
