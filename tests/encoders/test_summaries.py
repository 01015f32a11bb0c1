"""The nonlinear member: its summaries, ranks, kernel and trial, each against a plain version."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

import fisherkernel as fk
from fisherkernel.data.containers import as_items
from fisherkernel.data.episode_batch import Episodes
from fisherkernel.data.ranks import Ranks
from fisherkernel.encoders.landmarks import LandmarkKernel
from fisherkernel.predictors.linear.ridge import held_out_errors, penalties_for
from fisherkernel.views.summaries import channel_summaries


def plain_summaries(values, times):
    progress = (times - times[0]) / (times[-1] - times[0]) if len(times) > 1 else np.ones(1)
    known = pd.Series(values, progress).dropna()
    slope = np.polyfit(known.index, known, 1)[0] if len(known) > 1 else np.nan
    ends = known.iloc[[0, -1]] if len(known) else [np.nan] * 2
    late, spread = known[known.index >= 0.75].mean(), known.std(ddof=0)
    late = list(ends)[1] if np.isnan(late) else late
    return [known.mean(), late, slope, spread, known.min(), known.max(), *ends, len(known)]


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.lists(st.integers(1, 12), min_size=1, max_size=4))
def test_summaries_are_those_of_pandas(seed, lengths):
    rng, items = np.random.default_rng(seed), []
    for length in lengths:
        values = np.where(rng.random((length, 2)) < 0.4, np.nan, rng.normal(size=(length, 2)))
        items.append(fk.Episode(values, rng.uniform(0.1, 5, length).cumsum()))
    episodes = Episodes.of(as_items(items))
    expected = [
        np.transpose([plain_summaries(column, item.times) for column in item.values.T]).ravel()
        for item in items
    ]
    np.testing.assert_allclose(
        channel_summaries(episodes.batch, episodes.times), expected, atol=1e-9
    )


def test_ranks_follow_scipys_with_ties_gaps_and_any_unit(rng):
    table = np.c_[rng.lognormal(0, 3, 500), rng.poisson(1, 500), rng.random(500) < 0.1]
    expected = (rankdata(table, axis=0) - 0.5) / 500
    for scaled in (table, 1e-9 * table, table + 1e6):
        np.testing.assert_allclose(Ranks.of(scaled).apply(scaled), expected, atol=0.05)
    assert Ranks.of(table).apply(np.full((1, 3), np.nan)).tolist() == [[0.5] * 3]


def test_the_features_give_the_kernel_and_its_split_by_column(rng):
    train, new, weights = rng.random((40, 1, 3)), rng.random((5, 1, 3)), np.array([1.0, 0, 3])
    encoder = LandmarkKernel(weights, n_ramps=1, jitter=1e-10, time_axis="first").fit(train)
    distances = cdist(new[:, 0], train[:, 0], "sqeuclidean", w=weights)
    products = encoder.transform(new) @ encoder.transform(train).T
    np.testing.assert_allclose(products, np.exp(-distances / encoder.bandwidth_), atol=1e-5)

    coef = encoder.transform(train).T @ rng.normal(size=40)
    parts = np.array([encoder.channel_contributions(as_items([item]), coef) for item in new])
    assert not parts[:, 1].any()
    # What is left is the same for every item.
    assert np.ptp(encoder.transform(new) @ coef - parts.sum(axis=1)) < 1e-5


def test_held_out_errors_are_those_of_refits(rng):
    features, groups = rng.normal(size=(24, 5)), np.arange(24) // 3
    targets = features[:, :1] + rng.normal(size=(24, 1))
    features, targets = features - features.mean(axis=0), targets - targets.mean()

    def refitted(alpha):
        errors = np.empty(24)
        for held in np.equal.outer(range(8), groups):
            X, y = features[~held] - features[~held].mean(axis=0), targets[~held, 0]
            coef = np.linalg.solve(X.T @ X + alpha * np.eye(5), X.T @ y)
            predictions = (features[held] - features[~held].mean(axis=0)) @ coef + y.mean()
            errors[held] = (targets[held, 0] - predictions) ** 2
        return errors

    errors = held_out_errors(features @ features.T, targets, groups)
    alphas = penalties_for(24) * (features**2).sum() / 24
    assert any(np.allclose(errors, refitted(alpha)) for alpha in alphas)


def test_a_constant_target_is_predicted(rng):
    regressor = fk.FisherRegressor(n_members=3).fit(rng.normal(size=(20, 30)), np.full(20, 125.0))
    np.testing.assert_allclose(regressor.predict(rng.normal(size=(3, 30))), 125)


def test_the_trial_keeps_the_member_for_a_nonlinear_target_and_drops_it_for_noise(rng):
    levels, slopes = rng.uniform(-1, 1, (2, 400, 1, 3))
    series = levels + slopes * np.linspace(-1, 1, 12)[:, None] + rng.normal(0, 0.1, (400, 12, 3))
    y = np.sin(3 * levels[:, 0, 0]) * slopes[:, 0, 1] + np.abs(levels[:, 0, 2])
    regressor = fk.FisherRegressor(random_state=0).fit(series[:300], y[:300])
    without = fk.FisherRegressor(n_members=99, random_state=0).fit(series[:300], y[:300])
    errors = [1 - each.score(series[300:], y[300:]) for each in (regressor, without)]
    assert errors[0] < 0.7 * errors[1]
    (why,) = regressor.explain(series[:1])
    assert why.baseline + sum(why.channels.values()) == pytest.approx(why.decision)

    noise = fk.FisherRegressor(random_state=0).fit(series[:100], rng.normal(size=100))
    assert not any(member.trial for member in noise.ensemble_.members_)
