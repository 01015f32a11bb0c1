"""Type names that every layer uses."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
# One item: an array, a string, a list of tokens, a picture, a path, or what a plugin takes.
Item = Any
# What a user gives as `X`: a list, an array, a DataFrame, a Dask bag or a lazy collection.
ItemsLike = Any
# Where features go: an array to fill, the path of a `.npy` file, or None for a new array.
Out = Array | str | os.PathLike[str] | None
Labels = ArrayLike | None
Theta = dict[str, Array]
Seed = int | np.random.Generator | np.random.RandomState | None


def as_generator(random_state: Seed) -> np.random.Generator:
    """A generator from anything that scikit-learn or numpy takes as a seed."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1))
    return np.random.default_rng(random_state)
