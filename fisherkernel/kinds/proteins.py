"""The default ensemble for proteins: profiles of the training sequences, and alignments to them."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target

from .._utils.types import Array
from ..data.alphabet import Alphabet
from ..data.batch import parts_of
from ..data.collection import Items
from ..emissions import Categorical
from ..encoders.proteins import AlignmentScores, LengthBins
from ..encoders.vector import FisherVector
from ..models.hmm import HMM
from ..models.profile import hmmer
from ..models.profile.tilted import TiltedProfile
from .members import Member, in_turns, weighed
from .request import Request

# Each family's share of the kernel, and the share of the members that are pairs.
SHARES = {"profiles": 4.0, "alignments": 5.3, "pairs": 1.0, "length": 0.3}
PAIRS = 3 / 8
_SHARPNESS = 0.8
_LONGEST_SEED = 400
_MOST_COMPARED = 200
_ANCHORS_PER_MEMBER, _LONGEST_ANCHOR, _ANCHOR_RESIDUES = 48, 1000, 300_000
# In nats: about what the best of a few thousand unrelated sequences reaches.
_RELATED = 5.0


def protein_members(request: Request) -> list[Member]:
    items, n_members, rng = request.items, request.n_members, request.rng
    Alphabet.named("protein").pack(items)
    classes = _by_class(items, request.y, rng)
    n_pairs = int(n_members * PAIRS)
    n_profiles = max(n_members - n_pairs - 2, 1)
    # A rare class is usually the family sought, and a large one the background.
    shares = np.array([len(own) for own in classes]) ** -0.5
    turns = np.argsort(np.outer(1 / shares, np.arange(1, n_profiles + 1)), axis=None, kind="stable")
    counts = np.bincount(turns[:n_profiles] // n_profiles, minlength=len(classes))
    built = [
        _profiles(own[:_MOST_COMPARED], n, rng) for own, n in zip(classes, counts, strict=True)
    ]
    profiles = [FisherVector(profile, power=0.5) for profile in in_turns(built)]

    seeds = in_turns(classes)[: _ANCHORS_PER_MEMBER * n_members]
    anchors = [_window(seed, rng, _LONGEST_ANCHOR) for seed in seeds]
    anchors = anchors[: np.searchsorted(np.cumsum([*map(len, anchors)]), _ANCHOR_RESIDUES)]
    pairs = [
        FisherVector(
            HMM(1, Categorical([lag]), alphabet="protein", max_iter=1, random_state=0),
            length_norm=True, power=0.5, norm="l2",
        )
        for lag in range(1, n_pairs + 1)
    ]  # fmt: skip
    encoders: list[list[Any]] = [profiles, [AlignmentScores(anchors)], pairs, [LengthBins()]]
    families = [[Member([], encoder) for encoder in own] for own in encoders]
    return weighed(list(zip(SHARES.values(), families, strict=True)))


def _by_class(items: Items, y: Any, rng: np.random.Generator) -> list[list[str]]:
    """Each class's distinct sequences in a random order, the smallest class first."""
    labelled = y is not None and type_of_target(y) in ("binary", "multiclass")
    classes: dict[Any, set[str]] = {}
    for item, label in zip(
        items, np.ravel(y).tolist() if labelled else [0] * len(items), strict=False
    ):
        classes.setdefault(label, set()).add("".join(parts_of(item)[0]).upper())
    ordered = sorted(map(sorted, classes.values()), key=len)
    return [[own[index] for index in rng.permutation(len(own))] for own in ordered]


def _window(sequence: str, rng: np.random.Generator, longest: int = _LONGEST_SEED) -> str:
    start = rng.integers(max(len(sequence) - longest, 0) + 1)
    return sequence[start : start + longest]


def _tilted(profile: hmmer.Profile) -> TiltedProfile:
    return TiltedProfile.around(profile, _SHARPNESS)


def _profiles(sequences: list[str], count: int, rng: np.random.Generator) -> list[TiltedProfile]:
    """Each grows from the sequence that those before it match least, and from its relatives."""
    best: Array = np.full(len(sequences), -np.inf)
    profiles = []
    for _ in range(min(count, len(sequences))):
        chosen = int(best.argmin())
        seed = _window(sequences[chosen], rng)
        profile = _tilted(hmmer.from_sequence(seed, "protein"))
        odds = profile.log_likelihood(sequences)
        relatives = [s for s, value in zip(sequences, odds, strict=True) if value > _RELATED]
        if len(relatives) > 1:
            profile = _tilted(hmmer.from_unaligned(relatives, seed, "protein", rounds=1))
        best = np.maximum(best, odds)
        best[chosen] = np.inf
        profiles.append(profile)
    return profiles
