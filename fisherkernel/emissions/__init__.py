"""What a state or component emits. `HMM` and `GMM` take any of these as `emission`."""

from .autoregressive import Autoregressive
from .base import Emission
from .bernoulli import Bernoulli
from .categorical import Categorical
from .gaussian import Gaussian
from .gaussian_mixture import GaussianMixture
from .independent import IndependentChannels
from .multinomial import Multinomial
from .negative_binomial import NegativeBinomial
from .poisson import Poisson
from .product import Product
from .student import StudentT
from .von_mises import VonMises

__all__ = [
    "Autoregressive",
    "Bernoulli",
    "Categorical",
    "Emission",
    "Gaussian",
    "GaussianMixture",
    "IndependentChannels",
    "Multinomial",
    "NegativeBinomial",
    "Poisson",
    "Product",
    "StudentT",
    "VonMises",
]
