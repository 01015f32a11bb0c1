"""Paths, the forward pass alone, model selection, and the closed-form information."""

from itertools import product

import numpy as np
import pytest
from helpers import COVARIANCES, counts, gaussian_hmm, relative_error, series, strings
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.linalg import fractional_matrix_power
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV

from fisherkernel import GMM, HMM, FisherKernel, FisherVector, PerClass, Recordings, as_model
from fisherkernel.emissions import Gaussian
from fisherkernel.plotting import plot_states
from fisherkernel.recursions.chain.posterior import forward
from fisherkernel.recursions.chain.visits import expected_visits
from fisherkernel.recursions.chain.viterbi import viterbi
from fisherkernel.recursions.counts import logits_of
from fisherkernel.recursions.tables import LogTable, pad, widened
from fisherkernel.testing import check_model

ITEMS, LABELS = series()


@given(
    st.integers(0, 10**6),
    st.integers(1, 5),
    st.sampled_from([1, 100, 3000]),
    st.sampled_from([0, 0.5]),
)
def test_the_forward_pass_and_the_best_path_agree_with_every_path(seed, size, spread, zeros):
    rng = np.random.default_rng(seed)
    weights = rng.random((size + 1, size)) * (rng.random((size + 1, size)) >= zeros)
    start, *rows = logits_of(
        weights + np.eye(size + 1, size, -1) + np.eye(size + 1, size)[:, :1] * np.eye(1, size)
    )
    offsets = np.r_[0, rng.integers(1, 5, 11).cumsum()]
    logs = spread * rng.normal(size=(offsets[-1], size))
    logs[rng.random(logs.shape) < 0.1] = -np.inf
    chain = start, np.array(rows), LogTable(pad(logs, -np.inf), np.arange(len(logs))), offsets
    totals, (states, best) = forward(*chain), viterbi(*chain)
    for index, table in enumerate(np.split(logs, offsets[1:-1])):
        paths = np.array(list(product(range(size), repeat=len(table))))
        joint = start[paths[:, 0]] + chain[1][paths[:, :-1], paths[:, 1:]].sum(axis=1)
        joint += table[np.arange(len(table)), paths].sum(axis=1)
        expected = [logsumexp(joint), joint.max()]
        np.testing.assert_allclose([totals[index], best[index]], expected, rtol=1e-12, atol=1e-12)
        if np.isfinite(joint.max()):
            np.testing.assert_array_equal(
                states[offsets[index] :][: len(table)], paths[joint.argmax()]
            )


@pytest.mark.parametrize("topology", ["ergodic", "left-right"])
@pytest.mark.parametrize("size", [2, 9, 17])
@pytest.mark.parametrize(("family", "items"), [(Gaussian("full"), ITEMS), ("poisson", counts())])
def test_paths_and_criteria_are_hmmlearns(family, items, size, topology):
    model = HMM(size, family, topology, max_iter=3, random_state=0).fit(items)
    long = [*items, np.vstack(items)]
    peer, stacked = model.to_hmmlearn(), (np.vstack(long), list(map(len, long)))
    np.testing.assert_array_equal(np.concatenate(model.decode(long)), peer.predict(*stacked))
    assert model.score(long) * len(stacked[0]) == pytest.approx(peer.score(*stacked), rel=1e-12)
    if topology == "ergodic":
        peer.params = "stmcl"
        assert model.bic(long) == pytest.approx(peer.bic(*stacked), rel=1e-12)
        assert model.aic(long) == pytest.approx(peer.aic(*stacked), rel=1e-12)


def test_recordings_are_decoded_apart_and_an_impossible_item_is_named():
    model = HMM(3, random_state=0).fit(ITEMS)
    joined = model.decode([Recordings(ITEMS[:2])])[0]
    np.testing.assert_array_equal(joined, np.concatenate(model.decode(ITEMS[:2])))
    model = HMM(1).fit(strings())
    model = model.clone_with_theta(model.theta_ | {"emissions": [[0, 0, 0, -np.inf]]})
    assert model.log_likelihood(["ACGT"])[0] == -np.inf
    for method in (model.decode, model.state_posteriors):
        with pytest.raises(ValueError, match="item 1 has probability 0"):
            method(["ACG", "ACGT"])


def test_an_array_of_no_axes_among_series_is_named():
    model = HMM(2, max_iter=1).fit([np.arange(9.0)])
    with pytest.raises(ValueError, match=r"item 1 has shape \(\)"):
        model.fisher_score([np.arange(5.0), np.array(1.0)])


@pytest.mark.parametrize("kind", COVARIANCES)
def test_a_mixtures_criteria_are_scikit_learns(kind):
    peer = GaussianMixture(3, covariance_type=kind, random_state=0).fit(rows := np.vstack(ITEMS))
    model = as_model(peer)
    found = [model.score(ITEMS), model.bic(ITEMS), model.aic(ITEMS)]
    np.testing.assert_allclose(
        found, [peer.score(rows), peer.bic(rows), peer.aic(rows)], rtol=1e-12
    )


@pytest.mark.parametrize(("model", "name"), [(HMM(), "n_states"), (GMM(), "n_components")])
def test_a_search_finds_the_three_levels(model, name):
    items = series(60)[0][::2]
    search = GridSearchCV(model, {name: [1, 2, 3, 12], "random_state": [0]}, cv=3).fit(items)
    assert search.best_params_[name] == 3


@pytest.mark.parametrize(("item", "size"), [(ITEMS[0], 3), ("ACGTTGCA" * 10, 15)])
def test_states_are_plotted(item, size):
    states = np.arange(len(item)) % size
    ax = plot_states(item, states, Figure().subplots())
    np.testing.assert_array_equal(ax.images[0].get_array().compressed(), states)
    assert len({tuple(colour) for colour in ax.images[0].to_rgba(np.arange(size))}) == size
    ax.figure.draw_without_rendering()
    with pytest.raises(ValueError, match="decode"):
        plot_states(item, [states])


def test_only_a_table_that_was_cut_from_a_padded_one_is_reused():
    whole = pad(np.arange(12.0).reshape(4, 3), 0.0)
    assert np.shares_memory(widened(whole[1:, :3], 0.0), whole)
    for table in (whole[:, :2], whole[:, 1:3], whole[::2, :3], whole.copy()[:, :3]):
        assert not np.shares_memory(widened(table, 0.0), table)
        np.testing.assert_array_equal(widened(table, 0.0), pad(table, 0.0))


@given(st.lists(st.integers(0, 70), min_size=1, max_size=6))
def test_visits_are_sums_of_powers(lengths):
    start, *rows = np.random.default_rng(0).dirichlet(np.ones(3), 4)
    terms = [start @ np.linalg.matrix_power(rows, t) for length in lengths for t in range(length)]
    np.testing.assert_allclose(
        expected_visits(start, np.array(rows), np.array(lengths)), sum(terms)
    )


@pytest.mark.parametrize("kind", COVARIANCES)
@pytest.mark.parametrize("topology", ["ergodic", "left-right"])
def test_the_closed_form_is_the_information_of_separated_states(kind, topology):
    model = HMM(3, Gaussian(kind), topology, random_state=0).fit(ITEMS)
    # No outcome is rare, so that draws can tell its information.
    chain = {name: 0.3 * model.theta_[name] for name in ("start", "transitions")}
    model = model.clone_with_theta(
        model.theta_ | chain | {"means": 100 * np.arange(6).reshape(3, 2)}
    )
    like = [ITEMS[0][:3], ITEMS[0][:8], ITEMS[0][:7]]
    closed = model.fisher_information(like, "analytic")
    drawn = model.fisher_information(like, "full", n_draws=30000, random_state=0).to_dense() / 6
    white = closed.whiten(closed.whiten(drawn - closed.to_dense()).T)
    assert np.abs(white).max() < 0.1
    weights, scores = np.cos(np.arange(len(closed))), model.fisher_score(ITEMS)
    np.testing.assert_allclose(closed.whiten(scores) @ weights, scores @ closed.pull_back(weights))
    kernel = scores @ np.linalg.pinv(closed.to_dense(), rcond=1e-12, hermitian=True) @ scores.T
    assert relative_error(closed.whiten(scores) @ closed.whiten(scores).T, kernel) < 1e-9


def test_a_closed_form_needs_lengths_only_for_several_states():
    assert len(HMM(1).fit(ITEMS).fisher_information(kind="analytic")) == 4
    with pytest.raises(ValueError, match="pass X"):
        HMM(2).fit(ITEMS).fisher_information(kind="analytic")
    converted = as_model(gaussian_hmm([1, 0], np.eye(2), [[0, 0], [1, 1]], 1.0))
    for model in (converted, PerClass(HMM(2))):
        assert np.isfinite(
            FisherVector(model, information="analytic").fit_transform(ITEMS, LABELS)
        ).all()


@pytest.mark.parametrize("model", [HMM(1, Gaussian("full")), GMM(1, "full")])
@pytest.mark.parametrize(("channels", "steps"), [(3, 20), (40, 25), (40, 2100)])
def test_one_gaussian_gives_the_whitened_covariance(rng, model, channels, steps):
    items = (
        rng.normal(size=(6, steps, channels))
        @ (np.eye(channels) + 0.3)
        * rng.uniform(1, 9, channels)
    )
    encoder = FisherVector(model, information="analytic", length_norm=True, norm=None).fit(items)
    mean, covariance = encoder.model_.means_[0], encoder.model_.covariances_[0]
    deviations, residuals = np.sqrt(covariance.diagonal()), items[0] - mean
    root = fractional_matrix_power(covariance / np.outer(deviations, deviations), -0.5) / deviations
    white = root @ (residuals.T @ residuals / steps - covariance) @ root.T
    white /= np.sqrt(1 + np.eye(channels))
    expected = np.r_[root @ residuals.mean(axis=0), white[np.tril_indices(channels)]]
    assert relative_error(encoder.transform(items[:1])[0], expected) < 1e-9
    density = multivariate_normal(mean, covariance).logpdf(items[0]).sum()
    assert encoder.model_.log_likelihood(items[:1])[0] == pytest.approx(density, rel=1e-10)


def test_many_channels_in_several_states_have_exact_scores():
    check_model(HMM(2, Gaussian("full"), max_iter=2), series(channels=34)[0], max_columns=12)


@pytest.mark.parametrize("kind", ["full", "tied"])
def test_a_powered_kernel_depends_on_neither_units_nor_order(kind):
    items = series(channels=3)[0]
    kernel = FisherKernel(HMM(1, Gaussian(kind)), information="analytic", power=0.5)
    changed = [item[:, [2, 0, 1]] * [1e-6, 1, 1e4] for item in items]
    assert relative_error(kernel.fit_transform(changed), kernel.fit_transform(items)) < 1e-9
