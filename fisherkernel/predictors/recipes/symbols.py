"""The default ensemble for symbol sequences: gapped contexts, motifs, positions and states."""

from itertools import zip_longest
from typing import Any

import numpy as np

from ...data.alphabet import Alphabet
from ...data.collection import Items, item_lengths
from ...emissions import Categorical
from ...encoders.vector import FisherVector
from ...models.hmm import HMM
from ...models.motif import MotifHMM
from ...views import BothStrands
from ..members import Member

N_MEMBERS = 36
# Contexts are as long as these numbers of emission parameters allow.
_GAPPED_SIZE = 2048
_MEMBER_SIZE = 12_000
_MOST_POSITIONS = 256
_TRAINING_STEPS = 200_000


def symbol_members(items: Items, n_members: int, rng: np.random.Generator) -> list[Member]:
    alphabet = Alphabet.resolve("auto", items)
    size, lengths = len(alphabet.symbols), item_lengths(items)
    if len(alphabet.symbols) < 2:
        raise ValueError(f"The items hold only one symbol, {alphabet.symbols!r}.")
    two_strands = alphabet.name == "dna"

    def longest_context(n_states: int, limit: int = _MEMBER_SIZE) -> int:
        return int(np.log(limit / n_states) / np.log(size) + 1e-9) - 1

    def member(model: HMM, *, both_strands: bool = False) -> Member:
        model.set_params(alphabet=alphabet.name or "auto", random_state=int(rng.integers(2**31)))
        views = [BothStrands()] if both_strands and two_strands else []
        return Member(views, FisherVector(model, length_norm=True, power=0.5, norm="l2"))

    def hmm(n_states: int, context: Any, topology: str = "ergodic") -> HMM:
        if n_states == 1 or topology == "positional":
            return HMM(n_states, Categorical(context), topology, max_iter=1)
        return HMM(n_states, Categorical(context), topology, max_iter=10, max_steps=_TRAINING_STEPS)

    # One state with a gapped context counts gapped words.
    order = min(max(longest_context(1, _GAPPED_SIZE), min(longest_context(1), 1)), 6)
    words = [list(range(1, n + 1)) for n in range(max(order, 0), -1, -1)][:3]
    for _ in range(n_members * 5 // 9 - len(words) if order > 0 else 0):
        reach = rng.integers(order + 1, 2 * order + 3)
        lags = sorted((1 + rng.permutation(reach)[:order]).tolist())
        words += [lags] * (lags not in words)
    gapped = [member(hmm(1, lags), both_strands=True) for lags in words]

    shapes = [(20, 1), (10, 2), (15, 1), (12, 1)]
    motifs = []
    for rank in range(n_members // 4 if longest_context(21) >= 0 else 0):
        width, context = shapes[rank % len(shapes)]
        context = min(context, max(longest_context(width + 1, _GAPPED_SIZE), 0))
        motif = MotifHMM(width, rank * 2 // 3, context, max_iter=15, max_steps=_TRAINING_STEPS)
        motifs.append(member(motif, both_strands=True))

    # These read one strand, since a class may depend on direction.
    states = [
        member(hmm(n_states, min(context, longest_context(n_states))))
        for n_states, context in [(2, 3), (4, 2), (8, 1), (16, 0)]
        if longest_context(n_states) >= 0
    ]
    aligned = lengths.min() == lengths.max() and lengths.max() <= _MOST_POSITIONS
    n_states = int(lengths.max()) if aligned else int(np.clip(np.median(lengths) // 3, 2, 24))
    places = [
        member(hmm(n_states, context, "positional" if aligned else "left-right"))
        for context in range(min(longest_context(n_states), 2) + 1)
    ]

    shares = [1.0, 1.0, 1.0 if aligned else 0.3, 0.3]
    families = [gapped, motifs, places, states]
    for family, share in zip(families, shares, strict=True):
        for one in family:
            one.weight = share / len(family)
    # In turns, so that any first few represent every family.
    return [one for turn in zip_longest(*families) for one in turn if one is not None][:n_members]
