"""Ridge and its held-out predictions against refitting with scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from fisherkernel.predictors.linear.calibration import fit_temperature
from fisherkernel.predictors.linear.ridge import fit_ridge


@pytest.mark.parametrize("n_groups", [None, 3, 12])
@pytest.mark.parametrize("n_features", [5, 80])
def test_held_out_predictions_equal_refits(rng, n_features, n_groups):
    X = rng.normal(3, 1, (36, n_features))
    targets = np.c_[X[:, :5].sum(axis=1), rng.normal(size=36)]
    weights = rng.uniform(0.2, 2, 36)
    groups = None if n_groups is None else np.arange(36) % n_groups
    fit = fit_ridge(X.copy(), targets, 7 * weights, groups, shared=False)
    weights /= weights.mean()
    labels = np.arange(36) if groups is None else groups
    whole = Ridge(fit.alpha).fit(X, targets, weights)
    np.testing.assert_allclose(fit.coef, whole.coef_, atol=1e-8)
    np.testing.assert_allclose(fit.intercept, whole.intercept_, atol=1e-8)
    for label in np.unique(labels):
        kept = labels != label
        refit = Ridge(fit.alpha).fit(X[kept], targets[kept], weights[kept])
        np.testing.assert_allclose(fit.held_out[~kept], refit.predict(X[~kept]), atol=1e-7)
    assert fit.alpha[0] < fit.alpha[1]


def test_calibration_recovers_known_log_odds(rng):
    decisions = rng.normal(size=(20000, 3))
    classes = (2 * decisions + [1, 0, -1] + rng.gumbel(size=decisions.shape)).argmax(axis=1)
    slope, offsets = fit_temperature(decisions, classes, np.ones(len(classes)), len(classes))
    np.testing.assert_allclose([slope, *offsets], [2, 1, 0, -1], atol=0.07)
