"""The default ensemble for symbol sequences: gapped contexts, motifs, positions and states."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.alphabet import Alphabet
from ..data.collection import Items
from ..emissions import Categorical
from ..encoders.kmers import HashedKmers
from ..encoders.limits import SymbolLimits
from ..encoders.vector import FisherVector
from ..models.hmm import HMM
from ..models.motif import MotifHMM
from ..views import BothStrands
from .members import Member, in_turns, weighed
from .request import Request

# Each family's share of the kernel. Positions count for more if all items have one length.
SHARES = {"words": 1.0, "motifs": 1.0, "positions": 1.0, "stretches": 0.3, "states": 0.3}
# The share of the members that are words, and motifs.
WORDS, MOTIFS = 5 / 9, 1 / 4
# Width and context of the motifs, in turn; states and context of the ergodic models.
MOTIF_SHAPES = [(20, 1), (10, 2), (15, 1), (12, 1)]
STATE_SHAPES = [(2, 3), (4, 2), (8, 1), (16, 0)]
# Contexts are as long as these numbers of emission parameters allow.
SMALL, LARGE = 2048, 12_000
LONGEST_CONTEXT, MOST_POSITIONS, MOST_STRETCHES = 6, 256, 24
TRAINING_STEPS = 200_000
# With this many bases, two words in three are 6 bases out of 13, in a family of their own.
ENOUGH_FOR_LONG_WORDS, LONG_WORD, LONG_REACH = 400_000, 6, 13
LONG_WORDS_SHARE = 8.0
LENGTH, MOST_MOTIF_GAIN = 0.02, 2.0
# Words that are too many to have a parameter each are hashed: by their lags and places, with their
# shares of the kernel. Past this many tokens, that is all the words.
HASHED = [((0,), 1, 1.0), ((0, 1), 1, 1.0), ((0, 1, 2), 1, 0.3), ((0, 2), 1, 0.3), ((0,), 6, 0.2)]
HASHED_SIZE, MOST_TOKENS = 8192, 100


def symbol_members(request: Request) -> list[Member]:
    alphabet = Alphabet.resolve("auto", request.items)
    if len(alphabet.symbols) < 2:
        raise ValueError(f"The items hold only one symbol, {alphabet.symbols!r}.")
    size, lengths = len(alphabet.symbols), request.items.lengths
    hashed = [
        Member([], HashedKmers(lags, HASHED_SIZE, n_places), share, sparse=True)
        for lags, n_places, share in HASHED
        if size > MOST_TOKENS or size ** len(lags) > SMALL
    ]
    length = [replace(request.levels(), weight=LENGTH)] * bool(lengths.min() < lengths.max())
    chains = [] if size > MOST_TOKENS else _chains(request, alphabet)
    return in_turns([chains, hashed, length])[: request.n_members]


def symbol_limits(items: Items) -> list[Member]:
    return [Member([], SymbolLimits(), sparse=True)]


def _chains(request: Request, alphabet: Alphabet) -> list[Member]:
    families, lengths = _Families(alphabet, request.rng, request.strands), request.items.lengths
    words = families.words(int(request.n_members * WORDS + 1e-9))
    enough = alphabet.name in ("dna", "rna") and lengths.sum() >= ENOUGH_FOR_LONG_WORDS
    long = families.long_words(2 * len(words) // 3 * enough)
    words = words[: len(words) - len(long)]
    motifs, states = families.motifs(int(request.n_members * MOTIFS)), families.states()
    if request.strands == "both":
        # Left free, the best motif takes nearly all, and starves the words that decide the rest.
        words, long = ([replace(own, least_gain=1.0) for own in part] for part in (words, long))
        motifs = [replace(own, most_gain=MOST_MOTIF_GAIN) for own in motifs]
    # Where either strand may be given, exact positions say little for their cost.
    if lengths.min() == lengths.max() <= MOST_POSITIONS and request.strands != "both":
        places = SHARES["positions"], families.in_a_row(int(lengths.max()), "positional")
    else:
        n_states = int(np.clip(np.median(lengths) // 3, 2, MOST_STRETCHES))
        places = SHARES["stretches"], families.in_a_row(n_states, "left-right")
    chosen = [(SHARES["words"], words), (SHARES["motifs"], motifs), places]
    return weighed([*chosen, (SHARES["states"], states), (LONG_WORDS_SHARE, long)])


@dataclass
class _Families:
    """Unless `strands` settles it, words and motifs read both strands of DNA, and the rest one."""

    alphabet: Alphabet
    rng: np.random.Generator
    strands: str

    def words(self, count: int) -> list[Member]:
        """One state with a gapped context counts gapped words."""
        order = min(max(self._context(1, SMALL), min(self._context(1), 1)), LONGEST_CONTEXT)
        contexts = [list(range(1, n + 1)) for n in range(max(order, 0), -1, -1)][:3]
        for _ in range(count - len(contexts) if order > 0 else 0):
            reach = self.rng.integers(order + 1, 2 * order + 3)
            lags = sorted((1 + self.rng.permutation(reach)[:order]).tolist())
            contexts += [lags] * (lags not in contexts)
        return [self._member(_hmm(1, lags), both_strands=True) for lags in contexts]

    def long_words(self, count: int) -> list[Member]:
        gapped = (1 + self.rng.permutation(LONG_REACH - 1)[: LONG_WORD - 1] for _ in range(count))
        return [self._member(_hmm(1, sorted(own.tolist())), both_strands=True) for own in gapped]

    def motifs(self, count: int) -> list[Member]:
        members = []
        for rank in range(count if self._context(MOTIF_SHAPES[0][0] + 1) >= 0 else 0):
            width, context = MOTIF_SHAPES[rank % len(MOTIF_SHAPES)]
            context = min(context, max(self._context(width + 1, SMALL), 0))
            motif = MotifHMM(width, rank * 2 // 3, context, max_iter=15, max_steps=TRAINING_STEPS)
            members.append(self._member(motif, both_strands=True))
        return members

    def states(self) -> list[Member]:
        shapes = [(n, min(context, self._context(n))) for n, context in STATE_SHAPES]
        return [self._member(_hmm(n, context)) for n, context in shapes if context >= 0]

    def in_a_row(self, n_states: int, topology: str) -> list[Member]:
        contexts = range(min(self._context(n_states), 2) + 1)
        return [self._member(_hmm(n_states, context, topology)) for context in contexts]

    def _context(self, n_states: int, limit: int = LARGE) -> int:
        """The longest context that `limit` parameters allow; below 0 if even none is too long."""
        return int(np.log(limit / n_states) / np.log(len(self.alphabet.symbols)) + 1e-9) - 1

    def _member(self, model: Any, *, both_strands: bool = False) -> Member:
        seed = int(self.rng.integers(2**31))
        model.set_params(alphabet=self.alphabet.name or "auto", random_state=seed)
        both_strands = self.strands == "both" or (both_strands and self.strands == "auto")
        views = [BothStrands()] if both_strands and self.alphabet.name == "dna" else []
        encoder = FisherVector(model, length_norm=True, power=0.5, norm="l2")
        return Member(views, encoder, shared=len(views))


def _hmm(n_states: int, context: Any, topology: str = "ergodic") -> HMM:
    if n_states == 1 or topology == "positional":
        return HMM(n_states, Categorical(context), topology, max_iter=1)
    return HMM(n_states, Categorical(context), topology, max_iter=10, max_steps=TRAINING_STEPS)
