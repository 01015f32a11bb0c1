"""Each family against scipy.stats, finite differences and its own draws."""

import dask.bag
import numpy as np
import pytest
from helpers import COVARIANCES, counts, finite_differences, relative_error, series, strings
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logsumexp, softmax

from fisherkernel import GMM, HMM, VLAD, FisherClassifier, FisherVector, Recordings
from fisherkernel.data.containers import as_items
from fisherkernel.emissions import (
    Autoregressive,
    Bernoulli,
    Categorical,
    Gaussian,
    GaussianMixture,
    Multinomial,
    NegativeBinomial,
    Poisson,
    Product,
    StudentT,
    VonMises,
)
from fisherkernel.testing import check_emission

SERIES, LABELS = series()
EVENTS = [np.c_[item[:, 0], np.arange(len(item)) ** 2 % 5, item[:, 1]] for item in SERIES]
PRODUCT = Product([("type", "categorical", [1]), ("size", Gaussian("full"), [2, 0])])
# A family, items for it, its density by scipy, and two states' parameters.
NEW = {
    "bernoulli": (
        Bernoulli(),
        [item > 3 for item in SERIES],
        lambda x, logits: stats.bernoulli.logpmf(x, expit(logits)),
        {"logits": [[-2, 1.5], [2, -1]]},
    ),
    "negative-binomial": (
        NegativeBinomial(),
        counts(24, 2),
        lambda x, rates, shapes: stats.nbinom.logpmf(x, np.exp(shapes), expit(shapes - rates)),
        {"rates": [[0.5, 1], [3, 4]], "shapes": [[0, 0.7], [1.5, 0.5]]},
    ),
    "student-t": (
        StudentT(3),
        SERIES,
        lambda x, means, scales: stats.t.logpdf(x, 3, means, np.exp(scales)),
        {"means": [[-2, 0], [2, 3]], "scales": [[0, -1], [-0.5, 0.3]]},
    ),
    "von-mises": (
        VonMises(),
        [item % (2 * np.pi) for item in SERIES],
        lambda x, means, concentrations: stats.vonmises.logpdf(x, np.exp(concentrations), means),
        {"means": [[-2, 0], [1, 3]], "concentrations": [[1, 0.5], [3, 1.5]]},
    ),
}
CLOSED = [
    *((Gaussian(kind), SERIES) for kind in COVARIANCES),
    *(case[:2] for case in NEW.values()),
    (Poisson(), counts(24)),
    (Multinomial(), counts(24)),
    (Categorical(), strings(24)),
    (PRODUCT, EVENTS),
]
ALL = [
    *CLOSED,
    (GaussianMixture(), SERIES),
    (Autoregressive(2, "full"), SERIES),
    (Categorical(1), strings(24)),
    (
        Product([("a", Autoregressive(), 0), ("b", Categorical(1), 1), ("c", "student-t", 2)]),
        EVENTS,
    ),
]


def each(cases):
    return pytest.mark.parametrize(("family", "items"), cases, ids=[repr(c[0])[:40] for c in cases])


@each(ALL)
def test_every_family_keeps_the_contract(family, items):
    check_emission(family, items)


@pytest.mark.parametrize("name", NEW)
@given(seed=st.integers(0, 1000), spread=st.sampled_from([0.1, 1, 3]))
def test_densities_are_scipys(name, seed, spread):
    family, items, density, _ = NEW[name]
    model, rng = GMM(2, emission=family, max_iter=0).fit(items[:3]), np.random.default_rng(seed)
    theta = {n: rng.normal(0, spread, block.shape) for n, block in model.theta_.items()}
    model = model.clone_with_theta(theta)
    logs = density(items[0][:, None], *list(theta.values())[1:]).sum(axis=-1)
    expected = logsumexp(logs, axis=1, b=model.weights_).sum()
    assert model.log_likelihood(items[:1])[0] == pytest.approx(expected, rel=1e-9)


def test_a_product_multiplies_its_parts():
    model = HMM(1, PRODUCT).fit(EVENTS)
    parameters, item = model.parameters_, EVENTS[0]
    normal = stats.multivariate_normal(
        parameters["size/means_"][0], parameters["size/covariances_"][0]
    )
    types = parameters["type/emissionprob_"][0, np.searchsorted([0, 1, 4], item[:, 1])]
    expected = normal.logpdf(item[:, [2, 0]]).sum() + np.log(types).sum()
    assert model.log_likelihood([item])[0] == pytest.approx(expected, rel=1e-12)
    assert "type/emissions[0,4]" in model.get_feature_names_out()


@each(ALL[4:8] + ALL[11:12])
@pytest.mark.parametrize("kind", [HMM, GMM])
def test_scores_are_finite_differences(family, items, kind):
    model = kind(2, emission=family, max_iter=3, random_state=0).fit(items)
    expected = finite_differences(model, lambda moved: moved.log_likelihood(items[:4]))
    assert relative_error(model.fisher_score(items[:4]), expected) < 1e-6


def assert_recovers(family, items, truth, key):
    model = HMM(2, family, max_iter=0).fit(items)
    chain = {"start": [0, 0], "transitions": np.log([[0.9, 0.1], [0.2, 0.8]])}
    draws = model.clone_with_theta(chain | truth).sample([300] * 100, 0)
    found = HMM(2, family, tol=1e-7, random_state=0).fit(draws)
    order = np.argsort(found.theta_[key][:, 0])
    for name, block in truth.items():
        np.testing.assert_allclose(found.theta_[name][order], block, atol=0.1)
    np.testing.assert_allclose(found.transmat_.diagonal()[order], [0.9, 0.8], atol=0.02)


@pytest.mark.parametrize("name", NEW)
def test_parameters_are_recovered_from_draws(name):
    family, items, _, truth = NEW[name]
    assert_recovers(name if name != "student-t" else family, items, truth, next(iter(truth)))


def test_a_product_is_recovered_from_draws():
    truth = {
        "type/emissions": np.log([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]]),
        "size/means": [[-1, 0], [2, 1]],
        "size/scales": [[0, 0.5, -0.5], [0.2, -1, 0]],
    }
    assert_recovers(PRODUCT, EVENTS, truth, "size/means")


@each(CLOSED)
@pytest.mark.parametrize("kind", [HMM, GMM])
def test_whitened_draws_have_the_identity_as_covariance(family, items, kind):
    encoder = FisherVector(kind(1, emission=family), information="analytic", norm=None).fit(items)
    white = encoder.transform(encoder.model_.sample([8] * 6000, 0)) / np.sqrt(8)
    expected = np.eye(white.shape[1])
    for name in encoder.model_.emission_.logit_blocks:
        # A row of V probabilities has only V − 1 directions.
        root = np.sqrt(softmax(encoder.model_.theta_[name][0]))
        expected[: len(root), : len(root)] -= np.outer(root, root)
    np.testing.assert_allclose(white.T @ white / len(white), expected, atol=0.09)


@pytest.mark.parametrize(("rate", "shape"), [(0.3, 0.05), (5, 2), (2e4, 3), (3, 500)])
def test_the_information_of_a_shape_is_the_whole_series(rate, shape):
    x, h = np.arange(int(60 * rate + 2000)), 1e-3
    up, mid, down = (stats.nbinom.logpmf(x, r, r / (r + rate)) for r in shape * np.exp([h, 0, -h]))
    found = NegativeBinomial().information({"rates": np.log([[rate]]), "shapes": np.log([[shape]])})
    assert found["shapes"][0, 0] == pytest.approx(np.exp(mid) @ ((up - down) / (2 * h)) ** 2, 1e-4)


@each([ALL[5], ALL[7], ALL[11], ALL[-1]])
def test_threads_dask_and_explanations(family, items):
    model = HMM(2, family, max_iter=4, tol=0, random_state=0)
    expected = FisherVector(model).fit_transform(items)
    assert relative_error(FisherVector(model, n_jobs=2).fit_transform(items), expected) < 1e-12
    with dask.config.set(scheduler="synchronous"):
        bag = dask.bag.from_sequence(items, npartitions=3)
        assert relative_error(FisherVector(model).fit_transform(bag).compute(), expected) < 1e-8
        assert model.fit(bag).score(bag) == pytest.approx(model.score(items))
    for model in (HMM(2, family), GMM(2, emission=family)):
        encoder = FisherVector(model, random_state=0).fit(items)
        weights = np.cos(np.arange(len(encoder.get_feature_names_out())))
        steps = encoder.step_contributions(as_items(items[:1]), weights)
        assert steps.sum() == pytest.approx(encoder.transform(items[:1])[0] @ weights)


@pytest.mark.parametrize("name", NEW)
def test_degenerate_data_gives_a_usable_model(name):
    items = [np.c_[np.zeros(n), np.arange(n) % 2] for n in (1, 5, 9)]
    for model in (HMM(5, name), GMM(5, emission=name)):
        encoder = FisherVector(model, information="analytic", random_state=0)
        assert np.isfinite(encoder.fit(items).transform([np.ones((3, 2))])).all()
    assert not encoder.transform([np.empty((0, 2))]).any()


def test_student_t_does_not_depend_on_units_or_on_an_outlier():
    encoder = FisherVector(
        HMM(2, "student-t", tol=0, max_iter=5), information="analytic", random_state=0
    )
    expected = encoder.fit_transform(SERIES)
    assert (
        relative_error(encoder.fit_transform([1e-6 * item + 1 for item in SERIES]), expected) < 1e-7
    )
    spiked = HMM(1, "student-t").fit([*SERIES, np.full((1, 2), 1e9)])
    np.testing.assert_allclose(spiked.means_, HMM(1, "student-t").fit(SERIES).means_, atol=0.01)


@pytest.mark.parametrize(
    ("model", "item", "message"),
    [
        (HMM(2, "bernoulli"), [[0, 1], [1, 2]], "item 1 has 2 in channel 1 at position 1"),
        (HMM(2, "negative-binomial"), [[0.5, 1]], "item 1 has 0.5 .* integers"),
        (HMM(2, "von-mises"), [[90, 1]], "item 1 has 90 .* radians"),
        (HMM(2, "student-t"), [[np.nan, 1]], "item 1 has NaN"),
        (HMM(2, "poisson", allow_nan=True), [[np.nan, -1]], "item 1 has -1 in channel 1"),
        (HMM(2, "vonmises"), [[0, 1]], "one of .*'von-mises'"),
        (GMM(2, "full", emission="poisson"), [[0, 1]], "do not apply"),
        (GMM(2, emission="gaussian-mixture"), [[0, 1]], "reserved"),
        (HMM(2, Product([("a", "poisson", [0])])), [[0, 1]], "2 channels must be in one part"),
        (HMM(2, Product([("a", "poisson", 0), ("a", "poisson", 1)])), [[0, 1]], "different names"),
        (HMM(2, Product([("poisson", [0, 1])])), [[0, 1]], "parts must be"),
        (HMM(2, Product([("a", "poisson", 1), ("b", "gaussian", 0)])), [[0, -1]], "item 1 .* 'a'"),
        (HMM(2, Product([("a", "poisson", [0, 1])])), [[0, np.nan]], "item 1 has NaN"),
        (HMM(2, Autoregressive(allow_nan=True)), [[np.nan, 1], [1, 1]], "item 1 has no 2 steps"),
    ],
)
def test_bad_input_is_named(model, item, message):
    with pytest.raises(ValueError, match=message):
        model.fit([np.eye(2), item])


def test_vlad_needs_gaussians():
    with pytest.raises(ValueError, match="need Gaussian"):
        VLAD(GMM(2, emission="student-t")).fit_transform(SERIES)


def with_gaps(items, share, seed=0):
    rng = np.random.default_rng(seed)
    return [np.where(rng.random(item.shape) < share, np.nan, item) for item in items]


def test_a_step_beside_a_gap_emits_nothing():
    items = with_gaps(SERIES, 0.08)
    model = HMM(1, Autoregressive(1, "full"), allow_nan=True).fit(items)
    item, centre = items[0], model.emission_.center_
    past = np.r_[[centre], item[:-1]] - centre
    residuals = item - model.means_[0] - past @ model.coefficients_[0].T
    complete = residuals[~np.isnan(residuals).any(axis=1)]
    assert len(complete) < len(item)
    expected = stats.multivariate_normal(cov=model.covariances_[0]).logpdf(complete).sum()
    assert model.log_likelihood([item])[0] == pytest.approx(expected, rel=1e-12)
    model = HMM(2, Autoregressive(2, allow_nan=True), max_iter=3, random_state=0).fit(items)
    some = [Recordings(items[:2]), items[2]]
    expected = finite_differences(model, lambda moved: moved.log_likelihood(some))
    assert relative_error(model.fisher_score(some), expected) < 1e-6


def test_gaps_do_not_bias_the_dynamics():
    model = HMM(1, Autoregressive(), allow_nan=True).fit([item[:, :1] for item in SERIES])
    model = model.clone_with_theta(model.theta_ | {"coefficients": [[[0.9]]], "scales": [[0]]})
    found = HMM(1, Autoregressive(), allow_nan=True).fit(
        with_gaps(model.sample([500] * 40, 0), 0.3)
    )
    assert found.coefficients_.item() == pytest.approx(0.9, abs=0.02)
    assert found.covariances_.item() == pytest.approx(1, abs=0.05)


def test_a_classifier_hands_allow_nan_to_a_product():
    items = [
        np.c_[gappy[:, 0], item[:, 1:]]
        for gappy, item in zip(with_gaps(EVENTS, 0.2), EVENTS, strict=True)
    ]
    classifier = FisherClassifier(HMM(3, PRODUCT), 0, allow_nan=True).fit(items, LABELS)
    assert classifier.score(items, LABELS) > 0.8
    assert len(classifier.explain(items[:1])[0].steps) == len(items[0])
