"""The usual time between the steps of episodes, by which times in another unit show."""

import warnings

import numpy as np

from .._utils.declared import Declared, declared
from .._utils.errors import InputWarning
from .._utils.rules import NonNegative
from .._utils.types import Array
from .episode_batch import Episodes

# The units of time differ by 7 at least.
_FAR = 5


@declared("Pace")
class Pace(Declared):
    """The mean time between steps is within these bounds in nine training items of ten."""

    fastest: NonNegative
    slowest: NonNegative

    @classmethod
    def of(cls, episodes: Episodes) -> "Pace":
        paces = _paces(episodes)
        return cls(*np.quantile(paces, [0.05, 0.95]).tolist()) if len(paces) else cls(0.0, 0.0)

    def check(self, episodes: Episodes) -> None:
        paces = _paces(episodes)
        if not (len(paces) and self.slowest):
            return
        if not self.fastest / _FAR <= np.median(paces) <= self.slowest * _FAR:
            message = (
                f"The time between steps is far from that in training, which was {self.fastest:.3g}"
                f" to {self.slowest:.3g}. Are the times in one unit? Dates count in seconds."
            )
            warnings.warn(InputWarning(message), stacklevel=2)


def _paces(episodes: Episodes) -> Array:
    durations = episodes.required_times()[episodes.batch.bounds[1:] - 1]
    return durations[durations > 0] / (episodes.lengths[durations > 0] - 1)
