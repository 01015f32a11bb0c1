"""hmmlearn and scikit-learn estimators as models: they train, and our code scores."""

import copy

import numpy as np
from sklearn import mixture
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ..._utils.types import Array
from ...data.batch import Batch
from ...data.collection import Items
from ...emissions import Categorical, Emission, Gaussian, GaussianMixture, Poisson
from ...recursions.counts import logits_of
from ..base import GenerativeModel
from ..gmm import GMM
from ..hmm import HMM
from ..latent import LatentModel
from .hmmlearn_families import family_of, import_emission

_MIXTURES = (mixture.GaussianMixture, mixture.BayesianGaussianMixture)
# hmmlearn's letter for each parameter, and the attribute that holds it.
_PARAMETERS = {
    "s": "startprob_", "t": "transmat_", "e": "emissionprob_",
    "m": "means_", "c": "covars_", "w": "weights_", "l": "lambdas_",
}  # fmt: skip
_EMISSION_LETTERS: dict[type, str] = {Gaussian: "mc", GaussianMixture: "mcw", Poisson: "l"}


def as_model(estimator: BaseEstimator) -> GenerativeModel:
    """Convert a trained hmmlearn model or scikit-learn mixture to a frozen `HMM` or `GMM`.

    The result survives cloning, and `fit` leaves it as it is. Variational and Bayesian
    estimators convert to their point estimates.

    Parameters
    ----------
    estimator : trained hmmlearn HMM, scikit-learn mixture or GenerativeModel

    Returns
    -------
    GenerativeModel

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(size=(200, 2))
    >>> source = mixture.GaussianMixture(3, random_state=0).fit(points)
    >>> bool(np.isclose(as_model(source).log_likelihood([points])[0], source.score(points) * 200))
    True
    """
    while isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    if isinstance(estimator, GenerativeModel):
        check_is_fitted(estimator)
        model = copy.deepcopy(estimator)
    elif missing := missing_parameters(estimator):
        raise ValueError(f"{type(estimator).__name__} is not fitted: it has no {missing[0]}.")
    else:
        model = _convert(copy.deepcopy(estimator))
    model.frozen_ = True
    return model


def _family(estimator: BaseEstimator) -> Emission:
    if isinstance(estimator, _MIXTURES):
        return Gaussian(estimator.covariance_type)
    family = family_of(estimator)
    if family is None:
        raise TypeError(
            "A model must be a GenerativeModel, an hmmlearn HMM or a scikit-learn Gaussian "
            f"mixture, not {estimator!r}."
        )
    return family


def _letters(estimator: BaseEstimator) -> str:
    """The parameters that this kind of hmmlearn model has."""
    return "st" + _EMISSION_LETTERS.get(type(_family(estimator)), "e")


def missing_parameters(estimator: BaseEstimator) -> list[str]:
    """What an estimator lacks to be complete. `check_is_fitted` cannot tell for hmmlearn."""
    if isinstance(estimator, _MIXTURES):
        names = ["weights_", "means_", "covariances_"]
    else:
        names = [_PARAMETERS[letter] for letter in _letters(estimator)]
    # GaussianHMM holds its covars_ as _covars_, and cannot show them until it has been used.
    return [n for n in names if not (f"_{n}" in vars(estimator) or hasattr(estimator, n))]


def refuse_lost_start(estimator: BaseEstimator) -> None:
    """A clone lacks hand-set parameters, and hmmlearn would quietly make up others."""
    if isinstance(estimator, _MIXTURES):
        return
    if lost := [_PARAMETERS[c] for c in _letters(estimator) if c not in estimator.init_params]:
        raise ValueError(
            f"init_params={estimator.init_params!r} leaves {', '.join(lost)} to be set by hand, "
            "which cloning discards. Train the model yourself and wrap it in FrozenEstimator, "
            "or use HMM(topology=...)."
        )


def train_foreign(estimator: BaseEstimator, items: Items, universe: Items) -> GenerativeModel:
    """Train a clone on `items`, which are among `universe`, and convert it."""
    estimator = clone(estimator)
    family = _family(estimator)
    if isinstance(estimator, _MIXTURES):
        items.refuse_matrix("an item of a mixture is a whole set of descriptors")
    if isinstance(family, Categorical):
        return _train_categorical(estimator, family, items, universe)
    family.learn_input(items)
    batch = family.pack(items)
    values = batch.values if isinstance(family, Gaussian) else batch.values.astype(np.int64)
    if isinstance(estimator, _MIXTURES):
        estimator.fit(values)
    else:
        _fit_chain(estimator, values, batch)
    model = _convert(estimator)
    if isinstance(family, Gaussian):
        _refuse_swamped(model, values, type(estimator).__name__)
    return model


def _fit_chain(estimator: BaseEstimator, values: Array, batch: Batch) -> None:
    batch.refuse_empty()
    estimator.fit(values, batch.sequence_lengths)


def _train_categorical(
    estimator: BaseEstimator, family: Categorical, items: Items, universe: Items
) -> LatentModel:
    size = estimator.n_features
    family.learn_input(universe, "auto" if size is None else list(range(size)))
    alphabet = family.alphabet_
    batch = family.pack(items)
    if batch.values.max() >= len(alphabet.symbols):
        row = int(batch.values.argmax())
        raise batch.error(row, "an ambiguity code", "hmmlearn cannot train on it, but HMM can.")
    estimator.n_features = len(alphabet.symbols)
    _fit_chain(estimator, batch.values[:, None], batch)
    model = _convert(estimator)
    # hmmlearn saw codes; give them their symbols back.
    family.alphabet_ = alphabet.restricted(estimator.emissionprob_.any(axis=0))
    model.emission_ = family
    return model


def _refuse_swamped(model: LatentModel, values: Array, name: str) -> None:
    """The peers' variance floors are absolute, and they square uncentred data."""
    spread = values.var(axis=0).sum()
    draws = np.concatenate(model.sample([1] * 200, 0))
    too_wide = np.median(((draws - values.mean(axis=0)) ** 2).sum(axis=1)) > 10 * spread
    too_far = (values.mean(axis=0) ** 2).sum() > 1e13 * spread
    if spread > 0 and (too_wide or too_far):
        raise ValueError(
            f"{name} cannot fit data of this scale or offset. Standardise the data, or use "
            "fisherkernel's HMM or GMM, which do not depend on units."
        )


def _convert(estimator: BaseEstimator) -> LatentModel:
    unusable = ValueError(
        f"{type(estimator).__name__} holds NaN or invalid parameters, so its training failed. Try "
        "fewer states, standardised data, or fisherkernel's HMM or GMM."
    )
    try:
        with np.errstate(invalid="ignore", divide="ignore"):
            convert = _convert_mixture if isinstance(estimator, _MIXTURES) else _convert_chain
            model = convert(estimator)
    except np.linalg.LinAlgError:
        raise unusable from None
    below_infinity = all((block < np.inf).all() for block in model.theta_.values())
    if not below_infinity or np.isinf(model.theta_.get("scales", 0)).any():
        raise unusable
    if type(estimator) is not mixture.BayesianGaussianMixture:
        _compare_likelihoods(model, estimator)
    return model


def _convert_mixture(estimator: BaseEstimator) -> LatentModel:
    emission = Gaussian(estimator.covariance_type)
    model = GMM(len(estimator.weights_), estimator.covariance_type)
    logs = np.log(np.maximum(np.asarray(estimator.weights_, np.float64), np.finfo(float).tiny))
    means = np.array(estimator.means_, dtype=np.float64)
    scales = emission.structure.to_scales(np.asarray(estimator.covariances_, np.float64))
    emission.n_channels_ = means.shape[1]
    model.emission_ = emission
    model.theta_ = {"weights": logs[:-1] - logs[-1], "means": means, "scales": scales}
    return model


def _convert_chain(estimator: BaseEstimator) -> LatentModel:
    emission = _family(estimator)
    transitions = np.array(estimator.transmat_, dtype=np.float64)
    # A state that was never left has a row of zeros, and nothing is known of where it leads.
    transitions[~transitions.any(axis=1)] = 1 / len(transitions)
    estimator.transmat_ = transitions
    model = HMM(len(transitions), clone(emission))
    model.theta_ = {
        "start": logits_of(np.asarray(estimator.startprob_, np.float64)),
        "transitions": logits_of(transitions),
        **import_emission(estimator, emission),
    }
    model.emission_ = emission
    return model


def _compare_likelihoods(model: GenerativeModel, estimator: BaseEstimator) -> None:
    """Catch a subclass with another density, and parameters that were misread."""
    probe = model.sample([20], random_state=0)[0].reshape(20, -1)
    if isinstance(estimator, _MIXTURES):
        theirs = estimator.score_samples(probe).sum()
    else:
        estimator.implementation = "log"
        if hasattr(estimator, "n_trials"):
            estimator.n_trials = probe.sum(axis=1)
        with np.errstate(divide="ignore"):
            theirs = estimator.score(probe)
    ours = model.log_likelihood([probe])[0]
    if not np.isclose(ours, theirs, rtol=1e-4, atol=1e-3):
        raise ValueError(
            f"{type(estimator).__name__} gives a log-likelihood of {theirs:.6g} where its "
            f"parameters give {ours:.6g}. If it has a density of its own, write it as a "
            "GenerativeModel; if its data have a large offset, standardise them."
        )
