"""What a recipe is given."""

from typing import Any, NamedTuple

import numpy as np

from ...data.collection import Items


class Request(NamedTuple):
    """`y` labels the first of the items. `seed` is for members that all share one."""

    items: Items
    y: Any
    n_members: int
    allow_nan: bool
    seed: int
    rng: np.random.Generator
