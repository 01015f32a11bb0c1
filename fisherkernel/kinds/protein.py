"""Proteins: profiles of the training sequences, and alignments to them."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target

from .._utils.types import Array
from ..data.alphabet import Alphabet, biological_kind
from ..data.batch import parts_of
from ..data.collection import ItemError, Items
from ..data.symbols import Symbols, count_symbols
from ..duplicates.fingerprints import Fingerprints
from ..emissions import Categorical
from ..encoders.library import ProfileLibrary
from ..encoders.odds import LogOdds
from ..encoders.proteins import AlignmentScores, LengthBins
from ..encoders.vector import FisherVector
from ..models.hmm import HMM
from ..models.profile import hmmer
from ..models.profile.model import ProfileHMM
from ..models.profile.tilted import TiltedProfile
from . import positions
from .base import Request
from .detection import first_item
from .members import Member, in_turns, weighed, with_summaries
from .symbols import SymbolSequences, composition_and_length, holds_letters

# Each family's weight in the kernel, and the fraction of the members that are pairs.
_WEIGHTS = {"profiles": 4.0, "alignments": 5.3, "pairs": 1.0, "length": 0.3}
_PAIRS = 3 / 8
_SHARPNESS = 0.8
_LONGEST_SEED = 400
_MOST_COMPARED = 200
_ANCHORS_PER_MEMBER, _LONGEST_ANCHOR, _ANCHOR_RESIDUES = 48, 1000, 300_000
# In nats: about what the best of a few thousand unrelated sequences reaches.
_RELATED = 5.0
# Fewer letters than this, in one item or in all, could be peptides that look like DNA.
_LONG_ITEM, _MANY_LETTERS = 30, 50


class Proteins(SymbolSequences):
    name = "protein"
    n_members = 32
    has_homologues = True
    unit = "residues"

    def matches(self, items: Items) -> bool:
        if not holds_letters(first_item(items)):
            return False
        return biological_kind(count_symbols(items)) == "protein"

    def alphabet(self, items: Items) -> Alphabet:
        return Alphabet.named("protein")

    residues = alphabet

    def refuse_lookalikes(self, items: Items) -> None:
        """A, C, G and T are amino acids too."""
        packed = Symbols.of(items)
        packed.batch.refuse_empty()
        letters, codes = packed.used()
        upper, starts = np.char.upper(np.array(letters, str)), packed.batch.bounds[:-1]
        is_base = (np.isin(upper, [*base])[codes] for base in ("A", "C", "G", "TU", "N"))
        counts = np.array([np.add.reduceat(marks, starts, dtype=int) for marks in is_base])
        alike = counts.sum(axis=0) >= 0.95 * packed.lengths
        certain = alike & ((counts[:4] > 0).sum(axis=0) > 2) & (packed.lengths >= _LONG_ITEM)
        all_alike = alike.all() and counts[:4].any(axis=1).all()
        if certain.any() or (all_alike and packed.lengths.sum() >= _MANY_LETTERS):
            index = int(certain.argmax())
            raise ItemError(index, "holds nucleotides, but the model is for proteins.")

    def fingerprints(self, items: Items) -> Fingerprints:
        """Mutants are all nearly equal by design, so only those that are equal are duplicates."""
        fingerprints, scan = super().fingerprints(items), self.scan(items)
        return fingerprints._replace(tracks=()) if scan and scan.has_few_changes else fingerprints

    def is_seeded(self, items: Items) -> bool:
        return self.scan(items) is None

    def members(self, request: Request) -> list[Member]:
        self.alphabet(request.items).pack(request.items)
        if scan := request.supervision and self.scan(request.labelled):
            profile = ProfileHMM.from_sequence(scan.text, alphabet="protein")
            return [*positions.of_scan(scan), Member([], LogOdds(profile))]
        classes = _by_class(request.items, request.y, request.rng)
        n_pairs = int(request.n_members * _PAIRS)
        profiles = _profiles_of(classes, max(request.n_members - n_pairs - 2, 1), request.rng)
        families = {
            "profiles": [Member([], FisherVector(profile, power=0.5)) for profile in profiles],
            "alignments": [Member([], AlignmentScores(_anchors(classes, request)))],
            "pairs": [Member([], _pair_counts(lag, request)) for lag in range(1, n_pairs + 1)],
            "length": [Member([], LengthBins())],
        }
        members = weighed([(_WEIGHTS[name], family) for name, family in families.items()])
        if request.purpose != "novelty":
            return members
        # A protein that matches no profile has short scores, so the log-odds are a summary too.
        log_odds = Member([], ProfileLibrary(list(profiles)), sparse=True)
        summaries = [*self.limits(request.items), *composition_and_length(), log_odds]
        return with_summaries(members, summaries)


def _pair_counts(lag: int, request: Request) -> FisherVector:
    model = HMM(1, Categorical([lag]), alphabet="protein", max_iter=1, random_state=0)
    return FisherVector(model, length_norm=True, power=0.5, norm=request.norm)


def _anchors(classes: list[list[str]], request: Request) -> list[str]:
    seeds = in_turns(classes)[: _ANCHORS_PER_MEMBER * request.n_members]
    anchors = [_window(seed, request.rng, _LONGEST_ANCHOR) for seed in seeds]
    return anchors[: np.searchsorted(np.cumsum([*map(len, anchors)]), _ANCHOR_RESIDUES)]


def _profiles_of(
    classes: list[list[str]], count: int, rng: np.random.Generator
) -> list[TiltedProfile]:
    """A rare class is usually the family sought, and a large one the background."""
    weights = np.array([len(sequences) for sequences in classes]) ** -0.5
    # The profiles are dealt as seats are under D'Hondt's rule.
    turns = np.argsort(np.outer(1 / weights, np.arange(1, count + 1)), axis=None, kind="stable")
    counts = np.bincount(turns[:count] // count, minlength=len(classes))
    pairs = zip(classes, counts, strict=True)
    return in_turns([_profiles(sequences[:_MOST_COMPARED], n, rng) for sequences, n in pairs])


def _by_class(items: Items, y: Any, rng: np.random.Generator) -> list[list[str]]:
    """Each class's distinct sequences in a random order, the smallest class first."""
    labelled = y is not None and type_of_target(y) in ("binary", "multiclass")
    labels = np.ravel(y).tolist() if labelled else [0] * len(items)
    classes: dict[object, set[str]] = {}
    for item, label in zip(items, labels, strict=False):
        classes.setdefault(label, set()).add("".join(parts_of(item)[0]).upper())
    ordered = sorted(map(sorted, classes.values()), key=len)
    return [[texts[index] for index in rng.permutation(len(texts))] for texts in ordered]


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
