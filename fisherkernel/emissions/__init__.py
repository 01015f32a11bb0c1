"""What a state or component emits. `HMM(emission=...)` takes any of these."""

from .autoregressive import Autoregressive
from .base import Emission
from .categorical import Categorical
from .gaussian import Gaussian
from .gaussian_mixture import GaussianMixture
from .multinomial import Multinomial
from .poisson import Poisson

__all__ = [
    "Autoregressive",
    "Categorical",
    "Emission",
    "Gaussian",
    "GaussianMixture",
    "Multinomial",
    "Poisson",
]
