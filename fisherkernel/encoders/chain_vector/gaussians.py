"""A small Gaussian HMM on standardised rows: its parameters, and how it is trained."""

from functools import cache

import numpy as np

from ..._utils.declared import Declared, declared, require_match, shaped
from ..._utils.rules import Finite, Positives
from ..._utils.types import Array
from ...data.batch import running_total
from ...recursions.small_chain.engine import MOST_STATES, Parameters, all_parameters
from ...recursions.small_chain.rows import Rows
from ...recursions.small_chain.sums import LEAST_TRANSITION
from ...recursions.small_chain.training import train

# It trains on about this many steps, from at least so many sequences.
_TRAINING_STEPS, _FEWEST_SEQUENCES = 4000, 24
_START_POINTS = 768


@declared("SmallChain")
class SmallChain(Declared):
    """State k emits means_k + factors_k z, for standard normal z and lower triangular factors.

    `probabilities` are those of the start, and then of each state's transitions.
    """

    full: bool
    probabilities: Positives = shaped("K + 1", "K")
    means: Finite = shaped("K", "D")
    factors: Finite = shaped("K", "D", "D")

    def _check_state(self) -> None:
        sized = len(self.probabilities) - 1 == len(self.means) <= MOST_STATES
        require_match(sized, f"it needs transitions for each of at most {MOST_STATES} states")
        require_match(
            self.probabilities.min() > LEAST_TRANSITION / 2, "a transition is too improbable"
        )
        require_match((self.factors.diagonal(axis1=1, axis2=2) > 0).all(), "a factor is singular")

    def residuals(self, rows: Array, state: int) -> Array:
        """z at each step. With a full covariance, a missing row hides those after it."""
        gaps = np.logical_or.accumulate(np.isnan(rows)) if self.full else np.isnan(rows)
        centred = np.nan_to_num(rows - self.means[state, :, None])
        return np.where(gaps, np.nan, np.linalg.inv(self.factors[state]) @ centred)


@cache
def allowed_moves(n_states: int, left_right: bool) -> Array:
    """The start, and then each state's transitions. The others keep the least probability."""
    if not left_right:
        return np.ones((n_states + 1, n_states), bool)
    return np.eye(n_states + 1, n_states, dtype=bool) | np.eye(n_states + 1, n_states, -1, bool)


@cache
def free_parameters(n_states: int, n_rows: int, full: bool, left_right: bool) -> Parameters:
    """Those that have a score: a move must be allowed, and have an alternative."""
    parameters = all_parameters(n_states, n_rows, full)
    allowed = allowed_moves(n_states, left_right)
    free = np.ones(len(parameters.blocks), bool)
    free[: allowed.size] = (allowed & (allowed.sum(axis=1, keepdims=True) > 1)).ravel()
    return parameters.select(free)


def choose_sequences(lengths: Array, rng: np.random.Generator) -> Array:
    """The indices of the sequences to train on."""
    order = rng.permutation(len(lengths))
    enough = lengths[order].cumsum().searchsorted(_TRAINING_STEPS) + 1
    return order[: max(enough, _FEWEST_SEQUENCES)]


def train_chain(
    rows: Rows, lengths: Array, n_states: int, full: bool, in_order: bool, rng: np.random.Generator
) -> SmallChain:
    """Train on sequences of these lengths; left to right if the states are `in_order`."""
    firsts = running_total(lengths)[:-1]
    if not in_order:
        # A window of a long sequence can stand for it.
        whole = lengths.sum() < 2 * _TRAINING_STEPS
        windows = lengths if whole else np.minimum(lengths, _TRAINING_STEPS // len(lengths))
        firsts, lengths = firsts + rng.integers(lengths - windows + 1), windows
    allowed, draws = allowed_moves(n_states, in_order), rng.random((3, _START_POINTS))
    parameters = train(rows, firsts, lengths, allowed, bool(full), bool(in_order), draws)
    return SmallChain(full, *parameters)
