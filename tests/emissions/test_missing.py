"""Missing values in every family: marginalised exactly, and counted as no observation."""

import numpy as np
import pytest
from helpers import assert_exact_scores, counts, series, strings
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp
from sklearn.frozen import FrozenEstimator

from fisherkernel import GMM, HMM, FisherVector, LikelihoodRatios, PerClass, load, save
from fisherkernel._utils.errors import Setting
from fisherkernel.emissions import (
    Autoregressive,
    Categorical,
    Emission,
    Gaussian,
    IndependentChannels,
    Multinomial,
    Product,
)
from fisherkernel.io.saving import archive
from fisherkernel.models.fitting import allowing_nan
from fisherkernel.testing import check_emission

SERIES, LABELS = series(channels=3)
SYMBOLS = [np.floor(item[:, :1] / 3) % 3 for item in SERIES]
TRACKS = Product([("step", "gaussian", 0), ("turn", "von-mises", 1), ("act", "categorical", 2)])
# A family, complete items, and scipy's density for each channel from the model's `parameters_`.
INDEPENDENT = {
    "bernoulli": ([1.0 * (x > 3) for x in SERIES], stats.bernoulli.logpmf),
    "poisson": (counts(24), stats.poisson.logpmf),
    "negative-binomial": (counts(24), lambda x, m, r: stats.nbinom.logpmf(x, r, r / (r + m))),
    "student-t": (SERIES, lambda x, mean, scale: stats.t.logpdf(x, 4, mean, scale)),
    "von-mises": ([x % 6 for x in SERIES], lambda x, mean, k: stats.vonmises.logpdf(x, k, mean)),
}
FAMILIES = [
    *((name, items) for name, (items, _) in INDEPENDENT.items()),
    ("gaussian", SERIES),
    ("multinomial", counts(24)),
    ("categorical", SYMBOLS),
    (TRACKS, [np.c_[x[:, 0], x[:, 1] % 6, s] for x, s in zip(SERIES, SYMBOLS, strict=True)]),
]
EVERY_FAMILY = pytest.mark.parametrize(
    ("family", "items"), FAMILIES, ids=[str(family)[:17] for family, _ in FAMILIES]
)


def with_gaps(items, fraction=0.3, seed=0):
    """The last step stays whole, since NaN at the end is padding."""
    rng = np.random.default_rng(seed)
    return [
        np.r_[np.where(rng.random(x[1:].shape) < fraction, np.nan, x[:-1]), x[-1:]] for x in items
    ]


def with_long_gap(items):
    return [np.r_[x[:4], np.full((200, x.shape[1]), np.nan), x[4:]] for x in items]


def test_a_multinomial_keeps_the_contract_with_gaps():
    check_emission(Multinomial(allow_nan=True), with_gaps(counts(24)))


@EVERY_FAMILY
@pytest.mark.parametrize("kind", [HMM, GMM])
def test_scores_are_exact_even_with_a_dead_channel(family, items, kind):
    items = with_gaps(items)
    model = kind(2, emission=family, allow_nan=True, max_iter=3, random_state=0).fit(items)
    items[0][:, -1] = np.nan
    assert_exact_scores(model, items[:3])


@pytest.mark.parametrize("name", INDEPENDENT)
def test_a_missing_channel_drops_out_of_scipys_density(name):
    items, density = INDEPENDENT[name]
    items = with_gaps(items)
    model = GMM(2, emission=name, allow_nan=True, max_iter=3, random_state=0).fit(items)
    weights, *parameters = model.parameters_.values()
    logs = np.nansum(density(items[0][:, None], *parameters), axis=-1)
    expected = logsumexp(logs, axis=1, b=weights).sum()
    assert model.log_likelihood(items[:1])[0] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", INDEPENDENT)
def test_each_channel_is_fitted_to_its_observed_values(name):
    rows = np.vstack(with_gaps(INDEPENDENT[name][0], 0.6))
    rows[:, 2] = np.nan
    settings = {"max_iter": 20, "tol": 0}
    model = HMM(1, name, allow_nan=True, **settings).fit([rows])
    alone = HMM(1, name, **settings).fit([rows[~np.isnan(rows[:, 1]), 1]])
    for block in model.emission_.shapes(1):
        assert np.isfinite(model.theta_[block]).all()
        assert model.theta_[block][0, 1] == pytest.approx(alone.theta_[block].item())


def test_observed_counts_are_multinomial_given_their_own_total():
    model = HMM(1, "multinomial", allow_nan=True).fit(with_gaps(counts()))
    kept = model.emissionprob_[0, [0, 2]]
    expected = stats.multinomial.logpmf([2, 5], 7, kept / kept.sum())
    item = np.array([[np.nan] * 3, [2, np.nan, 5]])
    assert model.log_likelihood([item])[0] == pytest.approx(expected)


@pytest.mark.parametrize("alphabet", ["auto", ["a", "b", "c"]])
@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_symbol_is_the_sum_over_the_alphabet(alphabet, missing, tmp_path):
    items = [["a", missing, *item] for item in strings(letters="abc")]
    save(HMM(2, alphabet=alphabet, allow_nan=True, random_state=0).fit(items), tmp_path / "model")
    model = load(tmp_path / "model")
    expected = logsumexp(model.log_likelihood([["c", symbol, "b"] for symbol in "abc"]))
    assert model.log_likelihood([["c", missing, "b"]])[0] == pytest.approx(expected)
    with pytest.raises(ValueError, match="item 0 has"):
        model.log_likelihood([["z", "z"], ["a", missing, "a"]])


class Exponential(Emission):
    def initial(self, n_states):
        return {"rates": np.zeros((n_states, self.n_channels_))}

    def log_probability(self, theta, values):
        return theta["rates"].sum(axis=1) - values @ np.exp(theta["rates"]).T

    def statistics(self, theta, values, posteriors):
        return {"n": posteriors.sum(axis=0)[:, None], "sum": posteriors.T @ values}

    def gradient(self, theta, statistics):
        return {"rates": statistics["n"] - np.exp(theta["rates"]) * statistics["sum"]}

    def maximize(self, theta, statistics):
        return {"rates": np.log((statistics["n"] + 0.1) / (statistics["sum"] + 0.1))}


def test_a_plugin_gets_missing_values_from_its_base_class():
    class Independent(Exponential, IndependentChannels):
        pass

    waits = with_gaps(map(np.abs, SERIES))
    check_emission(Independent(allow_nan=True), waits)
    with pytest.raises(ValueError, match="cannot take missing"):
        HMM(2, Exponential(), allow_nan=True).fit(waits)
    with pytest.raises(ValueError, match="no part"):
        HMM(2, Product([("a", Exponential(), [0, 1, 2])]), allow_nan=True).fit(waits)


@EVERY_FAMILY
@pytest.mark.parametrize(("kind", "size"), [(HMM, 1), (GMM, 2)])
def test_missing_steps_change_no_measure(family, items, kind, size):
    model = kind(size, emission=family, allow_nan=True, max_iter=3, random_state=0)
    encoder = FisherVector(model, length_norm=True, information="identity").fit(items)
    gappy = with_long_gap(items)
    for measure in (encoder.model_.score, encoder.model_.bic, encoder.transform):
        np.testing.assert_allclose(measure(gappy), measure(items), atol=1e-9)


def test_missing_steps_sway_neither_training_nor_likelihood_ratios():
    gappy = with_long_gap(SERIES)
    model = GMM(3, emission="student-t", allow_nan=True, max_iter=1, random_state=0)
    history = model.fit(SERIES).history_
    assert model.fit(gappy).history_ == pytest.approx(history)
    ratios = LikelihoodRatios(PerClass(HMM(1, allow_nan=True))).fit(SERIES, LABELS)
    np.testing.assert_allclose(ratios.transform(gappy), ratios.transform(SERIES))


@given(seed=st.integers(0, 1000), fraction=st.floats(0, 0.95))
def test_a_step_counts_as_the_fraction_of_it_that_is_observed(seed, fraction):
    family = Product([("one", "student-t", 1), ("two", "gaussian", [0, 2])])
    model = HMM(1, family, allow_nan=True, max_iter=0).fit(SERIES[:2])
    items = with_gaps(SERIES[:3], fraction, seed)
    total, size = model.log_likelihood(items).sum(), np.isfinite(np.vstack(items)).sum() / 3
    assert model.score(items) == pytest.approx(total / size)
    assert model.bic(items) == pytest.approx(-2 * total + 6 * np.log(size))


@pytest.mark.parametrize(
    ("family", "training", "item", "n_observations"),
    [
        ("auto", strings(), "ACNNNnGT", 4),
        (Categorical(2), strings(), "ACRNGT", 4.5),
        ("auto", strings(letters="ACDEFGHIKLMNPQRSTVWY"), "MXXNK", 3),
        ("auto", [["up", "down"]], ["up", "left", "down"], 2),
        (Autoregressive(2, allow_nan=True), [[1.0, 3, 2, 5]], [1, 2, np.nan, 3, 4, 5], 3),
    ],
)
def test_masked_and_silenced_steps_do_not_count(family, training, item, n_observations):
    model = HMM(2, family, max_iter=1, random_state=0).fit(training)
    assert model.score([item]) == pytest.approx(model.log_likelihood([item])[0] / n_observations)


def test_nothing_observed_has_no_score():
    with pytest.raises(ValueError, match="no observations"):
        HMM(1).fit(strings()).score(["NNNN"])


def test_an_encoder_of_format_2_still_divides_by_every_step(tmp_path, monkeypatch):
    encoder = FisherVector(HMM(1), length_norm=True, information="identity", norm=None)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 2)
        save([encoder.fit(strings()), HMM()], tmp_path / "model")
    old, _ = load(tmp_path / "model")
    np.testing.assert_allclose(old.transform(["AANNNN"]), encoder.transform(["AA"]) / 3)
    np.testing.assert_allclose(old.fit(strings()).transform(["AANNNN"]), encoder.transform(["AA"]))


def test_a_frozen_encoder_takes_nan_if_its_emission_does(rng):
    items = rng.normal(size=(12, 20, 2))
    encoder = FisherVector(HMM(2, Gaussian(allow_nan=True))).fit(items)
    frozen = FrozenEstimator(encoder)
    assert allowing_nan(frozen) is frozen
    with pytest.raises(ValueError, match="cannot take missing") as caught:
        allowing_nan(FrozenEstimator(FisherVector(HMM(2, Gaussian())).fit(items)))
    assert Setting("allow_nan") in caught.value.parts
