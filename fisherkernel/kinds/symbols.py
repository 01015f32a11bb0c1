"""Sequences of symbols, such as DNA or tokens: gapped k-mers, motifs, positions and states."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._utils.errors import input_error
from .._utils.types import Array, Item
from ..data.alphabet import Alphabet
from ..data.batch import parts_of
from ..data.collection import Items
from ..data.numeric import first_value, holds_integers, is_symbolic, pack_frames
from ..data.scans import Scan
from ..data.symbols import Symbols
from ..duplicates.fingerprints import Fingerprints, of_symbols
from ..emissions import Categorical
from ..encoders.kmers import HashedKmers
from ..encoders.limits import SymbolLimits
from ..encoders.summaries import Levels
from ..encoders.vector import FisherVector
from ..models.hmm import HMM
from ..models.motif import MotifHMM
from ..views import BothStrands
from . import positions
from .base import Kind, Request
from .detection import first_item, inspected
from .members import Member, in_turns, weighed, with_summaries
from .plain import Baseline, kmer_counts, missing_pattern, padding, unpadded_lengths

# Each family's weight in the kernel. Positions count for more if all items have one length.
_WEIGHTS = {
    "k-mers": 1.0, "long k-mers": 8.0, "motifs": 1.0, "positions": 1.0, "stretches": 0.3,
    "states": 0.3, "length": 0.02,
}  # fmt: skip
# The fractions of the members that are k-mers, and motifs.
_KMERS, _MOTIFS = 5 / 9, 1 / 4
# Width and context of the motifs, in turn; states and context of the ergodic models.
_MOTIF_SHAPES = [(20, 1), (10, 2), (15, 1), (12, 1)]
_STATE_SHAPES = [(2, 3), (4, 2), (8, 1), (16, 0)]
# Contexts are as long as these numbers of emission parameters allow.
_SMALL, _LARGE = 2048, 12_000
_LONGEST_CONTEXT, _MOST_POSITIONS, _MOST_STRETCHES = 6, 256, 24
_TRAINING_STEPS = 200_000
# With this many bases, two k-mers in three are 6 bases out of 13, in a family of their own.
_ENOUGH_FOR_LONG_KMERS, _LONG_KMER, _LONG_REACH = 400_000, 6, 13
_MOST_MOTIF_GAIN = 2.0
# k-mers that are too many to have a parameter each are hashed: by their lags and places, with their
# weights in the kernel. Past this many tokens, that is all the k-mers.
_HASHED = [((0,), 1, 1.0), ((0, 1), 1, 1.0), ((0, 1, 2), 1, 0.3), ((0, 2), 1, 0.3), ((0,), 6, 0.2)]
_HASHED_SIZE, _MOST_TOKENS = 8192, 100
# Integers of so few values, in so many items, are symbols.
_FEW_SYMBOLS, _SAMPLED_ITEMS = 20, 2000
# The baseline's k is the largest that gives at most so many k-mers.
_PLAIN_KMERS = 500


class SymbolSequences(Kind):
    name = "symbols"
    n_members = 38
    symbolic = True
    unit = "symbols"

    def matches(self, items: Items) -> bool:
        item = first_item(items)
        if is_symbolic(item):
            return True
        return holds_integers(item) and items.on_sample(_are_tokens, _SAMPLED_ITEMS)

    def residues(self, items: Items) -> Alphabet | None:
        return inspected(items, _residues)

    def pack(self, items: Items, n_channels: int | None, allow_nan: bool) -> Symbols:
        packed = Symbols.of(items)
        packed.batch.refuse_empty()
        self.refuse_lookalikes(packed)
        return packed

    def alphabet(self, items: Items) -> Alphabet | None:
        alphabet = Alphabet.resolve("auto", items)
        return alphabet if len(alphabet.symbols) <= _MOST_TOKENS else None

    def scan(self, items: Items) -> Scan | None:
        residues = self.residues(items)
        return inspected(items, partial(Scan.of, alphabet=residues)) if residues else None

    def fingerprints(self, items: Items) -> Fingerprints:
        return of_symbols(items)

    def members(self, request: Request) -> list[Member]:
        alphabet, lengths = Alphabet.resolve("auto", request.items), request.items.lengths
        size = len(alphabet.symbols)
        if size < 2:
            raise ValueError(f"The items hold only one symbol, {alphabet.symbols!r}.")
        chains = _Chains(alphabet, request).members() if size <= _MOST_TOKENS else []
        hashed = [
            Member([], HashedKmers(lags, _HASHED_SIZE, n_places), weight, sparse=True)
            for lags, n_places, weight in _HASHED
            if size > _MOST_TOKENS or size ** len(lags) > _SMALL
        ]
        length = [request.levels(_WEIGHTS["length"])] if lengths.min() < lengths.max() else []
        members = in_turns([chains, hashed, length])[: request.n_members]
        if request.purpose != "novelty":
            scan = request.supervision and self.scan(request.labelled)
            return in_turns([positions.of_scan(scan), members]) if scan else members
        if not chains:
            return with_summaries(members, self.limits(request.items))
        # The composition and the length are the summaries, and all the rest is one part.
        members = [replace(member, sparse=False) for member in members]
        return with_summaries(members, self.limits(request.items) + composition_and_length())

    def limits(self, items: Items) -> list[Member]:
        return [Member([], SymbolLimits(), sparse=True)]

    def filled_lengths(self, items: Items) -> Array:
        return unpadded_lengths(Symbols.of(items).batch)

    def can_cut(self, items: Items) -> bool:
        return True

    def missing(self, items: Items) -> Callable[[Items], Array]:
        return partial(_masked_symbols, self.residues(items))

    def baseline(self, items: Items) -> Baseline:
        alphabet = inspected(items, partial(Alphabet.resolve, "auto"))
        k = max(int(np.log(_PLAIN_KMERS) / np.log(max(len(alphabet.symbols), 2))), 1)
        return Baseline("k-mer counts", partial(kmer_counts, k, bool(alphabet.name)))


def _masked_symbols(residues: Alphabet | None, items: Items) -> Array:
    batch = Symbols.of(items).batch
    batch.refuse_empty()
    marks = padding(batch, at_start=True)
    if residues is not None:
        marks |= residues.pack(items).values >= len(residues.symbols)
    return missing_pattern(batch.with_values(marks[:, None]))


def composition_and_length() -> list[Member]:
    composition = FisherVector(HMM(1, "categorical", random_state=0), length_norm=True)
    return [Member([], composition, sparse=True), Member([], Levels(), sparse=True)]


def holds_letters(item: Item) -> bool:
    """Only such items can be residues, so the tokens of others need not be counted."""
    sequence = parts_of(item)[0]
    if isinstance(sequence, str | bytes):
        return True
    return is_symbolic(sequence) and len(first_value(sequence)) == 1


def _residues(items: Items) -> Alphabet | None:
    if not holds_letters(first_item(items)):
        return None
    alphabet = Alphabet.resolve("auto", items)
    return alphabet if alphabet.name else None


def _are_tokens(integers: Items) -> bool:
    batch = pack_frames(integers, 1, allow_nan=True)
    values = batch.values.ravel()
    if values.min() < 0 or (values != np.floor(values)).any():
        return False
    if len(np.unique(values)) <= _FEW_SYMBOLS:
        return True
    # A sampled signal moves less from one step to the next than arbitrary codes do.
    changes = values - batch.shifted(1).ravel()
    if changes.any() and np.mean(changes[changes != 0] ** 2) < values.var():
        return False
    raise input_error(
        "The items are integers that could be token ids or measurements.",
        "Say which with {kind=symbols} or {kind=series}.",
    )


@dataclass
class _Chains:
    """Unless `strands` settles it, k-mers and motifs read both strands of DNA, and the rest one."""

    alphabet: Alphabet
    request: Request

    def members(self) -> list[Member]:
        lengths, n_members = self.request.items.lengths, self.request.n_members
        kmers, long_kmers = self._kmers(int(n_members * _KMERS + 1e-9)), []
        if self.alphabet.name in ("dna", "rna") and lengths.sum() >= _ENOUGH_FOR_LONG_KMERS:
            long_kmers = [self._long_kmer() for _ in range(2 * len(kmers) // 3)]
            kmers = kmers[: len(kmers) - len(long_kmers)]
        motifs, states = self._motifs(int(n_members * _MOTIFS)), self._states()
        either_strand = self.request.strands == "both"
        if either_strand:
            # Left free, the best motif takes nearly all, and starves the k-mers that do the rest.
            kmers = [replace(member, least_gain=1.0) for member in kmers]
            long_kmers = [replace(member, least_gain=1.0) for member in long_kmers]
            motifs = [replace(member, most_gain=_MOST_MOTIF_GAIN) for member in motifs]
        families = {"k-mers": kmers, "motifs": motifs}
        # Where either strand may be given, exact positions say little for their cost.
        if lengths.min() == lengths.max() <= _MOST_POSITIONS and not either_strand:
            families["positions"] = self._in_a_row(int(lengths.max()), "positional")
        else:
            n_states = int(np.clip(np.median(lengths) // 3, 2, _MOST_STRETCHES))
            families["stretches"] = self._in_a_row(n_states, "left-right")
        families |= {"states": states, "long k-mers": long_kmers}
        return weighed([(_WEIGHTS[name], family) for name, family in families.items()])

    def _kmers(self, count: int) -> list[Member]:
        """One state with a gapped context counts gapped k-mers."""
        rng = self.request.rng
        order = min(max(self._context(1, _SMALL), min(self._context(1), 1)), _LONGEST_CONTEXT)
        contexts = [list(range(1, n + 1)) for n in range(max(order, 0), -1, -1)][:3]
        for _ in range(count - len(contexts) if order > 0 else 0):
            reach = rng.integers(order + 1, 2 * order + 3)
            lags = sorted((1 + rng.permutation(reach)[:order]).tolist())
            if lags not in contexts:
                contexts.append(lags)
        return [self._member(_hmm(1, lags), both_strands=True) for lags in contexts]

    def _long_kmer(self) -> Member:
        lags = 1 + self.request.rng.permutation(_LONG_REACH - 1)[: _LONG_KMER - 1]
        return self._member(_hmm(1, sorted(lags.tolist())), both_strands=True)

    def _motifs(self, count: int) -> list[Member]:
        if self._context(_MOTIF_SHAPES[0][0] + 1) < 0:
            return []
        members = []
        for rank in range(count):
            width, context = _MOTIF_SHAPES[rank % len(_MOTIF_SHAPES)]
            context = min(context, max(self._context(width + 1, _SMALL), 0))
            motif = MotifHMM(width, rank * 2 // 3, context, max_iter=15, max_steps=_TRAINING_STEPS)
            members.append(self._member(motif, both_strands=True))
        return members

    def _states(self) -> list[Member]:
        shapes = [(n, min(context, self._context(n))) for n, context in _STATE_SHAPES]
        return [self._member(_hmm(n, context)) for n, context in shapes if context >= 0]

    def _in_a_row(self, n_states: int, topology: str) -> list[Member]:
        contexts = range(min(self._context(n_states), 2) + 1)
        return [self._member(_hmm(n_states, context, topology)) for context in contexts]

    def _context(self, n_states: int, limit: int = _LARGE) -> int:
        """The longest context that `limit` parameters allow; below 0 if even none is too long."""
        return int(np.log(limit / n_states) / np.log(len(self.alphabet.symbols)) + 1e-9) - 1

    def _member(self, model: HMM | MotifHMM, *, both_strands: bool = False) -> Member:
        seed = int(self.request.rng.integers(2**31))
        model.set_params(alphabet=self.alphabet.name or "auto", random_state=seed)
        if self.request.strands != "auto":
            both_strands = self.request.strands == "both"
        views = [BothStrands()] if both_strands and self.alphabet.name == "dna" else []
        encoder = FisherVector(model, length_norm=True, power=0.5, norm=self.request.norm)
        return Member(views, encoder, shared=len(views))


def _hmm(n_states: int, context: int | list[int], topology: str = "ergodic") -> HMM:
    if n_states == 1 or topology == "positional":
        return HMM(n_states, Categorical(context), topology, max_iter=1)
    return HMM(n_states, Categorical(context), topology, max_iter=10, max_steps=_TRAINING_STEPS)
