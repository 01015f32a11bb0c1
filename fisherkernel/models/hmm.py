"""Hidden Markov models."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._utils.threads import workers
from .._utils.types import Array, Seed, Theta, require_choice, require_integer, require_number
from ..data.alphabet import Alphabet, count_symbols
from ..data.bags import Partitions, combined
from ..data.batch import Batch, parts_of, running_total, span_of
from ..data.chunks import ChunkSize, map_chunks
from ..data.collection import Items, item_length, numbered, take
from ..data.frames import as_numbers, first_filled, is_symbolic
from ..data.sampling import sample_items, windows
from ..emissions import Categorical, Emission, Gaussian, Multinomial, Poisson
from ..recursions.chain.posterior import ChainPosterior, forward_backward
from ..recursions.counts import log_softmax, logit_gradient, logits_of, smoothed_logits, softmax
from ..recursions.draws import draw_states
from ..recursions.simd import LANES
from ..recursions.tables import padded
from .adapters.hmmlearn_families import export
from .corpus import Corpus, RemoteCorpus, random_rows
from .latent import LatentModel, view

_FAMILIES = {
    "gaussian": Gaussian,
    "categorical": Categorical,
    "poisson": Poisson,
    "multinomial": Multinomial,
}
_CHAIN_BLOCKS = ("start", "transitions")
# The entries in one chunk's table of posteriors.
_CHUNK_CELLS = 1 << 20
_START_ROWS = 1 << 15
_FEWEST_ITEMS = 32
# The extra weight on staying, by restart: most series are sticky, but some are not.
_STICKINESS = (0.8, 0.0, 0.95)


class HMM(LatentModel):
    """A hidden Markov model, with blocks "start", "transitions" and those of its emission.

    Parameters
    ----------
    n_states : int
    emission : str or Emission
        "gaussian" (diagonal), "categorical", "poisson", "multinomial", or an object from
        `fisherkernel.emissions`. "auto" is categorical for strings and tokens and Gaussian for
        numbers, and refuses one channel of integers.
    topology : "ergodic", "left-right", "positional" or (n_states, n_states) array of bool
        A left-right model starts in state 0, and stays or moves one state on. A positional one
        always moves on, until the last state. A mask marks the transitions that are allowed, and
        may start anywhere.
    alphabet : "auto", "dna", "rna", "protein" or list
    max_iter : int
    tol : float
        Stop when the mean log-likelihood of an observation changes by less; 0 never stops early.
    n_init : int
        Train from this many starts, and keep the best.
    random_state : int, optional
    pseudocount : float
        Added to every start and transition count in the M-step.
    max_steps : int, optional
        Train on a random sample of about this many observations.
    n_jobs : int, optional
        Threads; -1 for all.
    verbose : bool
        Show progress bars.

    Examples
    --------
    >>> model = HMM(2, random_state=0).fit(["ACGTTGCA", "GGGTAC", "acgtn"])
    >>> model.alphabet_, model.fisher_score(["GATTACA"]).shape
    ('dna', (1, 14))
    """

    startprob_ = view("startprob_")
    transmat_ = view("transmat_")
    emissionprob_ = view("emissionprob_")
    lambdas_ = view("lambdas_")
    coefficients_ = view("coefficients_")

    def __init__(
        self,
        n_states: int = 8,
        emission: str | Emission = "auto",
        topology: Any = "ergodic",
        alphabet: Any = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        n_init: int = 1,
        random_state: Seed = None,
        *,
        pseudocount: float = 0.1,
        max_steps: int | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_states = n_states
        self.emission = emission
        self.topology = topology
        self.alphabet = alphabet
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.random_state = random_state
        self.pseudocount = pseudocount
        self.max_steps = max_steps
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def alphabet_(self) -> Any:
        """A biological alphabet's name, or the list of symbols; None for a model of numbers."""
        check_is_fitted(self)
        alphabet = getattr(self.emission_, "alphabet_", None)
        return alphabet and alphabet.setting

    def state_posteriors(self, X: Any) -> list[Array]:
        """P(state at each step | item), a (T, n_states) array for each item."""

        def posteriors(chunk: Items) -> list[Array]:
            batch = self._prepare(chunk)
            states = self._infer(self.theta_, batch).states[:, : len(self.theta_["start"])]
            return np.split(states.copy(), batch.bounds[1:-1])

        found: dict[int, Array] = {}
        with workers(self.n_jobs, self.verbose):
            for indices, parts in self._map(posteriors, self._items(X), "posteriors"):
                found.update(zip(indices.tolist(), parts, strict=True))
        return [found[index] for index in range(len(found))]

    def to_hmmlearn(self) -> Any:
        """The same model as an hmmlearn estimator, where hmmlearn has the family."""
        check_is_fitted(self)
        return export(self.emission_, self._views())

    def _learn_input(self, items: Items) -> None:
        require_integer("n_states", self.n_states, 1)
        require_number("pseudocount", self.pseudocount, positive=True)
        if isinstance(self.emission, Emission):
            self.emission_ = clone(self.emission)
        else:
            require_choice("emission", self.emission, ["auto", *_FAMILIES])
            family = self._detect_family(items) if self.emission == "auto" else self.emission
            self.emission_ = _FAMILIES[family]()
        self.emission_.learn_input(items, self.alphabet)

    def _detect_family(self, items: Items) -> str:
        index, item = first_filled(items)
        if is_symbolic(item) or not (isinstance(self.alphabet, str) and self.alphabet == "auto"):
            return "categorical"
        array = as_numbers(item, index)
        if array.size == len(array) and all(
            as_numbers(parts_of(other)[0], at).dtype.kind != "f"
            for at, other in enumerate(items)
            if item_length(other)
        ):
            raise ValueError(
                "The items are one channel of integers, which could be symbols, counts or "
                "samples. Say which with emission='categorical', 'poisson' or 'gaussian'."
            )
        return "gaussian"

    def _prepare(self, items: Items) -> Batch:
        batch = self.emission_.pack(items)
        batch.refuse_empty()
        return batch

    def _chunk_size(self) -> ChunkSize:
        return ChunkSize(_CHUNK_CELLS // padded(self.n_states), 4096, LANES)

    def _learn_symbols(self, partitions: Partitions) -> None:
        if (
            isinstance(self.emission_, Categorical)
            and isinstance(self.alphabet, str)
            and self.alphabet == "auto"
        ):
            counts = combined(partitions.map(count_symbols), partial(reduce, operator.add))
            self.emission_.use_alphabet(Alphabet.detect(counts))

    def _corpus(self, items: Items, rng: np.random.Generator, share: float = 1.0) -> Corpus:
        chosen, longest = np.arange(len(items)), None
        if self.max_steps is not None:
            require_integer("max_steps", self.max_steps, 1)
            n_steps, fewest = math.ceil(share * self.max_steps), math.ceil(share * _FEWEST_ITEMS)
            chosen = sample_items(items, n_steps, fewest, rng)
            # A window of a long item can stand for it, unless the states follow its course.
            longest = None if self._in_a_row() else max(n_steps // min(len(items), fewest), 2)
        sample = take(items, chosen)
        with numbered(chosen):
            chunks = list(map_chunks(self._prepare, sample, self._chunk_size()))
        batches = [
            batch if longest is None else windows(batch, longest, rng) for _, batch in chunks
        ]
        return Corpus([positions for positions, _ in chunks], batches)

    def _in_a_row(self) -> bool:
        allowed = self._allowed()[1]
        return bool(np.triu(allowed, 1).any() and not np.tril(allowed, -1).any())

    def _allowed(self) -> tuple[Array, Array]:
        """Masks of the possible starts and transitions."""
        size = self.n_states
        if isinstance(self.topology, str):
            require_choice("topology", self.topology, ["ergodic", "left-right", "positional"])
            if self.topology != "ergodic":
                stays = np.arange(size) >= (size - 1 if self.topology == "positional" else 0)
                return np.arange(size) == 0, np.diag(stays) | np.eye(size, k=1, dtype=bool)
            return np.ones(size, bool), np.ones((size, size), bool)
        mask = np.asarray(self.topology) != 0
        if mask.shape != (size, size):
            raise ValueError(f"A topology mask must be {size} by {size}, not {mask.shape}.")
        if not mask.any(axis=1).all():
            raise ValueError(f"The topology gives state {mask.any(axis=1).argmin()} nowhere to go.")
        return np.ones(size, bool), mask

    def _start(
        self, corpus: Corpus | RemoteCorpus, attempt: int, rng: np.random.Generator
    ) -> Theta:
        starts, allowed = self._allowed()
        values, times = random_rows(corpus, _START_ROWS, rng)
        n_rows, n_sequences = corpus.count()
        if not self._in_a_row():
            labels, stay = None, _STICKINESS[attempt % len(_STICKINESS)]
        else:
            # States in a row start from equal spans of time, and from random spans on a restart.
            cuts = np.arange(1, self.n_states) / self.n_states
            labels = np.searchsorted(np.sort(rng.random(len(cuts))) if attempt else cuts, times)
            stay = max(1 - 2 * self.n_states * n_sequences / n_rows, 0)
        weights = (1 - stay) * allowed / allowed.sum(axis=1, keepdims=True)
        weights += stay * np.diag(allowed.diagonal())
        emission = self.emission_.start(values, labels, self.n_states, rng)
        return {"start": logits_of(starts * 1.0), "transitions": logits_of(weights), **emission}

    def _infer(self, theta: Theta, batch: Batch, *, log_space: bool = False) -> ChainPosterior:
        return forward_backward(
            log_softmax(theta["start"]),
            log_softmax(theta["transitions"]),
            self.emission_.log_probability(theta, batch),
            batch.offsets,
            batch.bounds,
            log_space=log_space,
        )

    def _expect(self, theta: Theta, batch: Batch) -> Theta:
        chain = self._infer(theta, batch)
        owners = span_of(batch.bounds, batch.offsets[:-1])
        return {
            "log_likelihood": np.bincount(owners, chain.log_likelihood, batch.n_items),
            "start": chain.start_counts,
            "transitions": chain.transition_counts,
            **self.emission_.statistics(theta, batch, chain.states),
        }

    def _step_statistics(self, batch: Batch) -> Callable[[slice], Theta]:
        chain = self._infer(self.theta_, batch.stepwise(), log_space=True)
        moves = chain.transition_counts
        if not np.tril(self.transmat_, -1).any():
            # Where no state recurs, the transitions say only how long each lasted. Their terms
            # are large and cancel, so each row's total goes to the steps spent in its state.
            states = chain.states[:, : len(self.transmat_)]
            moves = (states / np.maximum(states.sum(axis=0), 1e-300))[..., None] * moves.sum(axis=0)

        def statistics(rows: slice) -> Theta:
            steps = Batch.of(batch.values[rows]).stepwise()
            emitted = self.emission_.statistics(self.theta_, steps, chain.states[rows])
            return {"start": chain.start_counts[rows], "transitions": moves[rows], **emitted}

        return statistics

    def _gradient(self, theta: Theta, statistics: Theta) -> Theta:
        chain = {name: logit_gradient(statistics[name], theta[name]) for name in _CHAIN_BLOCKS}
        return chain | self.emission_.gradient(theta, statistics)

    def _maximize(self, theta: Theta, totals: Theta) -> Theta:
        chain = {n: smoothed_logits(totals[n], theta[n], self.pseudocount) for n in _CHAIN_BLOCKS}
        return chain | self.emission_.maximize(theta, totals)

    def _sample_batch(self, lengths: Array, rng: np.random.Generator) -> list[Any]:
        offsets = running_total(lengths)
        states = draw_states(self.startprob_, self.transmat_, offsets, rng)
        return self.emission_.sample(self.theta_, states, offsets, rng)

    def _views(self) -> Theta:
        start, transitions = (softmax(self.theta_[name]) for name in _CHAIN_BLOCKS)
        return {"startprob_": start, "transmat_": transitions, **super()._views()}

    def _logit_blocks(self) -> tuple[str, ...]:
        return (*_CHAIN_BLOCKS, *super()._logit_blocks())
