"""Ridge and its held-out predictions against refitting with scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from fisherkernel.data.containers import as_items
from fisherkernel.predictors.linear import store
from fisherkernel.predictors.linear.calibration import calibrate
from fisherkernel.predictors.linear.iterative import fit_iteratively
from fisherkernel.predictors.linear.ridge import Predictions, fit_ridge


@pytest.mark.parametrize("n_groups", [36, 3, 12, 25])
@pytest.mark.parametrize("n_features", [5, 80])
def test_held_out_predictions_equal_refits(rng, n_features, n_groups):
    X = rng.normal(3, 1, (36, n_features))
    targets = np.c_[X[:, :5].sum(axis=1), rng.normal(size=36)]
    weights = rng.uniform(0.2, 2, 36)
    groups = np.arange(36) % n_groups
    fit = fit_ridge(X.copy(), targets, 7 * weights, groups, shared=False)
    weights /= weights.mean()
    whole = Ridge(fit.alpha).fit(X, targets, weights)
    np.testing.assert_allclose(fit.coef, whole.coef_, atol=1e-8)
    np.testing.assert_allclose(fit.intercept, whole.intercept_, atol=1e-8)
    np.testing.assert_allclose(fit.predictions.fitted, whole.predict(X), atol=1e-7)
    for label in np.unique(groups):
        kept = groups != label
        refit = Ridge(fit.alpha).fit(X[kept], targets[kept], weights[kept])
        np.testing.assert_allclose(
            fit.predictions.held_out[~kept], refit.predict(X[~kept]), atol=1e-7
        )
    assert fit.alpha[0] < fit.alpha[1]


def test_calibration_recovers_known_log_odds(rng):
    decisions = rng.normal(size=(20000, 3))
    classes = (2 * decisions + [1, 0, -1] + rng.gumbel(size=decisions.shape)).argmax(axis=1)
    rows = np.arange(len(classes))
    # A ridge's decisions average the classes' frequencies.
    moved = decisions + np.bincount(classes) / len(rows)
    predictions = Predictions(rows, moved, moved)
    slopes, offsets, prior = calibrate(predictions, classes, np.ones(len(rows)), rows, len(rows))
    offsets += slopes * prior
    np.testing.assert_allclose([*slopes, *offsets - offsets.mean()], [2, 2, 2, 1, 0, -1], atol=0.07)


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("n_features", [3, 300])
def test_iterating_gives_the_ridge_solution(rng, monkeypatch, n_features, on_disk):
    monkeypatch.setattr(store, "memory_limit", lambda: 0 if on_disk else 1e12)
    X = rng.normal(0.3, 1, (400, n_features)) / np.arange(1, n_features + 1)
    targets = np.c_[X[:, :5].sum(axis=1) + 0.3 * rng.normal(size=400), rng.normal(size=400)]
    weights, groups = rng.uniform(0.2, 2, 400), np.arange(400) % 5
    kept = store.FeatureStore(as_items(X), lambda rows, out: rows.plain().astype("f"), n_features)
    fit = fit_iteratively(kept, targets, weights, groups, 0 * groups, shared=False)
    weights /= weights.mean()
    expected = Ridge(fit.alpha).fit(X, targets, weights).predict(X)
    np.testing.assert_allclose(X @ fit.coef.T + fit.intercept, expected, atol=5e-3)
    np.testing.assert_allclose(fit.predictions.fitted, expected, atol=5e-3)
    for out in np.equal.outer(np.arange(5), groups):
        refit = Ridge(fit.alpha).fit(X[~out], targets[~out], weights[~out])
        np.testing.assert_allclose(fit.predictions.held_out[out], refit.predict(X[out]), atol=5e-3)
    assert fit.alpha[0] < fit.alpha[1]
