"""A few wild values hardly move a fit or a prediction, and spikes that matter are still seen."""

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from tasks import Task

from fisherkernel import FisherClassifier, FisherNeighbors, FisherRegressor, Recordings
from fisherkernel.data.containers import as_items
from fisherkernel.views.spikes import Despiked, Extents

RNG = np.random.default_rng(0)
TARGETS = RNG.uniform(1, 3, 160)
ITEMS = RNG.normal(size=(160, 30, 2)) + 2 * TARGETS[:, None, None]
WILD = st.sampled_from([200, 999, -9999, 1e30])
KINDS = ["series", "descriptors"]


def fitted(predictor, items, y, kind="series"):
    return predictor(kind=kind, n_members=12, random_state=0).fit(items, y)


def with_wild(items, value, seed, fraction=1.0, run=1):
    rng, items = np.random.default_rng(seed), items.copy()
    for item in rng.permutation(len(items))[: max(int(fraction * len(items)), 1)]:
        start = rng.integers(items.shape[1] - run + 1)
        items[item, start : start + run, rng.integers(items.shape[2])] = value
    return items


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=6)
@given(value=WILD, seed=st.integers(0, 99), fraction=st.sampled_from([0, 0.05]))
def test_wild_values_hardly_move_a_fit(kind, value, seed, fraction):
    items = with_wild(ITEMS[:100], value, seed, fraction)
    regressor = fitted(FisherRegressor, items, TARGETS[:100], kind)
    assert regressor.score(ITEMS[100:], TARGETS[100:]) > 0.95


@pytest.mark.parametrize("kind", KINDS)
def test_wild_values_hardly_move_a_prediction(kind):
    regressor = fitted(FisherRegressor, ITEMS[:100], TARGETS[:100], kind)
    classifier = fitted(FisherClassifier, ITEMS[:100], TARGETS[:100] > 2, kind)
    index, new = fitted(FisherNeighbors, ITEMS, None, kind), ITEMS[100:]

    @settings(max_examples=10)
    @given(value=WILD, seed=st.integers(0, 99), run=st.integers(1, 3))
    def check(value, seed, run):
        dirty = with_wild(new, value, seed, run=run)
        assert np.abs(regressor.predict(dirty) - regressor.predict(new)).max() < 0.15
        assert np.mean(classifier.predict(dirty) == classifier.predict(new)) > 0.9
        assert np.mean(index.kneighbors(dirty).indices[:, 0] == np.arange(100, 160)) > 0.9

    check()
    assert regressor.score(with_wild(new, -9999, 0, run=10), TARGETS[100:]) > 0.9


def test_a_code_in_every_item_is_still_wild():
    items = with_wild(ITEMS, -9999, 0)
    regressor = fitted(FisherRegressor, items[:100], TARGETS[:100])
    assert regressor.score(items[100:], TARGETS[100:]) > 0.95
    assert regressor.score(ITEMS[100:], TARGETS[100:]) > 0.95


def test_a_code_at_the_start_of_every_training_item_says_nothing():
    items, y = ITEMS[:100].copy(), TARGETS > 2
    items[:, 0] = 999
    assert fitted(FisherClassifier, items, y[:100]).score(ITEMS[100:], y[100:]) > 0.9


def test_the_height_of_a_spike_is_read():
    items = ITEMS[::-1].copy()
    items[np.arange(160), np.arange(160) % 30, 0] = 1000 * TARGETS
    regressor = fitted(FisherRegressor, items[:100], TARGETS[:100])
    assert regressor.score(items[100:], TARGETS[100:]) > 0.95


def test_codes_in_large_sets_of_descriptors(rng):
    items = with_wild(rng.normal(size=(160, 400, 2)) + TARGETS[:, None, None], -9999, 0, 0.1)
    regressor = FisherRegressor(kind="descriptors", random_state=0).fit(items[:100], TARGETS[:100])
    assert regressor.score(items[100:], TARGETS[100:]) > 0.95


def test_a_shift_of_level_extrapolates_with_or_without_a_wild_value():
    regressor = fitted(FisherRegressor, ITEMS[:100], TARGETS[:100])
    shifted = ITEMS[100:] + 2 * 50
    for items in (shifted, with_wild(shifted, -9999, 0)):
        np.testing.assert_allclose(regressor.predict(items), TARGETS[100:] + 50, rtol=0.2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_spiked", [6, 50])
def test_spikes_that_make_a_class_are_seen(kind, n_spiked):
    def spiked(items, y):
        return np.where(y[:, None, None], with_wild(items, 500, 0), items)

    y, truth = np.arange(100) < n_spiked, np.arange(60) < 30
    classifier = fitted(FisherClassifier, spiked(ITEMS[:100], y), y, kind)
    assert classifier.score(spiked(ITEMS[100:], truth), truth) > 0.9


@pytest.mark.parametrize("noise", [0.1, 0.001, 0])
def test_the_rhythm_of_clean_impulses_is_seen(noise, rng):
    y, items = np.arange(120) % 2, noise * rng.normal(size=(120, 120))
    for item, label in zip(items, y, strict=True):
        item[rng.integers(60) + (10 + 5 * label) * np.arange(3)] += 1
    classifier = FisherClassifier(n_members=30, random_state=0).fit(items[:60], y[:60])
    assert classifier.score(items[60:], y[60:]) > 0.95


def test_a_channel_that_never_moved_in_training_changes_nothing():
    items, y = np.dstack([ITEMS, np.zeros((160, 30))]), TARGETS > 2
    classifier = fitted(FisherClassifier, items[:100], y[:100])
    moved = items[100:] + np.array([0, 0, 7])
    np.testing.assert_allclose(
        classifier.predict_proba(moved), classifier.predict_proba(items[100:]), atol=1e-6
    )


@pytest.mark.parametrize("click", [1, -999])
def test_a_click_in_a_quiet_sound_changes_little(click, tmp_path):
    task, y = Task("sound", 0, tmp_path), np.arange(18) % 3
    classifier, paths = FisherClassifier(**task.settings).fit(task.items(y), y), task.items(y)
    for path in paths:
        samples, rate = soundfile.read(path)
        samples /= 50
        samples[task.rng.integers(len(samples))] = click
        soundfile.write(path, samples, rate, subtype="FLOAT")
    assert classifier.score(paths, y) == 1


@pytest.mark.parametrize(
    ("convert", "value"),
    [
        (lambda grey: grey.astype(np.uint16), 65535),
        (lambda grey: grey / 255, -9999),
        (lambda grey: np.dstack([grey, grey // 2, 255 - grey]) / 255, 999),
    ],
)
def test_a_hot_pixel_changes_little(convert, value):
    task, y = Task("images", 0, None), np.arange(18) % 3
    known, new = (list(map(convert, task.items(y))) for _ in range(2))
    for picture in new:
        picture[tuple(task.rng.integers(24, size=2))] = value
    assert FisherClassifier(**task.settings).fit(known, y).score(new, y) == 1


@given(st.integers(0, 999), st.sampled_from(["normal", "exponential", "lognormal", "poisson"]))
def test_a_long_tail_is_not_wild(seed, family):
    rng = np.random.default_rng(seed)
    extents = Extents.of(as_items(getattr(rng, family)(size=(100, 50)) * 1.0))
    assert extents.has_wild_values(extents.margins(1.5)).sum() <= 2


def test_only_the_wild_values_are_replaced():
    item = np.c_[np.arange(12.0), np.r_[np.nan, np.ones(11)]]
    dirty = item.copy()
    dirty[4, 0], dirty[11, 1] = -9999, 999
    clean, whole, parts = Despiked((5.0, 5.0)).transform([item, dirty, Recordings([dirty, item])])
    np.testing.assert_array_equal([clean, whole, *parts.parts], [item] * 4)
    assert dirty[4, 0] == -9999
    assert Despiked((5.0, 5.0), ordered=False).transform([dirty])[0][4, 0] == 6
