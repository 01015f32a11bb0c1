import numpy as np
import pytest
from helpers import COVARIANCES, counts, gaussian_hmm, series, strings
from hmmlearn.hmm import CategoricalHMM

from fisherkernel import GMM, HMM, PerClass, as_model
from fisherkernel.emissions import Autoregressive, Categorical, Gaussian, GaussianMixture

STICKY = 0.85 * np.eye(3) + 0.05


@pytest.mark.parametrize("seed", range(5))
def test_recovers_a_gaussian_model(seed):
    truth = as_model(gaussian_hmm([1 / 3] * 3, STICKY, [0, 3, 6], 1.0))
    model = HMM(3, random_state=seed).fit(truth.sample([100] * 50, seed))
    order = model.means_[:, 0].argsort()
    np.testing.assert_allclose(model.means_[order, 0], [0, 3, 6], atol=0.15)
    np.testing.assert_allclose(model.transmat_[np.ix_(order, order)], STICKY, atol=0.04)
    assert model.converged_


@pytest.mark.parametrize("seed", range(10))
def test_finds_a_sticky_categorical_model(seed):
    source = CategoricalHMM(3)
    source.startprob_, source.transmat_ = np.full(3, 1 / 3), STICKY
    source.emissionprob_ = np.kron(np.eye(3), [0.34, 0.34]) + 0.32 / 6
    items = as_model(source).sample([100] * 40, 0)
    model = HMM(3, "categorical", random_state=seed).fit(items)
    assert model.log_likelihood(items).sum() > as_model(source).log_likelihood(items).sum()


@pytest.mark.parametrize(
    ("model", "items"),
    [
        *[(HMM(3, Gaussian(kind)), series(40)[0]) for kind in COVARIANCES],
        *[(HMM(2, GaussianMixture(2, kind)), series(40)[0]) for kind in COVARIANCES],
        *[(GMM(3, kind), series(40)[0]) for kind in COVARIANCES],
        *[(HMM(2, Autoregressive(2, kind)), series(40)[0]) for kind in COVARIANCES],
        (HMM(3, "poisson"), counts(40)),
        (HMM(2, "multinomial"), counts(40)),
        (HMM(2, Categorical(1), "left-right"), strings(60)),
    ],
)
def test_em_climbs_to_where_the_mean_score_vanishes(model, items):
    model.set_params(max_iter=150, tol=0, random_state=0).fit(items)
    assert model.n_iter_ == 150
    assert np.diff(model.history_).min() > -1e-4
    scores = model.fisher_score(items)
    assert (np.abs(scores.mean(axis=0)) < 0.05 * scores.std(axis=0) + 0.02).all()


def test_restarts_keep_the_best():
    items = strings(20, "abcdef")
    gains = []
    for seed in range(4):
        one, many = (HMM(4, max_iter=20, n_init=n, random_state=seed).fit(items) for n in (1, 6))
        gains.append(many.log_likelihood(items).sum() - one.log_likelihood(items).sum())
    assert min(gains) >= 0
    assert max(gains) > 1


def test_left_right_states_follow_time(rng):
    items = [np.repeat([5.0, -5, 0, 5], 10) + rng.normal(size=40) for _ in range(20)]
    model = HMM(4, topology="left-right", random_state=0).fit(items)
    np.testing.assert_allclose(model.means_[:, 0], [5, -5, 0, 5], atol=0.3)
    assert np.count_nonzero(model.transmat_) == 7


@pytest.mark.parametrize("model", [HMM(16, max_iter=3), GMM(300, max_iter=2)])
def test_one_seed_gives_one_result_on_any_number_of_threads(model):
    items = series(300, lengths=(200, 400))[0]
    results = [
        model.set_params(random_state=0, n_jobs=n).fit(items).fisher_score(items) for n in (1, 3)
    ]
    np.testing.assert_array_equal(*results)


def test_views_are_read_only():
    model = HMM(2, random_state=0).fit(series()[0])
    with pytest.raises(ValueError, match="read-only"):
        model.means_[0] = 0
    with pytest.raises(AttributeError):
        model.transmat_ = np.eye(2)
    assert not hasattr(model, "emissionprob_")


def test_samples_look_like_the_training_items_and_follow_the_seed():
    model = HMM(2, random_state=0).fit(strings())
    first, second = model.sample([30, 30], random_state=3)
    assert first != second
    assert set(first) <= set("ACGT")
    assert model.sample([30, 30], random_state=3) == [first, second]


def test_classes_share_one_alphabet():
    model = PerClass(HMM(1)).fit(["xxxy", "xyxx", "zzzz", "zzzz"], [0, 0, 1, 1])
    assert [one.alphabet_ for one in model.models_] == [["x", "y", "z"]] * 2
    assert model.class_log_likelihood(["xy", "zz"]).argmax(axis=1).tolist() == [0, 1]
    with pytest.raises(NotImplementedError, match="cannot sample"):
        model.sample([3])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (HMM(0), "n_states"),
        (HMM(2, "gamma"), "emission"),
        (HMM(2, topology="ring"), "topology"),
        (HMM(2, topology=np.ones((3, 3))), "2 by 2"),
        (HMM(2, topology=[[1, 1], [0, 0]]), "state 1"),
        (HMM(2, "gaussian", alphabet="dna"), "alphabet"),
        (HMM(2, tol=-1), "tol"),
        (GMM(2, "round"), "covariance_type"),
        (PerClass(HMM(2)), "needs y"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(series()[0])


def test_a_huge_context_is_refused():
    with pytest.raises(ValueError, match="shorter context"):
        HMM(2, Categorical(30)).fit(strings())
