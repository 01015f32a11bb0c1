"""What a classifier may ignore is evidence for a detector."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from tasks import KINDS, Task

from fisherkernel import HMM, FisherNoveltyDetector
from fisherkernel.io import read

SMALL = {"n_members": 9, "random_state": 0}
EVENTS = ["open", "read", "write", "close", "seek"]


def waves(count, seed, length=60):
    rng = np.random.default_rng(seed)
    phases = np.arange(length)[:, None] / 3 + rng.uniform(0, 6, (count, 1, 1))
    return np.sin(phases) + rng.normal(0, 0.5, (count, length, 2))


def with_gaps(items, fractions):
    gaps = np.random.default_rng(0).random(items.shape) < np.reshape(fractions, (-1, 1, 1))
    gaps[:, -1] = False
    return np.where(gaps, np.nan, items)


def flagged(detector, items):
    return np.mean(detector.predict(items) == -1)


@pytest.mark.parametrize("settings", [SMALL, {"model": HMM(2), "random_state": 0}])
@pytest.mark.parametrize("most_missing", [0, 0.6])
def test_the_oddest_series_are_flagged(settings, most_missing):
    fractions = np.linspace(0, most_missing, 100)
    detector = FisherNoveltyDetector(allow_nan=True, **settings)
    detector.fit(with_gaps(waves(100, 0), fractions))
    new = waves(10, 2)
    faults = {
        "a dead channel": new * [np.nan, 1],
        "a flat channel": new * [0, 1],
        "wild, with gaps": with_gaps(3 * np.random.default_rng(0).normal(size=new.shape), 0.7),
        "ten times as long": waves(10, 2, 600),
        "twenty times as loud": 20 * new,
        "a spike": np.where(np.arange(60)[:, None] == 7, 999, new),
    }
    assert [name for name, items in faults.items() if flagged(detector, items) < 1] == []
    assert flagged(detector, with_gaps(waves(100, 1), fractions)) < 0.15


def test_a_dead_channel_is_named():
    detector = FisherNoveltyDetector(allow_nan=True, **SMALL).fit(waves(40, 0))
    item = waves(1, 1)
    item[0, 10:50, 1] = np.nan
    (why,) = detector.explain(item)
    assert (max(why.blocks, key=why.blocks.get), max(why.channels, key=why.channels.get)) == (
        "missing",
        "x1",
    )
    assert why.steps[10:50].min() > why.steps[:10].max()
    assert why.steps.sum() == pytest.approx(-detector.score_samples(item)[0], rel=1e-3)


def test_features_that_overflow_are_novel(rng):
    detector = FisherNoveltyDetector(time_axis="first", **SMALL).fit(rng.normal(size=(30, 40, 9)))
    assert flagged(detector, 1e30 * rng.normal(size=(3, 40, 9))) == 1


def test_a_poor_fit_gives_a_longer_vector():
    detector = FisherNoveltyDetector(**SMALL).fit(waves(40, 0))
    first = detector.ensemble_.members_[0].encoder
    lengths = [np.linalg.norm(first.transform(gain * waves(1, 1))) for gain in (1, 10, 100)]
    assert lengths[0] == pytest.approx(1) and (np.diff(lengths) > 0.3).all()


@pytest.mark.parametrize(("value", "window"), [(0.0, 20), (5.0, 20), (0.0, None)])
def test_a_column_that_never_moved_is_watched(value, window, rng):
    table = pd.DataFrame({"time": np.arange(1200), "x": rng.normal(size=1200), "leak": value})
    if window is None:
        table = table.assign(id=table.time // 20)
    data = read(table, window=window)
    detector = FisherNoveltyDetector(**SMALL).fit(data.items)
    table["x"] = rng.normal(size=1200)
    assert flagged(detector, read(table, layout=data.layout).items) < 0.15
    for leak in (rng.normal(value, 0.1, 1200), value + 1):
        assert flagged(detector, read(table.assign(leak=leak), layout=data.layout).items) == 1


def test_a_constant_is_no_channel_beside_symbols_or_as_a_setting(rng):
    steps = pd.DataFrame(
        {"id": np.arange(200) // 20, "time": np.arange(200), "leak": 0, "rate": 50}
    )
    assert read(steps.assign(event=rng.choice(EVENTS, 200))).layout.values == ["event"]
    assert read(steps.assign(x=rng.normal(size=200))).layout.values == ["leak", "x"]


@pytest.mark.parametrize("settings", [SMALL, {"model": HMM(2, "categorical"), "random_state": 0}])
def test_unseen_tokens_are_flagged(settings, rng):
    logs = rng.choice(EVENTS, (160, 40)).tolist()
    detector = FisherNoveltyDetector(**settings).fit(logs[:100])
    odd = [logs[100][count:] + ["panic"] * count for count in (1, 20, 39, 40)]
    assert detector.predict(odd).tolist() == [-1] * 4
    assert flagged(detector, logs[100:]) < 0.15
    assert detector.explain(odd[:1])[0].steps.argmax() == 39


def test_rare_tokens_are_normal_where_training_has_them(rng):
    texts = [[f"w{code}" for code in rng.zipf(1.3, 40)] for _ in range(260)]
    detector = FisherNoveltyDetector(**SMALL).fit(texts[:100])
    assert flagged(detector, texts[100:]) < 0.12
    assert flagged(detector, [[f"new{n}" for n in range(40)], ["w1"] * 40]) == 1


def test_a_training_item_of_its_own_tokens_stops_nothing(rng):
    logs = [*rng.choice(EVENTS, (59, 40)).tolist(), ["panic"] * 40]
    assert FisherNoveltyDetector(**SMALL).fit_predict(logs)[-1] == -1


def test_reads_of_another_length_are_flagged(rng):
    def reads(lengths):
        return ["".join(rng.choice(list("ACGT"), length)) for length in lengths]

    for lengths in ([100] * 40, rng.integers(50, 150, 40)):
        detector = FisherNoveltyDetector(**SMALL).fit(reads(lengths))
        assert flagged(detector, reads([1000] * 5)) == 1


def test_a_louder_or_quieter_machine_is_flagged(tmp_path, rng):
    def hums(count, gain):
        paths = [tmp_path / f"{gain}-{n}.wav" for n in range(count)]
        for path in paths:
            samples = np.sin(np.arange(3000) / 6) + 0.3 * rng.normal(size=3000)
            soundfile.write(path, gain * rng.uniform(0.7, 1.4) * samples, 8000)
        return paths

    detector = FisherNoveltyDetector(**SMALL).fit(hums(30, 0.01))
    assert flagged(detector, hums(4, 0.2) + hums(4, 0.0005)) == 1


@pytest.mark.parametrize("kind", ["series", "descriptors"])
@pytest.mark.parametrize("n_corrupt", [1, 2, 8, 30])
def test_wild_values_in_training_hide_nothing(kind, n_corrupt):
    def some_corrupt(count, seed):
        items = waves(count, seed)
        items[np.arange(count) % 60 < n_corrupt, 5, 0] = -9999
        return items

    detector = FisherNoveltyDetector(kind=kind, **SMALL).fit(some_corrupt(60, 0))
    assert flagged(detector, waves(20, 1) * 2) == 1
    assert flagged(detector, some_corrupt(240, 2)) < 0.13
    assert len(detector.explain(some_corrupt(1, 3))[0].steps) == 60


def test_a_rare_wild_value_is_flagged_in_training_and_after():
    items = waves(40, 0)
    items[7, 5, 0] = -9999
    detector = FisherNoveltyDetector(**SMALL)
    assert detector.fit_predict(items)[7] == detector.predict(items)[7] == -1


def test_fit_predict_finds_the_odd_training_items():
    items = waves(100, 0)
    items[[3, 60]] = np.random.default_rng(0).normal(size=(2, 60, 2))
    detector = FisherNoveltyDetector(**SMALL)
    odd = np.flatnonzero(detector.fit_predict(items) == -1)
    assert {3, 60} <= set(odd) and len(odd) == 5
    assert detector.offset_ == FisherNoveltyDetector(**SMALL).fit(items).offset_


@pytest.mark.parametrize("kind", KINDS)
def test_corrupting_an_item_more_never_makes_it_more_normal(kind, tmp_path):
    task = Task(kind, 0, tmp_path)
    detector = FisherNoveltyDetector(false_alarm_rate=0.1, **task.settings)
    detector.set_params(n_members=5).fit(task.items([0] * 20, noise=2))

    @settings(max_examples=8)
    @given(st.floats(0.1, 0.5), st.floats(0.2, 0.5))
    def check(fraction, more):
        (item,) = task.items([0], noise=2)
        items = [item, task.corrupted(item, fraction), task.corrupted(item, fraction + more)]
        clean, some, most = detector.score_samples(items) / detector.offset_
        assert most > 1 and some > 0.9 * clean
        # Far past the threshold, two items need only be alike.
        assert most > min(0.9 * some, 10)

    check()


def test_make_ensemble_gives_the_members_that_fit_trains():
    items, detector = waves(20, 0), FisherNoveltyDetector(HMM(2, max_iter=2), 0)
    made = detector.make_ensemble(items).fit(items).members_
    assert len(made) == len(detector.fit(items).ensemble_.members_) > 1
