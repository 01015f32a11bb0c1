"""Targets with several columns: sparse, named, reordered, and through scikit-learn's scorers."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from scipy import sparse
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    get_scorer,
    make_scorer,
    roc_auc_score,
)
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from fisherkernel import HMM, FisherClassifier, FisherRegressor, load, save

NAMES = ["shift", "noisy", "third"]
RNG = np.random.default_rng(0)
MARKS = RNG.integers(2, size=(48, 3))
ITEMS = RNG.normal(0.5 * MARKS[:, :1], 1 + 0.4 * MARKS[:, 1:2], (48, 20))
FRAME = pd.DataFrame(MARKS, columns=NAMES)
TWO_LABELS = pytest.mark.parametrize("y", [MARKS[:, :2], FRAME[NAMES[:2]]], ids=["array", "frame"])


def classifier():
    return FisherClassifier(HMM(1), random_state=0)


def mean_auc(marks, scores):
    """For each label, the fraction of (positive, negative) pairs that are in the right order."""
    columns = zip(np.asarray(marks).T, scores.T, strict=True)
    return np.mean([(s[m == 1, None] > s[m == 0]).mean() for m, s in columns])


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_labels_give_what_dense_ones_do(form):
    dense, fitted = classifier().fit(ITEMS, MARKS), classifier().fit(ITEMS, form(MARKS))
    np.testing.assert_array_equal(fitted.predict_proba(ITEMS), dense.predict_proba(ITEMS))
    assert fitted.score(ITEMS, form(MARKS)) == (dense.predict(ITEMS) == MARKS).all(axis=1).mean()


@TWO_LABELS
@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_scorers_see_both_of_two_labels(y, method, tmp_path, recwarn):
    fitted = classifier().fit(ITEMS, y)
    scores = getattr(fitted, method)(ITEMS)
    save(fitted, tmp_path / "model")
    assert not recwarn.list
    twins = load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)), make_pipeline(fitted)
    for model in (fitted, *twins):
        assert model.classes_.tolist() == list(getattr(y, "columns", [0, 1]))
        auc = make_scorer(roc_auc_score, response_method=method)(model, ITEMS, y)
        assert auc == pytest.approx(mean_auc(y, scores))
        f1 = get_scorer("f1_macro")(model, ITEMS, y)
        assert f1 == f1_score(y, fitted.predict(ITEMS), average="macro")


@TWO_LABELS
def test_a_scorer_with_a_positive_label_sees_both_labels(y):
    if isinstance(y, pd.DataFrame) and Version(sklearn.__version__) < Version("1.9"):
        pytest.skip("scikit-learn before 1.9 wants pos_label=1 among any classifier's classes_")
    fitted = classifier().fit(ITEMS, y)
    expected = average_precision_score(y, fitted.decision_function(ITEMS))
    assert get_scorer("average_precision")(fitted, ITEMS, y) == expected


@TWO_LABELS
def test_two_labels_are_cross_validated(y):
    folds, marks = list(KFold(2).split(ITEMS)), np.asarray(y)
    expected = np.vstack(
        [classifier().fit(ITEMS[a], marks[a]).predict_proba(ITEMS[b]) for a, b in folds]
    )
    predicted = cross_val_predict(classifier(), ITEMS, y, cv=folds, method="predict_proba")
    np.testing.assert_allclose(predicted, expected)
    aucs = cross_val_score(classifier(), ITEMS, y, cv=folds, scoring="roc_auc")
    np.testing.assert_allclose(aucs, [mean_auc(marks[b], expected[b]) for _, b in folds])


@pytest.mark.parametrize("kind", [FisherClassifier, FisherRegressor])
@pytest.mark.parametrize("names", [NAMES, [7, 3, 5]])
def test_score_matches_columns_by_name(kind, names, tmp_path):
    y = pd.DataFrame(MARKS, columns=names)
    save(kind(HMM(1), random_state=0).fit(ITEMS, y), tmp_path / "model")
    fitted = load(tmp_path / "model")
    expected, rotated = fitted.score(ITEMS, MARKS), y[[*names[1:], names[0]]]
    assert fitted.score(ITEMS, rotated) == pytest.approx(expected, rel=1e-12)
    assert fitted.score(ITEMS, rotated.to_numpy()) < expected - 0.05
    with pytest.raises(ValueError, match="those in training were"):
        fitted.score(ITEMS, y.rename(columns={names[0]: "other"}))
    unnamed = kind(HMM(1), random_state=0).fit(ITEMS, MARKS)
    assert unnamed.score(ITEMS, y) == pytest.approx(expected, rel=1e-12)
