"""Profile HMMs of protein and DNA families."""

import os
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..._utils.declared import check_settings, declared, learned, require_match
from ..._utils.rules import Natural, Positives, one_of
from ..._utils.types import Array, Item, Seed, Theta, as_generator
from ...data.alphabet import Alphabet
from ...data.batch import Batch
from ...data.chunks import ChunkSize
from ...data.collection import ItemError, Items, Listed
from ...recursions.counts import logit_gradient, logits_of, softmax, spread_ambiguous
from ...recursions.profile.entries import add_entry_gradient, entry_probabilities
from ...recursions.profile.log_space import log_space_counts
from ...recursions.profile.scaled import (
    DD,
    DM,
    ENTRY,
    II,
    IM,
    MD,
    MI,
    MM,
    ProfileCounts,
    local_counts,
)
from ...recursions.simd import LANES
from ...recursions.tables import require_fit
from ..base import GenerativeModel
from ..columns import by_first_axis
from ..hooks import require_finite
from . import hmmer

# Where HMMER's seven transitions stand among the nine from (M, I, D) to (M, I, D).
_SEVEN = [0, 1, 2, 3, 4, 6, 8]
_SEED_CANDIDATES = 8
_MOST_ALIGNED = 500


@declared("ProfileHMM")
class ProfileHMM(GenerativeModel):
    """Profile hidden Markov model of a protein, DNA or RNA family, as in HMMER.

    It has match, insert and delete states. `fit` builds one from unaligned sequences.
    `from_alignment`, `from_sequence` and `from_hmmer` give frozen models, which `fit` leaves as
    they are. Building one needs the `bio` extra. The log-likelihood is the log-odds in nats against
    HMMER's background model, which the insert states emit.

    Parameters
    ----------
    mode : {"local", "global"}, default="local"
        "local" is HMMER's multi-hit mode, which finds domains inside a longer sequence. "global"
        aligns the whole sequence to the whole profile, and is slower.
    alphabet : {"auto", "protein", "dna", "rna"}, default="auto"
        The kind of sequence. "auto" tells it from the letters.
    max_iter : int, default=3
        `fit` starts from the profile of a central sequence, and this many times aligns the
        sequences (at most 500 distinct ones) to the profile and builds another.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the choice of the sequences to align, and of the candidates to start from.
    time_axis : {"auto", "first", "last"}, default="auto"
        Whether a series is (steps, channels), "first", or (channels, steps), "last", as in aeon and
        sktime. "auto" is "first", but raises an error if the data looks transposed.
    n_jobs : int or None, default=None
        The number of threads; -1 uses all cores. None is one thread, or the setting of the
        estimator that holds this one.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    emissionprob_ : ndarray of shape (M, V)
        The probability of each of the V symbols in each of the M match states.
    transmat_ : ndarray of shape (M + 1, 3, 3)
        The probabilities from and to match, insert and delete, with the begin node first.
    theta_ : dict of ndarray
        The logits of those two, as the blocks "emissions" and "transitions".
    background_ : ndarray of shape (V,)
        The background probability of each symbol.
    alphabet_ : str
        "protein", "dna" or "rna".
    name_ : str
        The profile's name, as in its HMMER file.

    References
    ----------
    Eddy (1998), "Profile hidden Markov models".

    Jaakkola, Diekhans and Haussler (2000), "A discriminative framework for detecting remote protein
    homologies".

    Examples
    --------
    >>> from fisherkernel import ProfileHMM
    >>> model = ProfileHMM.from_alignment(["MKV-LAWHE", "MKVQLSWHD", "MRV-LAWYE"])
    >>> related, unrelated = model.log_likelihood(["GGMKVLAWHEGG", "GGPPSTNNCCGG"])
    >>> bool(related > 0 > unrelated)
    True
    """

    uses_labels = False
    takes_collection = True

    mode: Literal["local", "global"] = "local"
    alphabet: str = "auto"
    max_iter: Natural = 3
    random_state: Seed = None

    name_: Any = learned()
    alphabet_: Annotated[str, one_of(["protein", "dna", "rna"])] = learned()
    background_: Positives = learned("symbols")

    @classmethod
    def from_hmmer(
        cls, path: str | os.PathLike[str], name: str | None = None, *, mode: str = "local"
    ) -> Self:
        """Read a frozen model from a HMMER3 file, which may be gzipped.

        Parameters
        ----------
        path : path
        name : str, optional
            Picks one of several profiles, by name or accession.
        mode : {"local", "global"}

        Returns
        -------
        ProfileHMM
        """
        names: list[str] = []
        for profile in hmmer.read_profiles(path):
            accession = profile.accession or profile.name
            if name in (profile.name, accession, accession.partition(".")[0]):
                return cls._frozen(profile, mode)
            names = [*names[:10], profile.name]
        if name is None and len(names) == 1:
            return cls._frozen(profile, mode)
        wanted = "Pick one with name=" if name is None else f"None is {name!r}"
        if len(names) > 10:
            names[10] = "..."
        raise ValueError(f"{path} holds the profiles [{', '.join(names)}]. {wanted}.")

    @classmethod
    def iter_hmmer(cls, path: str | os.PathLike[str], *, mode: str = "local") -> Iterator[Self]:
        """Read a frozen model for each profile in a HMMER3 file; `name_` says which.

        Parameters
        ----------
        path : path
        mode : {"local", "global"}

        Returns
        -------
        iterator of ProfileHMM
        """
        return (cls._frozen(profile, mode) for profile in hmmer.read_profiles(path))

    @classmethod
    def from_alignment(
        cls,
        source: hmmer.Alignment,
        *,
        format: str | None = None,
        alphabet: str = "auto",
        mode: str = "local",
    ) -> Self:
        """Build a frozen model from an alignment.

        In A2M, upper case marks the match columns. Otherwise they are those that are at least half
        full.

        Parameters
        ----------
        source : path or list of str
            A Stockholm, A2M or FASTA file, or aligned strings.
        format : {"stockholm", "a2m", "afa"}, optional
            A2M is known by its suffix, and the others by their content.
        alphabet : {"auto", "protein", "dna", "rna"}
        mode : {"local", "global"}

        Returns
        -------
        ProfileHMM
        """
        return cls._frozen(hmmer.from_alignment(source, alphabet, format), mode)

    @classmethod
    def from_sequence(cls, sequence: str, *, alphabet: str = "auto", mode: str = "local") -> Self:
        """Build a frozen model of one sequence, with fixed gap probabilities; BLOSUM62 for protein.

        Parameters
        ----------
        sequence : str
        alphabet : {"auto", "protein", "dna", "rna"}
        mode : {"local", "global"}

        Returns
        -------
        ProfileHMM
        """
        kind = hmmer.sequence_kind([sequence], alphabet)
        return cls._frozen(hmmer.from_sequence(sequence, kind), mode)

    @classmethod
    def _frozen(cls, profile: hmmer.Profile, mode: str) -> Self:
        model = cls(mode, profile.alphabet)
        check_settings(model)
        model.theta_ = model._adopt(profile)
        model.frozen_ = True
        return model

    def _adopt(self, profile: hmmer.Profile) -> Theta:
        self.name_, self.alphabet_ = profile.name, profile.alphabet
        self.background_ = hmmer.background(profile.alphabet)
        transitions = np.zeros((len(profile.transitions), 9))
        transitions[:, _SEVEN] = profile.transitions
        # There is no delete state in the begin node, and none after the last.
        transitions[[0, -1], 6:] = 1, 0, 0
        transitions[-1, 2] = 0
        return {
            "emissions": logits_of(profile.emissions),
            "transitions": logits_of(transitions.reshape(-1, 3, 3)),
        }

    @property
    def emissionprob_(self) -> Array:
        """The probability of each symbol in each match state, (M, V)."""
        check_is_fitted(self)
        return softmax(self.theta_["emissions"])

    @property
    def transmat_(self) -> Array:
        """From and to match, insert and delete at each node, (M + 1, 3, 3)."""
        check_is_fitted(self)
        return softmax(self.theta_["transitions"])

    def _learn_input(self, items: Items) -> None:
        self.alphabet_ = hmmer.sequence_kind(items.local("ProfileHMM"), self.alphabet)

    def _check_state(self) -> None:
        size = len(Alphabet.named(self.alphabet_).symbols)
        length = len(self.theta_["emissions"])
        shapes = self.emissionprob_.shape, self.transmat_.shape, self.background_.shape
        fits = shapes == ((length, size), (length + 1, 3, 3), (size,))
        require_match(fits and length, "its emissions and transitions disagree")
        super()._check_state()

    def _fit(self, items: Items, y: Array | None) -> Theta:
        items = items.in_memory()
        self._prepare(items)
        rng = as_generator(self.random_state)
        distinct = sorted({"".join(item).upper() for item in items})
        sequences = [distinct[index] for index in rng.permutation(len(distinct))[:_MOST_ALIGNED]]
        median = np.median([len(sequence) for sequence in sequences])
        candidates = sorted(sequences, key=lambda s: abs(len(s) - median))[:_SEED_CANDIDATES]

        def centrality(seed: str) -> float:
            model = self.from_sequence(seed, alphabet=self.alphabet_)
            return float(np.sort(model.log_likelihood(sequences))[:-1].sum())

        seed = max(candidates, key=centrality)
        rounds = self.max_iter if len(sequences) > 1 else 0
        return self._adopt(hmmer.from_unaligned(sequences, seed, self.alphabet_, rounds))

    def _prepare(self, items: Items) -> Batch:
        batch = Alphabet.named(self.alphabet_).pack(items)
        if len(batch.offsets) > len(batch.bounds):
            several = np.diff(np.searchsorted(batch.offsets, batch.bounds)) > 1
            raise ItemError(int(several.argmax()), "is Recordings, which ProfileHMM cannot take.")
        return batch

    def _chunk_size(self) -> ChunkSize:
        return ChunkSize(32768, 256, LANES)

    def _odds(self) -> tuple[Array, Array]:
        """For each code: its odds in each column (codes, M), and the symbols it stands for."""
        letters = Alphabet.named(self.alphabet_)
        meanings = np.vstack([np.eye(len(letters.symbols)), letters.membership()])
        return meanings @ self.emissionprob_.T / (meanings @ self.background_)[:, None], meanings

    def _moves(self) -> Array:
        """(M + 1, 8): the seven transitions and, for local alignment, the entries."""
        moves = np.pad(self.transmat_.reshape(-1, 9).take(_SEVEN, axis=1), [(0, 0), (0, 1)])
        if self.mode == "local":
            moves[1:, ENTRY] = entry_probabilities(moves)
        return moves

    def _counts(
        self, odds: Array, batch: Batch, *, matches: bool = False, transitions: bool = False
    ) -> ProfileCounts:
        moves = self._moves()
        require_fit(len(moves) == odds.shape[1] + 1 > 1)
        arrays = odds, moves, batch.values, batch.offsets
        if self.mode == "local":
            counts = local_counts(*arrays, matches=matches, transitions=transitions)
        else:
            counts = log_space_counts(*arrays, local=False)
        # The background gives a length L the probability (L / (L + 1))^L / (L + 1).
        lengths = batch.sequence_lengths
        counts.log_odds[:] += lengths * np.log1p(1 / lengths) + np.log1p(lengths)
        if matches:
            require_finite(counts.log_odds, "has probability 0, so it has no score.")
        return counts

    def _log_likelihood_batch(self, items: Batch) -> Array:
        return self._counts(self._odds()[0], items).log_odds

    def _score_batch(self, items: Batch) -> Theta:
        odds, meanings = self._odds()
        moving = self.needed_blocks is None or "transitions" in self.needed_blocks
        counts = self._counts(odds, items, matches=True, transitions=moving)
        size = meanings.shape[1]
        ambiguous = meanings[size:], counts.matches[:, size:].mT, self.emissionprob_
        symbols = spread_ambiguous(counts.matches[:, :size].mT, *ambiguous)
        scores = {"emissions": logit_gradient(symbols, self.theta_["emissions"])}
        if moving:
            scores["transitions"] = self._transition_scores(counts.moves)
        return scores

    def _transition_scores(self, counts: Array) -> Array:
        if self.mode == "local":
            add_entry_gradient(self._moves(), counts)
        # The entries' column, once used, stands for the two transitions that do not exist.
        counts[..., ENTRY] = 0
        by_log = counts.take([MM, MI, MD, IM, II, ENTRY, DM, ENTRY, DD], axis=2)
        return logit_gradient(by_log.reshape(len(counts), -1, 3, 3), self.theta_["transitions"])

    def _emission_gains(self, weights: Array) -> Array:
        """(codes, M): weights · the emission score of one residue in one column."""
        meanings, probabilities = self._odds()[1], self.emissionprob_
        mass = np.maximum(meanings @ probabilities.T, np.finfo(float).tiny)
        return meanings @ (probabilities * weights).T / mass - (probabilities * weights).sum(axis=1)

    def _step_contributions(self, item: Item, direction: Theta) -> Array:
        batch = self._prepare(Listed([item]))
        moving = "transitions" in direction
        # With a code of its own for each residue, the match counts are the posteriors.
        steps = batch.with_values(np.arange(len(batch.values)))
        odds = self._odds()[0][batch.values]
        counts = self._counts(odds, steps, matches=True, transitions=moving)
        gains = self._emission_gains(direction.get("emissions", np.zeros(1)))
        contributions = np.einsum("tk,tk->t", counts.matches[0], gains[batch.values])
        if moving:
            # A node's transitions go to the residues that align to it.
            terms = self._transition_scores(counts.moves)[0] * direction["transitions"]
            by_column = np.add.reduceat(terms.sum(axis=(1, 2)), [0, *range(2, len(terms))])
            posteriors = counts.matches[0] + 1e-200
            contributions += posteriors @ (by_column / posteriors.sum(axis=0))
        return contributions

    def _logit_blocks(self) -> tuple[str, ...]:
        return ("emissions", "transitions")

    def _units(self) -> Theta:
        return {name: np.array(1.0) for name in self.theta_}

    def _groups(self) -> Theta:
        """Match columns from 0; the begin node comes last, as shared."""
        emissions, transitions = (by_first_axis(block) for block in self.theta_.values())
        return {"emissions": emissions, "transitions": transitions - 1}

    def _axis_labels(self) -> dict[str, dict[int, list[str]]]:
        nodes = [str(node) for node in range(len(self.theta_["transitions"]))]
        emissions = {0: nodes[1:], 1: Alphabet.named(self.alphabet_).symbols}
        return {"emissions": emissions, "transitions": {1: list("MID"), 2: list("MID")}}
