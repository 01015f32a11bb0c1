import pickle
import tracemalloc

import numpy as np
import pytest
from helpers import Lazy, series, strings
from skimage import data
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fisherkernel import (
    GMM,
    HMM,
    FisherClassifier,
    FisherEnsemble,
    FisherRegressor,
    FisherVector,
    PerClass,
    Recordings,
)
from fisherkernel.data.containers import as_items
from fisherkernel.kinds.base import KINDS
from fisherkernel.predictors import ensemble, solving
from fisherkernel.views import Differences, RowTransformer

ITEMS, LABELS = series(80)
NEW, TRUTH = series(60, seed=1)


def small(**settings):
    return FisherClassifier(
        n_members=None if settings.get("model") else 8, random_state=0, **settings
    )


def test_defaults_classify_series():
    classifier = FisherClassifier(random_state=0).fit(ITEMS, np.array(["no", "yes"])[LABELS])
    assert classifier.kind_ == "series"
    assert np.mean((classifier.predict(NEW) == "yes") == TRUTH) > 0.9
    probabilities, decisions = classifier.predict_proba(NEW), classifier.decision_function(NEW)
    np.testing.assert_allclose(np.log(probabilities[:, 1] / probabilities[:, 0]), decisions)
    restored = pickle.loads(pickle.dumps(classifier))
    np.testing.assert_array_equal(restored.decision_function(NEW), decisions)


@pytest.mark.parametrize(
    "vocabulary", [list("ACGT"), list("xy"), [f"w{i}" for i in range(300)], range(6)]
)
def test_defaults_classify_symbols(rng, vocabulary):
    y, size = np.arange(120) % 2, len(vocabulary)
    steps = [
        rng.choice([1, 0, size // 2], rng.integers(30, 50), p=[0.2 + 0.6 * c, 0.7 - 0.6 * c, 0.1])
        for c in y
    ]
    items = [[vocabulary[code % size] for code in np.cumsum(own)] for own in steps]
    classifier = small().fit(items[:80], y[:80])
    assert classifier.kind_ == "symbols"
    assert classifier.score(items[80:], y[80:]) > 0.9


def test_defaults_classify_pictures():
    pictures = [
        p[at : at + 32, :32, None] for at in range(0, 480, 32) for p in (data.brick(), data.grass())
    ]
    y = np.arange(len(pictures)) % 2
    classifier = FisherClassifier(random_state=0).fit(pictures[:20], y[:20])
    assert (classifier.kind_, classifier.score(pictures[20:], y[20:])) == ("images", 1)
    explanation = classifier.explain(pictures[:1])[0]
    assert explanation.decision == pytest.approx(
        classifier.decision_function(pictures[:1])[0], abs=1e-4
    )
    assert FisherClassifier(GMM(2), 0).fit(pictures[:20], y[:20]).score(pictures[20:], y[20:]) > 0.8


def test_kinds(rng):
    walk = list(500 + np.cumsum(rng.integers(-3, 4, (5, 100)), axis=1))
    assert KINDS["auto"].settled(as_items(walk)).name == "series"
    assert (
        KINDS["auto"].settled(as_items(strings(letters="ACDEFGHIKLMNPQRSTVWY"))).name == "protein"
    )
    assert KINDS["auto"].settled(as_items(["a/b.JPG"])).name == "images"
    with pytest.raises(ValueError, match="kind='symbols'"):
        KINDS["auto"].settled(as_items(list(rng.integers(500, size=(5, 100)))))
    classifier = FisherClassifier(kind="descriptors", random_state=0).fit(ITEMS, LABELS)
    assert (classifier.kind_, classifier.score(NEW, TRUTH) > 0.85) == ("descriptors", True)


@pytest.mark.parametrize(
    "model",
    [
        HMM(3),
        PerClass(HMM(3)),
        FrozenEstimator(FisherVector(HMM(3), random_state=0).fit(ITEMS)),
        make_pipeline(Differences(), FisherVector(HMM(3))),
        FisherEnsemble([FisherVector(HMM(3)), FisherVector(GMM(3))]),
    ],
)
def test_a_given_model_is_used(model):
    classifier = FisherClassifier(model, random_state=0).fit(ITEMS, LABELS)
    assert len(classifier.ensemble_.members_) <= 2
    assert classifier.score(NEW, TRUTH) > 0.85
    again = clone(classifier).fit(ITEMS, LABELS)
    np.testing.assert_array_equal(again.coef_, classifier.coef_)


@pytest.mark.parametrize("model", [None, PerClass(HMM(4, max_iter=5))])
def test_shuffled_labels_give_chance_and_no_confidence(rng, model):
    items = series(200, channels=6)[0]
    y = rng.permutation(np.arange(200) % 2)
    probabilities = cross_val_predict(small(model=model), items, y, cv=3, method="predict_proba")
    assert 0.38 < np.mean(probabilities.argmax(axis=1) == y) < 0.62
    assert probabilities.max(axis=1).mean() < 0.62


def test_probabilities_are_calibrated(rng):
    y = rng.choice(3, 1500, p=[0.6, 0.3, 0.1])
    items = rng.normal(0.3 * y[:, None], 1, (1500, 20))
    classifier = small().fit(items[:500], y[:500])
    probabilities = classifier.predict_proba(items[500:])
    accuracy = classifier.score(items[500:], y[500:])
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize("items", [ITEMS, strings(80)])
def test_results_depend_on_neither_batch_nor_threads(items, monkeypatch):
    classifier = small().fit(items, LABELS)
    expected = classifier.decision_function(items)
    np.testing.assert_array_equal(
        small(n_jobs=3).fit(items, LABELS).decision_function(items), expected
    )
    alone = [classifier.decision_function([item])[0] for item in items[:5]]
    np.testing.assert_allclose(alone, expected[:5], atol=1e-6)
    monkeypatch.setattr(ensemble, "_BLOCK_VALUES", 1)
    np.testing.assert_allclose(classifier.decision_function(Lazy(items)), expected, atol=1e-6)


def test_units_do_not_matter():
    expected = small().fit(ITEMS, LABELS).decision_function(NEW)
    scaled = small().fit([x * 1e-6 for x in ITEMS], LABELS)
    np.testing.assert_allclose(
        scaled.decision_function([x * 1e-6 for x in NEW]), expected, atol=1e-3
    )


def test_weights(rng):
    weights = np.r_[np.ones(60), np.zeros(20)]
    expected = small().fit(ITEMS[:60], LABELS[:60]).coef_
    np.testing.assert_array_equal(small().fit(ITEMS, LABELS, weights).coef_, expected)
    y = (np.arange(600) % 8 == 0).astype(int)
    items = rng.normal(0.3 * y[:, None], 1, (600, 20))
    plain, balanced = (
        small(class_weight=setting).fit(items[:300], y[:300]).predict(items[304::8]).mean()
        for setting in (None, "balanced")
    )
    assert balanced > plain + 0.25


def test_groups_keep_near_copies_from_flattering_the_fit(rng):
    subjects, new = np.repeat(np.arange(100), 4), rng.normal(size=(50, 40))
    items = rng.normal(size=(100, 40))[subjects] + 0.01 * rng.normal(size=(400, 40))
    naive, grouped = (small().fit(items, subjects % 2, groups=g) for g in (None, subjects))
    confidence = [one.predict_proba(new).max(axis=1).mean() for one in (grouped, naive)]
    assert max(confidence) < 0.6


def test_unlabeled_items_train_the_models():
    classifier = FisherClassifier(HMM(3, random_state=0)).fit(
        ITEMS[:10], LABELS[:10], unlabeled=ITEMS[10:]
    )
    expected = HMM(3, random_state=0).fit(ITEMS).means_
    np.testing.assert_allclose(classifier.ensemble_.members_[0].encoder.model_.means_, expected)
    assert small().fit(ITEMS[:20], LABELS[:20], unlabeled=ITEMS[20:]).score(NEW, TRUTH) > 0.8


def test_missing_values_only_on_request(rng):
    items = [np.where(rng.random(x.shape) < 0.1, np.nan, x) for x in ITEMS]
    assert small(allow_nan=True).fit(items, LABELS).score(NEW, TRUTH) > 0.85
    with pytest.raises(ValueError, match=r"item \d+ has NaN.*fit with allow_nan=True"):
        small().fit(items, LABELS)
    with pytest.raises(ValueError, match=r"item \d+ has NaN in channel \d at position \d+\.$"):
        RowTransformer(PCA(1)).fit(items)


def test_regression_on_several_targets(rng):
    y = rng.uniform(0.5, 2, (150, 2))
    items = [Recordings(rng.normal(mean, scale, (2, 50))) for mean, scale in y]
    regressor = FisherRegressor(n_members=8, random_state=0).fit(items[:100], y[:100] * [1, 1000])
    assert regressor.score(items[100:], y[100:] * [1, 1000]) > 0.8
    explanation = regressor.explain(items[:1], target=1)[0]
    assert explanation.baseline + explanation.steps.sum() == pytest.approx(
        regressor.predict(items[:1])[0, 1]
    )
    assert regressor.fit(items, y[:, 0]).predict(items).shape == (150,)


def test_many_items_need_no_square_matrix(rng, monkeypatch):
    monkeypatch.setattr(solving, "_DIRECT", 200)
    y = np.arange(20000) % 2
    items = rng.normal(y[:, None], 1, (20000, 10))
    small().fit(items[:50], y[:50])
    tracemalloc.start()
    classifier = small().fit(items, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y) ** 2
    assert classifier.score(items[:2000], y[:2000]) > 0.9


def test_the_ensemble_gives_features_or_their_gram_matrix():
    features = FisherEnsemble(n_members=6, random_state=0)
    kernel = clone(features).set_params(output="gram")
    vectors = features.fit_transform(ITEMS)
    np.testing.assert_allclose(features.transform(ITEMS), vectors, atol=1e-9)
    np.testing.assert_allclose(kernel.fit_transform(ITEMS), vectors @ vectors.T)
    np.testing.assert_allclose(
        kernel.transform(NEW), features.transform(NEW) @ vectors.T, atol=1e-9
    )
    assert (vectors**2).sum(axis=1).mean() == pytest.approx(1)
    assert len(features.get_feature_names_out()) == vectors.shape[1]
    assert (
        cross_val_score(make_pipeline(kernel, SVC(kernel="precomputed")), ITEMS, LABELS).mean()
        > 0.85
    )


@pytest.mark.parametrize("items", [np.ones((6, 5)), [[0.5], [1.5], [2.5]] * 2, list("ACGTAC")])
def test_the_least_informative_input_still_fits(items):
    probabilities = FisherClassifier(random_state=0).fit(items, [0, 1] * 3).predict_proba(items)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: small().fit(ITEMS, np.zeros(80, int)), "only one class"),
        (lambda: small().fit(ITEMS, np.linspace(0, 1, 80)), "continuous"),
        (lambda: small().fit(ITEMS, LABELS, -np.ones(80)), "item 0 has the sample_weight"),
        (lambda: small().fit(ITEMS, LABELS, groups=[1]), "groups has shape"),
        (lambda: small(kind="text").fit(ITEMS, LABELS), "kind must be"),
        (lambda: small().fit(ITEMS, LABELS).predict(["ACGT"]), "item 0 holds text"),
        (lambda: small().fit(ITEMS, LABELS).predict(ITEMS[0]), "split_lengths"),
        (lambda: small().fit(strings(80), LABELS).predict(ITEMS), r"item 0 has shape"),
        (lambda: FisherRegressor().fit(ITEMS[:2], [1, np.nan]), "item 1 has the target nan"),
        (lambda: clone(FisherClassifier(HMM(2).fit(ITEMS))), "FrozenEstimator"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_unfitted_predictor_says_so():
    with pytest.raises(NotFittedError):
        FisherClassifier().predict(ITEMS)
