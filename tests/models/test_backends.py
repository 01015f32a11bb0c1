"""hmmlearn and scikit-learn estimators in the place of a model."""

import numpy as np
import pytest
from helpers import COVARIANCES, counts, gaussian_hmm, relative_error, series, strings
from hmmlearn import hmm, vhmm
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fisherkernel import HMM, FisherKernel, FisherVector, PerClass, as_model
from fisherkernel.emissions import Categorical
from fisherkernel.testing import check_model

SERIES, LABELS = series(40)
SYMBOLS = [x[:, :1] % 4 for x in counts()]
CHAINS = [
    *[(hmm.GaussianHMM(3, kind), SERIES) for kind in COVARIANCES],
    *[(hmm.GMMHMM(2, 2, covariance_type=kind), SERIES) for kind in COVARIANCES],
    *[(vhmm.VariationalGaussianHMM(3, kind), SERIES) for kind in COVARIANCES],
    (hmm.CategoricalHMM(2), SYMBOLS),
    (vhmm.VariationalCategoricalHMM(2), SYMBOLS),
    (hmm.PoissonHMM(2), counts()),
    (hmm.MultinomialHMM(2), [np.c_[x, 3 - x] for x in SYMBOLS]),
]


@pytest.mark.parametrize(("estimator", "items"), CHAINS)
def test_hmmlearn_models_unfitted_and_frozen(estimator, items):
    estimator = clone(estimator).set_params(random_state=0, n_iter=4)
    trained = clone(estimator).fit(np.vstack(items), [len(item) for item in items])
    model = as_model(trained)
    if hasattr(trained, "n_trials"):
        trained.n_trials = 3
    expected = [trained.score(item) for item in items]
    assert relative_error(model.log_likelihood(items), expected) < 1e-9
    check_model(model, items[:3])
    frozen = FisherVector(FrozenEstimator(trained)).fit_transform(items)
    assert relative_error(FisherVector(estimator).fit_transform(items), frozen) < 1e-6


@pytest.mark.parametrize("kind", COVARIANCES)
def test_mixtures_unfitted_and_frozen(kind):
    estimator = GaussianMixture(3, covariance_type=kind, random_state=0)
    trained = clone(estimator).fit(np.vstack(SERIES))
    expected = [trained.score_samples(item).sum() for item in SERIES]
    assert relative_error(as_model(trained).log_likelihood(SERIES), expected) < 1e-9
    frozen = FisherVector(FrozenEstimator(trained)).fit_transform(SERIES)
    assert relative_error(FisherVector(estimator).fit_transform(SERIES), frozen) < 1e-9


def test_a_bayesian_mixture_converts_to_its_point_estimate():
    trained = BayesianGaussianMixture(n_components=2, random_state=0).fit(np.vstack(SERIES))
    np.testing.assert_allclose(as_model(trained).covariances_, trained.covariances_)


@pytest.mark.parametrize(
    "model",
    [
        HMM(2).fit(SERIES),
        GaussianMixture(2).fit(np.vstack(SERIES)),
        gaussian_hmm([0.5, 0.5], np.full((2, 2), 0.5), [[0, 0], [3, 3]], 1.0),
    ],
)
def test_a_fitted_model_must_be_frozen(model):
    for call in (
        lambda: FisherKernel(model).fit(SERIES),
        lambda: clone(FisherVector(model)),
        lambda: clone(FisherVector(PerClass(model))),
        lambda: cross_val_score(make_pipeline(FisherVector(model), SVC()), SERIES, LABELS),
    ):
        with pytest.raises(ValueError, match="FrozenEstimator"):
            call()
    for frozen in (FrozenEstimator(model), as_model(model)):
        fitted = clone(FisherVector(frozen)).fit(SERIES[:4])
        np.testing.assert_array_equal(fitted.model_.means_, model.means_)


def test_a_hand_set_topology_is_not_lost():
    estimator = hmm.GaussianHMM(2, init_params="smc")
    estimator.transmat_ = np.array([[0.5, 0.5], [0, 1]])
    with pytest.raises(ValueError, match="transmat_ to be set by hand"):
        FisherVector(estimator).fit(SERIES)


def test_unusable_estimators_are_refused():
    class Tempered(hmm.GaussianHMM):
        def _compute_log_likelihood(self, X):
            return 0.5 * super()._compute_log_likelihood(X)

    with pytest.raises(ValueError, match="density of its own"):
        as_model(Tempered(2, random_state=0).fit(np.vstack(SERIES)))
    with pytest.raises(ValueError, match="not fitted"):
        as_model(hmm.GaussianHMM(2))
    with pytest.raises(ValueError, match="NaN"):
        as_model(gaussian_hmm([1], [[1]], [np.nan], 1.0))
    with pytest.raises(TypeError, match="must be a GenerativeModel"):
        FisherVector(SVC()).fit(SERIES)
    for estimator in (GaussianMixture(2), hmm.GaussianHMM(2)):
        with pytest.raises(ValueError, match="Standardise"):
            FisherVector(estimator).fit([x * 1e-6 for x in SERIES])
    with pytest.raises(ValueError, match="no counterpart"):
        HMM(2, Categorical(1)).fit(strings()).to_hmmlearn()


def test_a_row_of_zeros_is_repaired():
    model = as_model(gaussian_hmm([1, 0], [[0.9, 0.1], [0, 0]], [0, 100], 1.0))
    assert np.isfinite(model.fisher_score([[0.0, 100.0, 0.0]])).all()


def test_small_integers_are_cast_before_training(rng):
    items = list(rng.integers(256, size=(5, 40, 3), dtype=np.uint8))
    encoder = FisherVector(hmm.GaussianHMM(2, random_state=0))
    np.testing.assert_allclose(
        encoder.fit_transform(items), encoder.fit_transform([x.astype(float) for x in items])
    )


def test_categorical_backends_take_strings_and_unseen_symbols():
    encoder = FisherVector(hmm.CategoricalHMM(2, random_state=0))
    assert np.isfinite(encoder.fit([[0, 2, 2, 0], [2, 2, 0]]).transform([[0, 1, 3]])).all()
    vectors = encoder.fit(strings(letters="ACG")).transform(["ACTG", "acng"])
    np.testing.assert_allclose(*vectors)
    with pytest.raises(ValueError, match="item 0 has the symbol 5"):
        as_model(hmm.CategoricalHMM(2).fit(np.vstack(SYMBOLS))).fisher_score([[0, 5]])


def test_an_impossible_item_is_named():
    source = hmm.CategoricalHMM(2)
    source.startprob_, source.transmat_, source.emissionprob_ = [1, 0], np.eye(2), np.eye(2)
    model = as_model(source)
    assert model.log_likelihood([[0, 0], [0, 1]]).tolist() == [0, -np.inf]
    with pytest.raises(ValueError, match="item 1 has probability 0"):
        model.fisher_score([[0, 0], [0, 1]])


def test_per_class_over_a_backend():
    model = PerClass(hmm.GaussianHMM(3, random_state=0)).fit(SERIES, LABELS)
    assert (model.class_log_likelihood(SERIES).argmax(axis=1) == LABELS).mean() > 0.9
