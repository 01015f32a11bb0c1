"""What a recipe is given."""

from typing import Any, NamedTuple

import numpy as np

from ..data.collection import Items
from ..encoders.summaries import Levels
from .members import Member


class Request(NamedTuple):
    """`y` labels the first of the items. `seed` is for members that all share one."""

    items: Items
    y: Any
    n_members: int
    allow_nan: bool
    seed: int
    rng: np.random.Generator
    strands: str = "auto"
    for_novelty: bool = False

    def levels(self) -> Member:
        """Sizes, which vectors of unit length discard. For float targets they have no bound."""
        return Member([], Levels(linear=np.asarray(self.y).dtype.kind == "f"), sparse=True)
