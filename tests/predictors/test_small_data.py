"""Few items, few groups and clean repeats: the ridge's ranking survives, and is not oversold."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tasks import KINDS, Task

from fisherkernel import HMM, FisherClassifier, FisherRegressor, LikelihoodRatios, PerClass
from fisherkernel.predictors import solving

SEEDS = st.integers(0, 10**6)
SMALL = {"n_members": 9, "random_state": 0}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sounds")


def tones(labels, seed, amplitude=3):
    rng = np.random.default_rng(seed)
    phases = np.outer(1 + np.asarray(labels), np.arange(50) / 3) + 7 * rng.random((len(labels), 1))
    return amplitude * np.sin(phases) + rng.normal(size=phases.shape)


@pytest.mark.parametrize("sizes", [(60, 30), (200, 8), (40, 20, 10, 5)])
@pytest.mark.parametrize("model", [None, LikelihoodRatios(PerClass(HMM(4)))])
def test_one_recording_for_each_class(sizes, model):
    y, truth = np.repeat(range(len(sizes)), sizes), np.arange(100) % len(sizes)
    classifier = FisherClassifier(**SMALL) if model is None else FisherClassifier(model, 0)
    classifier.fit(tones(y, 0), y, groups=y)
    assert classifier.score(tones(truth, 1), truth) > (0.95 if model is None else 0.8)
    assert np.median(classifier.predict_proba(tones(truth, 1)).max(axis=1)) < 0.92


def test_one_recording_for_each_class_past_the_direct_limit(monkeypatch):
    monkeypatch.setattr(solving, "_DIRECT", 60)
    y, truth = np.repeat([0, 1], [120, 40]), np.arange(100) % 2
    classifier = FisherClassifier(**SMALL).fit(tones(y, 0), y, groups=y)
    assert classifier.score(tones(truth, 1), truth) > 0.95


def test_a_class_of_one_recording_beside_classes_of_many():
    y, truth = np.repeat([0, 1, 2], [60, 60, 12]), np.arange(90) % 3
    classifier = FisherClassifier(**SMALL).fit(tones(y, 0), y, groups=np.arange(132) // 12)
    assert classifier.score(tones(truth, 1), truth) > 0.95


def test_a_label_that_one_recording_alone_has():
    y, truth = np.repeat([0, 1, 2], [40, 40, 10]), np.arange(90) % 3
    classifier = FisherClassifier(**SMALL)
    classifier.fit(tones(y, 0), np.eye(3)[y], groups=np.arange(90) // 10)
    assert classifier.score(tones(truth, 1), np.eye(3)[truth]) > 0.9


@pytest.mark.parametrize("sizes", [(1, 1), (1, 2), (60, 30), (1,) * 9 + (2,)])
def test_noise_that_cannot_be_held_out_gives_no_confidence(sizes):
    y, truth = np.repeat(range(len(sizes)), sizes), np.arange(300) % len(sizes)
    classifier = FisherClassifier(**SMALL).fit(tones(y, 0, amplitude=0), y, groups=y)
    probabilities = classifier.predict_proba(tones(truth, 1, amplitude=0))
    assert np.mean(probabilities.argmax(axis=1) == truth) < 1 / len(sizes) + 0.08
    assert probabilities.max(axis=1).mean() < 1 / len(sizes) + 0.2


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=3)
@given(seed=SEEDS, n_classes=st.integers(2, 5), n_each=st.integers(1, 2))
def test_one_more_item_never_drops_an_easy_task(kind, folder, seed, n_classes, n_each):
    task, truth = Task(kind, seed, folder), np.arange(20) % n_classes
    y = np.r_[np.arange(n_classes).repeat(n_each), seed % n_classes]
    items, new = task.items(y), task.items(truth)
    before, after = (
        FisherClassifier(**task.settings).fit(items[:count], y[:count]).score(new, truth)
        for count in (len(y) - 1, len(y))
    )
    assert after >= min(before - 0.15, 0.8)
    assert after > 1 / n_classes + 0.2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("predictor", [FisherClassifier, FisherRegressor])
@settings(max_examples=2)
@given(seed=SEEDS, n_prototypes=st.integers(3, 5), noise=st.sampled_from([0, 0.05]))
def test_less_noise_is_never_much_worse(kind, predictor, folder, seed, n_prototypes, noise):
    task, asked = Task(kind, seed, folder), np.arange(2 * n_prototypes) % n_prototypes
    prototypes = np.repeat(range(n_prototypes), 3 + 3 * (np.arange(n_prototypes) % 2 == 0))
    noisy, clean = (
        predictor(**task.settings)
        .fit(task.items(prototypes, level), prototypes % 2)
        .score(task.items(asked, level), asked % 2)
        for level in (1, noise)
    )
    assert clean >= noisy - 0.15
