"""Type names that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Theta = dict[str, Array]
Seed = int | np.random.Generator | np.random.RandomState | None


def as_generator(random_state: Seed) -> np.random.Generator:
    """A generator from anything that scikit-learn or numpy takes as a seed."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1))
    return np.random.default_rng(random_state)
