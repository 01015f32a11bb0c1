"""Scores against finite differences; likelihoods against enumeration and hmmlearn."""

from itertools import product

import numpy as np
import pytest
from helpers import (
    COVARIANCES,
    assert_exact_scores,
    counts,
    enumerate_paths,
    finite_differences,
    relative_error,
    series,
    strings,
)
from scipy import stats
from scipy.special import logsumexp

from fisherkernel import GMM, HMM, PerClass, Recordings
from fisherkernel.emissions import Autoregressive, Categorical, Gaussian, GaussianMixture

MASK = np.array([[1, 1, 0], [0, 0, 1], [1, 0, 1]], dtype=bool)
TOPOLOGIES = {"ergodic": "ergodic", "left-right": "left-right", "mask": MASK}
FAMILIES = {
    **{kind: (Gaussian(kind), series()[0]) for kind in COVARIANCES},
    **{f"mixture-{kind}": (GaussianMixture(2, kind), series(40)[0]) for kind in COVARIANCES},
    "poisson": ("poisson", counts()),
    "multinomial": ("multinomial", counts()),
    "categorical": ("categorical", [x[:, :1] % 4 for x in counts()]),
}


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("family", FAMILIES)
def test_hmm_is_exact(family, topology):
    emission, items = FAMILIES[family]
    model = HMM(3, emission, TOPOLOGIES[topology], max_iter=4, random_state=0).fit(items)
    assert_exact_scores(model, [*items[:3], items[3][:1]])

    def peer(item):
        estimator = model.to_hmmlearn().set_params(implementation="log")
        return estimator.set_params(n_trials=item.sum(1)) if family == "multinomial" else estimator

    expected = [peer(item).score(item) for item in items[:5]]
    assert relative_error(model.log_likelihood(items[:5]), expected) < 1e-9
    short = items[0][:6]
    table = peer(short)._compute_log_likelihood(short)
    enumerated = enumerate_paths(model.startprob_, model.transmat_, table)
    assert model.log_likelihood([short])[0] == pytest.approx(enumerated, rel=1e-9)
    posteriors = model.state_posteriors(items[:3])[1]
    np.testing.assert_allclose(posteriors, peer(items[1]).predict_proba(items[1]), atol=1e-9)


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("context", [1, 2, (1, 3)])
def test_context_is_exact(context, topology):
    model = HMM(3, Categorical(context), TOPOLOGIES[topology], list("abc"), 3, random_state=0)
    model.fit(strings(letters="abc"))
    assert_exact_scores(model, strings(3, "abc", seed=1))
    lags, codes = model.emission_.lags, [0, 2, 2, 1, 0, 1]
    rows = [
        -1 if t < max(lags) else int("".join(str(codes[t - lag]) for lag in lags), 3)
        for t in range(len(codes))
    ]
    table = np.log(model.emissionprob_[:, rows, codes]).T
    expected = enumerate_paths(model.startprob_, model.transmat_, table)
    assert model.log_likelihood(["accbab"])[0] == pytest.approx(expected, rel=1e-9)
    everything = ["".join(letters) for letters in product("abc", repeat=5)]
    assert np.exp(model.log_likelihood(everything)).sum() == pytest.approx(1)


@pytest.mark.parametrize("context", [0, 1])
def test_ambiguous_symbols_have_exact_scores(context):
    model = HMM(2, Categorical(context), max_iter=3, random_state=0).fit(strings())
    assert_exact_scores(model, ["ACNGTRYA", "NNA"])


@pytest.mark.parametrize("kind", COVARIANCES)
@pytest.mark.parametrize("size", [1, 3, 9])
def test_gmm_is_exact(kind, size):
    items = series(60)[0]
    model = GMM(size, kind, max_iter=3, random_state=0).fit(items)
    assert_exact_scores(model, items[:3])
    covariances = [model.covariances_] * size if kind == "tied" else model.covariances_
    densities = [
        stats.multivariate_normal(mean, covariance).logpdf(items[0])
        for mean, covariance in zip(model.means_, covariances, strict=True)
    ]
    expected = logsumexp(densities, axis=0, b=model.weights_[:, None]).sum()
    assert model.log_likelihood(items)[0] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("kind", COVARIANCES)
def test_autoregression_is_exact(kind, order):
    items = series(40)[0]
    model = HMM(2, Autoregressive(order, kind), max_iter=4, random_state=0).fit(items)
    assert_exact_scores(model, [*items[:2], items[2][:1]])
    item = items[0][:7]
    centred = np.r_[np.zeros((order, 2)), item - model.emission_.center_]
    past = np.array([centred[t : t + order][::-1].ravel() for t in range(len(item))])
    covariances = [model.covariances_] * 2 if kind == "tied" else model.covariances_
    table = [
        stats.multivariate_normal(mean, covariance).logpdf(item - past @ matrix.T)
        for mean, matrix, covariance in zip(
            model.means_, model.coefficients_, covariances, strict=True
        )
    ]
    expected = enumerate_paths(model.startprob_, model.transmat_, np.transpose(table))
    assert model.log_likelihood([item])[0] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("kind", COVARIANCES)
@pytest.mark.parametrize("family", [Gaussian, GaussianMixture])
def test_missing_values_are_marginalised(family, kind, rng):
    items = [np.where(rng.random(x.shape) < 0.3, np.nan, x) for x in series(60)[0]]
    emission = family(covariance_type=kind, allow_nan=True)
    model = HMM(2, emission, max_iter=8, tol=0, random_state=0).fit(items)
    assert np.diff(model.history_).min() > 0
    assert_exact_scores(model, items[:3])
    grid = np.linspace(-25, 30, 1101)
    filled = [[[1.0, 2.0], [value, 0.5], [np.nan, np.nan], [3.0, 4.0]] for value in [np.nan, *grid]]
    gap, *densities = np.exp(model.log_likelihood(filled))
    assert np.trapezoid(densities, grid) == pytest.approx(gap, rel=1e-9)


def test_per_class_is_exact_and_side_by_side():
    items, y = series()
    model = PerClass(HMM(2, max_iter=3, random_state=0)).fit(items, np.array(["b", "a"])[y])
    assert_exact_scores(model, items[:3])
    alone = [HMM(2, max_iter=3, random_state=0).fit(items[first::2]) for first in (1, 0)]
    assert model.classes_.tolist() == ["a", "b"]
    expected = np.hstack([one.fisher_score(items) for one in alone])
    np.testing.assert_allclose(model.fisher_score(items), expected)
    expected = sum(one.log_likelihood(items) for one in alone)
    np.testing.assert_allclose(model.log_likelihood(items), expected)


@pytest.mark.parametrize(
    ("emission", "items"), [("gaussian", series()[0]), (Categorical(1), strings())]
)
def test_no_transition_crosses_a_join(emission, items):
    joined = [Recordings(items[:3]), items[3], Recordings(items[4:6])]
    model = HMM(3, emission, max_iter=3, random_state=0).fit(joined)
    for method in (model.fisher_score, model.log_likelihood):
        expected = np.add.reduceat(method(items[:6]), [0, 3, 4])
        np.testing.assert_allclose(method(joined), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("model", "items"),
    [
        (HMM(2, Gaussian("full")), series()[0]),
        (HMM(2, Gaussian("tied"), "left-right"), series()[0]),
        (HMM(2, GaussianMixture(2, "spherical")), series(60, 1)[0]),
        (HMM(2, "poisson"), counts()),
        (HMM(2, "multinomial"), counts()),
        (HMM(2, Categorical(1)), strings(letters="ab")),
        (HMM(2, Autoregressive(2)), series(channels=1)[0]),
        (GMM(2), series()[0]),
    ],
)
def test_draws_obey_the_information_identities(model, items):
    model.set_params(max_iter=2, random_state=0).fit(items)
    draws = model.sample([4] * 12000, random_state=1)
    scores = model.fisher_score(draws)
    assert (np.abs(scores.mean(axis=0)) < 4.5 * scores.std(axis=0) / np.sqrt(len(draws))).all()

    draws = np.array(draws) if not isinstance(draws[0], str) else draws
    hessian = finite_differences(model, lambda moved: moved.fisher_score(draws).mean(axis=0))
    information = model.fisher_information(draws, kind="full").to_dense()
    deviations = np.sqrt(np.diag(information))
    assert np.abs((information + hessian) / np.outer(deviations, deviations)).max() < 0.15
