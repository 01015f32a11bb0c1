"""Emission families by name: ours, and those that installed packages register."""

from importlib.metadata import entry_points

from sklearn.base import clone

from .._utils.declared import check_settings
from .._utils.errors import InputError, Setting
from .autoregressive import Autoregressive
from .base import Emission
from .bernoulli import Bernoulli
from .categorical import Categorical
from .gaussian import Gaussian
from .gaussian_mixture import GaussianMixture
from .multinomial import Multinomial
from .negative_binomial import NegativeBinomial
from .poisson import Poisson
from .student import StudentT
from .von_mises import VonMises

PLUGIN_GROUP = "fisherkernel.emissions"

_OURS: dict[str, type[Emission]] = {
    "gaussian": Gaussian,
    "categorical": Categorical,
    "poisson": Poisson,
    "multinomial": Multinomial,
    "autoregressive": Autoregressive,
    "bernoulli": Bernoulli,
    "gaussian-mixture": GaussianMixture,
    "negative-binomial": NegativeBinomial,
    "student-t": StudentT,
    "von-mises": VonMises,
}


def family_named(name: str) -> type[Emission]:
    if name in _OURS:
        return _OURS[name]
    plugins = entry_points(group=PLUGIN_GROUP)
    if name in plugins.names:
        return plugins[name].load()
    known = ", ".join(map(repr, [*_OURS, *sorted(plugins.names)]))
    raise ValueError(f"emission must be an Emission or one of {known}, not {name!r}.")


def new_emission(setting: str | Emission, *, allow_nan: bool = False) -> Emission:
    """An unfitted emission from a model's setting."""
    emission = family_named(setting)() if isinstance(setting, str) else clone(setting)
    if allow_nan and not emission.allow_nan:
        if "allow_nan" not in emission.get_params():
            problem = f" is set, but {emission!r} cannot take missing values."
            raise InputError(Setting("allow_nan"), problem)
        emission.set_params(allow_nan=True)
    check_settings(emission)
    return emission
