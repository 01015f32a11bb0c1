"""A small Gaussian HMM on standardised rows: its parameters and their compiled form."""

from functools import cache

import numpy as np

from ..._utils.declared import Declared, declared, require_match, shaped
from ..._utils.rules import Finite, Positives
from ..._utils.types import Array
from ...recursions.small_chain.rows import WIDTH
from ...recursions.small_chain.scores import LEAST_TRANSITION, Chain
from ...recursions.small_chain.training import in_lanes


@cache
def moment_slots(size: int, full: bool) -> tuple[Array, Array, Array, Array]:
    """Among the moments' sums: where each Σγz is, where each product is, and its row and column."""
    rows, columns = np.tril_indices(size) if full else np.diag_indices(size)
    products = np.arange(len(rows)) + rows + 1
    return products[rows.searchsorted(np.arange(size))] - 1, products, rows, columns


@declared("SmallChain")
class SmallChain(Declared):
    """State k emits means_k + factors_k z, for standard normal z and lower triangular factors.

    `shares` holds the start, and then each state's transitions.
    """

    full: bool
    shares: Positives = shaped("K + 1", "K")
    means: Finite = shaped("K", "D")
    factors: Finite = shaped("K", "D", "D")

    def _check_state(self) -> None:
        sized = len(self.shares) == len(self.means) + 1 <= WIDTH + 1
        positive = (np.diagonal(self.factors, axis1=1, axis2=2) > 0).all()
        require_match(
            sized and positive and self.shares.min() > LEAST_TRANSITION / 2, "it is amiss"
        )

    def compiled(self) -> Chain:
        return in_lanes(self.shares, self.means, self.factors, bool(self.full))


@cache
def allowed_moves(n_states: int, left_right: bool) -> Array:
    """The start, and then each state's transitions. The others keep the least probability."""
    if not left_right:
        return np.ones((n_states + 1, n_states), bool)
    return np.eye(n_states + 1, n_states, dtype=bool) | np.eye(n_states + 1, n_states, -1, bool)
