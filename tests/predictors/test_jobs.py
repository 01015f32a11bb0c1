"""Novelty, search, several labels, feature maps, and explanations by channel."""

import dask.bag
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_outlier_detector
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline

import fisherkernel as fk
from fisherkernel import emissions, views
from fisherkernel.image import grid_descriptors
from fisherkernel.predictors import neighbors, novelty
from fisherkernel.predictors.compression import Compressor

SMALL = {"n_members": 12, "random_state": 0}


def waves(count, seed=0):
    rng = np.random.default_rng(seed)
    phases = np.arange(80)[:, None] / 3 + rng.uniform(0, 6, (count, 1, 3))
    return np.sin(phases) + rng.normal(0, 0.2, (count, 80, 3))


def with_burst(items, channel=1):
    items = items.copy()
    items[:, 50:60, channel] += 1.5 * (-1) ** np.arange(10)
    return items


@pytest.fixture(scope="module")
def detector():
    return fk.FisherNoveltyDetector(false_alarm_rate=0.1, **SMALL).fit(waves(200))


def test_oddness_is_the_regularised_mahalanobis_distance(detector):
    known, new = detector.encode(waves(200)), detector.encode(waves(5, 1))
    expected = 0
    for columns in novelty._parts(detector.ensemble_):
        own, others = known[:, columns], new[:, columns]
        # The normal items lie within their own limits, so that part has no variance.
        penalty = np.mean(np.sum(own**2, axis=1)) or 1.0
        solved = np.linalg.solve(own.T @ own / penalty + np.eye(len(columns)), others.T)
        expected += np.einsum("ij,ji->i", others, solved)
    np.testing.assert_allclose(-detector.score_samples(waves(5, 1)), expected, rtol=1e-3)
    assert is_outlier_detector(detector)


def test_false_alarms_come_at_the_stated_rate_and_faults_are_found(detector):
    assert np.mean(detector.predict(waves(1000, 1)) == -1) == pytest.approx(0.1, abs=0.05)
    assert np.mean(detector.predict(with_burst(waves(50, 2))) == -1) > 0.95


def test_an_explanation_points_at_the_fault(detector):
    items = with_burst(waves(3, 3))
    for one, score in zip(detector.explain(items), detector.score_samples(items), strict=True):
        for total in (one.decision, one.steps.sum(), sum(one.channels.values())):
            assert total == pytest.approx(-score, rel=1e-3)
        assert 46 <= one.steps.argmax() < 64
        assert max(one.channels, key=one.channels.get) == "x1"


def test_copies_do_not_lower_the_threshold():
    items = np.repeat(waves(60), 3, axis=0) + np.random.default_rng(0).normal(0, 1e-3, (180, 80, 3))
    assert np.mean(fk.FisherNoveltyDetector(**SMALL).fit(items).predict(waves(300, 1)) < 0) < 0.12
    with pytest.raises(ValueError, match="duplicates of one another"):
        fk.FisherNoveltyDetector(**SMALL).fit(np.repeat(waves(1), 30, axis=0))


@pytest.mark.filterwarnings("ignore:.*extrapolated")
@pytest.mark.parametrize("count", [5, 19, 60])
def test_the_threshold_holds_its_rate_on_average(count):
    draws = np.exp(np.random.default_rng(0).normal(size=(5000, count + 1)))
    alarms = [own[0] > novelty._threshold(own[1:], 0.05) for own in draws]
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.015)


def dna(count, letters, seed):
    return ["".join(own) for own in np.random.default_rng(seed).choice([*letters], (count, 120))]


def test_novelty_in_symbols_and_chance_on_noise():
    detector = fk.FisherNoveltyDetector(n_members=4, random_state=0).fit(dna(60, "ACGT", 0))
    normal, same = (detector.score_samples(dna(150, "ACGT", seed)) for seed in (1, 2))
    other, truth = detector.score_samples(dna(150, "AAAACGTTTT", 3)), np.arange(300) < 150
    assert roc_auc_score(truth, np.r_[normal, other]) > 0.9
    assert roc_auc_score(truth, np.r_[normal, same]) == pytest.approx(0.5, abs=0.1)


def test_proteins_outside_a_varied_family_are_novel(tmp_path):
    unrelated = np.random.default_rng(0).choice(list("ACDEFGHIKLMNPQRSTVWY"), (101, 60))
    kept = np.random.default_rng(1).random((80, 60)) < 0.6
    family = list(map("".join, np.where(kept, unrelated[0], unrelated[21:])))
    fk.save(fk.FisherNoveltyDetector(**SMALL).fit(family[:60]), tmp_path / "detector.fk")
    detector = fk.load(tmp_path / "detector.fk")
    assert (detector.predict(list(map("".join, unrelated[1:21]))) == -1).all()
    assert (detector.predict(family[60:]) == -1).mean() <= 0.2
    assert len(detector.explain(family[:1])[0].steps) == 60


@pytest.mark.parametrize("job", [fk.FisherNoveltyDetector, fk.FisherNeighbors])
def test_a_faulty_item_is_named_also_past_the_sample(job, monkeypatch):
    monkeypatch.setattr(neighbors, "_MOST_TRAINED", 10)
    monkeypatch.setattr(novelty, "_MOST_KEPT", 10)
    items = waves(30)
    items[17, 5, 0] = np.nan
    with pytest.raises(ValueError, match="item 17 "):
        job(fk.HMM(2), 0).fit(items)


def test_the_exact_search_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(neighbors, "_MOST_TRAINED", 30)
    index = fk.FisherNeighbors(n_neighbors=4, **SMALL).fit(waves(50), ids=np.arange(50) + 100)
    peer = NearestNeighbors(n_neighbors=4, metric="cosine").fit(index.encode(waves(50)))
    for queries in (waves(6, 1), None):
        found = index.kneighbors(queries)
        distances, indices = peer.kneighbors(None if queries is None else index.encode(queries))
        np.testing.assert_array_equal(found.ids, indices + 100)
        np.testing.assert_allclose(found.similarities, 1 - distances, atol=1e-5)
    assert index.kneighbors(waves(1), 99).indices.shape == (1, 50)


def test_the_compressed_search_is_nearly_exact():
    exact = fk.FisherNeighbors(**SMALL).fit(waves(200))
    small = clone(exact).set_params(n_bytes=96).fit(waves(200))
    best, found = (index.kneighbors(waves(20, 1)) for index in (exact, small))
    assert small.stored_.shape == (200, 96)
    assert np.mean(list(map(np.isin, found.indices, best.indices))) > 0.85
    products = small.embed(waves(20, 1)) @ small.embed().T
    np.testing.assert_allclose(found.similarities, -np.sort(-products)[:, :10], atol=1e-4)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 40), st.integers(1, 50), st.integers(1, 45))
def test_codes_fit_their_bytes_and_give_their_points_products(count, width, n_bytes):
    vectors = np.random.default_rng(count).normal(size=(count, width)).astype(np.float32)
    own = Compressor.learn(vectors, n_bytes)
    codes, query = own.codes(vectors @ own.axes.T), own.axes @ vectors[0]
    assert codes.shape[1] == own.n_bytes <= n_bytes
    np.testing.assert_allclose(own.products(codes, query), own.points(codes) @ query, atol=2e-3)
    if n_bytes >= min(count, width):
        np.testing.assert_allclose(
            own.products(codes, query), vectors @ vectors[0], atol=0.02 * width
        )


def labelled(count, seed):
    items, marks = waves(count, seed), np.random.default_rng(seed + 9).random((count, 3)) < 0.35
    for channel in (0, 1):
        items[marks[:, channel]] = with_burst(items[marks[:, channel]], channel)
    return items, pd.DataFrame(marks * 1, columns=["left", "right", "noise"])


@pytest.mark.parametrize("names", [["left", "right"], ["left", "right", "noise"]])
def test_several_labels_are_learned_and_noise_stays_at_its_share(names):
    (train, y), (test, truth) = labelled(120, 0), labelled(200, 1)
    classifier = fk.FisherClassifier(**SMALL).fit(train, y[names])
    chances, predicted = classifier.predict_proba(test), classifier.predict(test)
    assert classifier.classes_.tolist() == names
    np.testing.assert_array_equal(predicted, chances > 0.5)
    assert (predicted[:, :2] == truth[["left", "right"]]).to_numpy().mean() > 0.97
    assert np.abs(chances[:, 2:] - y.noise.mean()).max(initial=0) < 0.2
    (one,) = classifier.explain(with_burst(waves(1, 5)), "right")
    assert max(one.channels, key=one.channels.get) == "x1"


def test_faulty_labels_are_refused():
    items, y = labelled(12, 0)
    with pytest.raises(ValueError, match="No item has the label 'noise'"):
        fk.FisherClassifier().fit(items, y.assign(noise=0))
    with pytest.raises(ValueError, match="item 0 has the labels"):
        fk.FisherClassifier().fit(items, y.assign(noise=2))


PRODUCT = emissions.Product([("a", "gaussian", [2, 0]), ("b", emissions.StudentT(), [1])])
FAMILIES = [
    emissions.Gaussian(), emissions.Gaussian("full"), emissions.Gaussian("tied"),
    emissions.Autoregressive(2), emissions.GaussianMixture(2), PRODUCT,
]  # fmt: skip


@pytest.mark.parametrize("family", [None, *FAMILIES], ids=repr)
def test_the_channel_that_matters_gets_the_contribution_under_its_name(family):
    items, y = np.random.default_rng(0).normal(size=(80, 60, 3)), np.arange(80) % 2
    items[y == 1, :, 2] *= 2
    frames = [pd.DataFrame(item, columns=["ax", "ay", "az"]) for item in items]
    encoder = fk.FisherVector(fk.HMM(1, family))
    model = family and make_pipeline(views.ChannelSubset([1, 2, 0]), encoder)
    classifier = fk.FisherClassifier(model, 0, n_members=None if family else 12).fit(frames, y)
    found = classifier.explain(frames[1:12:2])
    totals = pd.DataFrame([one.channels for one in found])
    np.testing.assert_allclose(totals.sum(axis=1), [one.decision - one.baseline for one in found])
    assert list(totals) == ["ax", "ay", "az", "(no channel)"]
    assert totals.az.sum() > 0.7 * totals[["ax", "ay", "az"]].to_numpy().sum()


@pytest.mark.parametrize(
    "view", [views.Differences(2), views.DelayEmbedding(), views.TimeChannel()]
)
def test_a_view_folds_a_channel_to_the_one_in_its_name(view):
    names = view.fit(waves(2)).get_feature_names_out()
    expected = [next((n for n in range(3) if f"x{n}" in name), -1) for name in names]
    assert view.fold_channels(np.arange(len(names))).tolist() == expected


@pytest.mark.parametrize("model", [None, fk.GMM(2)])
def test_feature_maps_are_their_cells(model):
    rng, y = np.random.default_rng(0), np.arange(12) % 2
    maps = [rng.normal(label, size=(3 + n % 3, 4, 40)) for n, label in enumerate(y)]
    cells = list(map(grid_descriptors, maps))
    classifier = fk.FisherClassifier(model, 0, kind="descriptors", time_axis="first")
    expected = clone(classifier).fit(cells, y).decision_function(cells)
    np.testing.assert_allclose(classifier.fit(maps, y).decision_function(maps), expected)
    with pytest.raises(ValueError, match=r"item 1 .* \(C, H, W\)"):
        classifier.predict([maps[0], maps[1].T])
    with pytest.raises(ValueError, match="kind='descriptors'"):
        fk.FisherClassifier().fit(maps, y)


def test_a_bag_gives_the_answers_of_a_list():
    items = list(waves(24))
    bag = dask.bag.from_sequence(items, npartitions=2)
    for job in (fk.FisherNoveltyDetector, fk.FisherNeighbors):
        with dask.config.set(scheduler="synchronous"):
            one, other = (job(n_members=3, random_state=0).fit(X) for X in (items, bag))
            method = "embed" if job is fk.FisherNeighbors else "decision_function"
            found = np.asarray(getattr(other, method)(bag))
        np.testing.assert_allclose(found, getattr(one, method)(items), atol=1e-5)
