"""Hidden Markov models."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._utils.declared import declared
from .._utils.errors import input_error
from .._utils.rules import Count, Natural, NonNegative, Positive, check, one_of
from .._utils.types import Array, Seed, Theta
from ..data.batch import parts_of
from ..data.collection import Items, item_length
from ..data.numeric import as_numbers, count_channels, is_symbolic
from ..emissions import Emission
from ..emissions.families import new_emission
from ..recursions.counts import logits_of
from .chain import ChainModel
from .corpus import Corpus

_START_ROWS = 1 << 15
# The extra weight on staying, by restart: most series are sticky, but some are not.
_STICKINESS = (0.8, 0.0, 0.95)


@declared("HMM")
class HMM(ChainModel):
    """A hidden Markov model, with blocks "start", "transitions" and those of its emission.

    Parameters
    ----------
    n_states : int
    emission : str or Emission
        An object from `fisherkernel.emissions` or of your own, or a family's name, such as
        "gaussian" (diagonal), "categorical", "poisson" or "von-mises". "auto" is categorical for
        strings and tokens and Gaussian for numbers, and refuses one channel of integers.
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
    allow_nan : bool
        Have the emission treat NaN as a missing value.
    time_axis : {"auto", "first", "last"}
        "last" reads items of (channels, steps). "auto" is "first", but stops where it is ambiguous.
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

    n_states: Count = 8
    emission: str | Emission = "auto"
    topology: Any = "ergodic"
    alphabet: Any = "auto"
    max_iter: Natural = 100
    tol: NonNegative = 1e-4
    n_init: Count = 1
    random_state: Seed = None
    _: KW_ONLY
    pseudocount: Positive = 0.1
    allow_nan: bool = False

    def _fit(self, items: Items, y: Array | None) -> Theta:
        return self._run_em(items, self.random_state, self.max_iter, self.tol, self.n_init)

    def _n_states(self) -> int:
        return self.n_states

    def _learn_input(self, items: Items) -> None:
        family = self._detect_family(items) if self.emission == "auto" else self.emission
        self.emission_ = new_emission(family, allow_nan=self.allow_nan)
        self.emission_.learn_input(items, self.alphabet)

    def _detect_family(self, items: Items) -> str:
        if items.peek(is_symbolic) or not np.array_equal(self.alphabet, "auto"):
            return "categorical"
        if count_channels(items) == 1 and items.reduce(_all_integers, all):
            raise input_error(
                "The items are one channel of integers, which could be symbols, counts or samples.",
                "Say which with {emission=categorical}, 'poisson' or 'gaussian'.",
            )
        return "gaussian"

    def _in_a_row(self) -> bool:
        allowed = self._allowed()[1]
        return bool(np.triu(allowed, 1).any() and not np.tril(allowed, -1).any())

    def _allowed(self) -> tuple[Array, Array]:
        """Masks of the possible starts and transitions."""
        size = self.n_states
        if isinstance(self.topology, str):
            check("topology", self.topology, one_of(["ergodic", "left-right", "positional"]))
            if self.topology == "ergodic":
                return np.ones(size, bool), np.ones((size, size), bool)
            stays = np.arange(size) >= (size - 1 if self.topology == "positional" else 0)
            return np.arange(size) == 0, np.diag(stays) | np.eye(size, k=1, dtype=bool)
        mask = np.asarray(self.topology) != 0
        if mask.shape != (size, size):
            raise ValueError(f"A topology mask must be {size} by {size}, not {mask.shape}.")
        if not mask.any(axis=1).all():
            raise ValueError(f"The topology gives state {mask.any(axis=1).argmin()} nowhere to go.")
        return np.ones(size, bool), mask

    def _start(self, corpus: Corpus, attempt: int, rng: np.random.Generator) -> Theta:
        starts, allowed = self._allowed()
        values, times = self._starting_rows(corpus, _START_ROWS, rng)
        if not self._in_a_row():
            labels = None
            stay = _STICKINESS[attempt % len(_STICKINESS)]
        else:
            # States in a row start from equal spans of time, and from random spans on a restart.
            cuts = np.arange(1, self.n_states) / self.n_states
            labels = np.searchsorted(np.sort(rng.random(len(cuts))) if attempt else cuts, times)
            stay = max(1 - 2 * self.n_states * corpus.n_sequences / corpus.n_rows, 0)
        weights = (1 - stay) * allowed / allowed.sum(axis=1, keepdims=True)
        weights += stay * np.diag(allowed.diagonal())
        emission = self.emission_.start(values, labels, self.n_states, rng)
        latent = {"start": logits_of(starts * 1.0), "transitions": logits_of(weights)}
        return self._with_emission(latent, emission)


def _all_integers(items: Items) -> bool:
    filled = ((index, parts_of(item)[0]) for index, item in enumerate(items) if item_length(item))
    return all(as_numbers(part, index).dtype.kind != "f" for index, part in filled)
