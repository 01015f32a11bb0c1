"""How emission families and their parameters map to hmmlearn's, in both directions."""

import numpy as np
from sklearn.base import BaseEstimator

from ..._utils.extras import require
from ..._utils.types import Array, Theta
from ...data.alphabet import Alphabet
from ...emissions import Categorical, Emission, Gaussian, GaussianMixture, Multinomial, Poisson
from ...recursions.counts import logits_of


def export(emission: Emission, views: Theta) -> BaseEstimator:
    """An hmmlearn estimator with these parameters, which further training would start from."""
    hmm = require("hmmlearn.hmm", "hmmlearn")
    attributes = {name: np.array(values) for name, values in views.items()}
    size = len(views["startprob_"])
    if "covariances_" in attributes:
        attributes["covars_"] = attributes.pop("covariances_")
    if type(emission) is GaussianMixture:
        model = hmm.GMMHMM(size, emission.n_mix, covariance_type=emission.covariance_type)
    elif type(emission) is Gaussian:
        model = hmm.GaussianHMM(size, emission.covariance_type)
    elif type(emission) is Poisson:
        model = hmm.PoissonHMM(size)
    elif type(emission) is Multinomial:
        trials = int(emission.trials_[0]) if len(emission.trials_) == 1 else None
        model = hmm.MultinomialHMM(size, n_trials=trials)
    elif type(emission) is Categorical and not emission.lags:
        model = hmm.CategoricalHMM(size)
        attributes["emissionprob_"] = _by_integer(views["emissionprob_"], emission.alphabet_)
    else:
        raise ValueError(f"hmmlearn has no counterpart of {emission!r}.")
    model.init_params = ""
    model.n_features = emission.n_channels_ or attributes["emissionprob_"].shape[1]
    for name, values in attributes.items():
        setattr(model, name, values)
    return model


def _by_integer(probabilities: Array, alphabet: Alphabet) -> Array:
    """Integer symbols keep their values in hmmlearn; others go by position in the alphabet."""
    symbols = alphabet.symbols
    if not all(type(symbol) is int and symbol >= 0 for symbol in symbols):
        return probabilities.copy()
    spread = np.zeros((len(probabilities), max(symbols) + 1))
    spread[:, symbols] = probabilities
    return spread


def family_of(estimator: BaseEstimator) -> Emission | None:
    """The unfitted family that matches an hmmlearn estimator, if there is one."""
    try:
        from hmmlearn import hmm, vhmm
    except ModuleNotFoundError:
        return None

    if isinstance(estimator, hmm.GMMHMM):
        return GaussianMixture(estimator.n_mix, estimator.covariance_type)
    if isinstance(estimator, hmm.GaussianHMM | vhmm.VariationalGaussianHMM):
        return Gaussian(estimator.covariance_type)
    if isinstance(estimator, hmm.CategoricalHMM | vhmm.VariationalCategoricalHMM):
        return Categorical()
    if isinstance(estimator, hmm.PoissonHMM):
        return Poisson()
    return Multinomial() if isinstance(estimator, hmm.MultinomialHMM) else None


def import_emission(estimator: BaseEstimator, emission: Emission) -> Theta:
    """Read a trained estimator's emission parameters, and tell `emission` the form of its input."""
    if isinstance(emission, Gaussian):
        return _import_gaussian(estimator, emission)
    if isinstance(emission, Poisson):
        rates = np.atleast_2d(np.asarray(estimator.lambdas_, dtype=np.float64))
        emission.n_channels_ = rates.shape[1]
        with np.errstate(divide="ignore"):
            return {"rates": np.log(rates)}
    probabilities = np.asarray(estimator.emissionprob_, dtype=np.float64)
    if isinstance(emission, Multinomial):
        emission.n_channels_ = probabilities.shape[1]
        trials = 1 if estimator.n_trials is None else estimator.n_trials
        emission.learn_trials(np.atleast_1d(trials))
    elif isinstance(emission, Categorical):
        # Symbols that no state emits were unseen in training, and are marginalised.
        seen = probabilities.sum(axis=0) != 0
        emission.alphabet_ = Alphabet(list(range(len(seen)))).restricted(seen)
        emission.text_ = False
        probabilities = probabilities[:, seen]
    return {"emissions": logits_of(probabilities)}


def _import_gaussian(estimator: BaseEstimator, emission: Gaussian) -> Theta:
    means = np.array(estimator.means_, dtype=np.float64)
    emission.n_channels_ = means.shape[-1]
    mixture = isinstance(emission, GaussianMixture)
    # GaussianHMM's public covars_ is expanded, and wrongly so for a fitted spherical model.
    covariances = np.asarray(estimator.covars_ if mixture else estimator._covars_, np.float64)
    if emission.covariance_type == "spherical":
        covariances = covariances.reshape(*means.shape[:-1], -1).mean(axis=-1)
    theta = {"means": means, "scales": emission.structure.to_scales(covariances)}
    if mixture:
        return {"weights": logits_of(np.asarray(estimator.weights_, np.float64)), **theta}
    return theta
