import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, offered
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from fisherkernel import load
from fisherkernel.io import Layout, read
from fisherkernel.io.readers.windows import apart_from

STRETCH = st.tuples(st.integers(12, 40), st.sampled_from(["run", "sit", ""]), st.booleans())


def table(recordings):
    """Each stretch is a length, a label, and whether a gap comes before it."""
    rng, rows = np.random.default_rng(0), []
    for subject, stretches in enumerate(recordings):
        time = 0.0
        for length, label, gap in stretches:
            time += 7 * gap
            for _ in range(length):
                time += rng.uniform(0.9, 1.1)
                rows.append((f"s{subject}", round(time, 3), label, *rng.normal(size=2)))
    return pd.DataFrame(rows, columns=["subject", "time", "activity", "x", "y"])


def by_hand(frame, window, stride, heed_labels):
    for subject, rows in frame.groupby("subject", sort=False):
        breaks = (rows.time.diff() > 2) | (heed_labels & (rows.activity != rows.activity.shift()))
        for _, stretch in rows.groupby(breaks.cumsum()):
            for first in range(0, len(stretch) - window + 1, stride):
                if stretch.activity.iloc[0] or not heed_labels:
                    yield subject, stretch.iloc[first : first + window]


@pytest.mark.filterwarnings("ignore:no window fits")
@settings(max_examples=30, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    st.lists(st.lists(STRETCH, min_size=1, max_size=4), min_size=1, max_size=3),
    st.integers(2, 25),
    st.integers(1, 30),
    st.booleans(),
)
def test_windows_match_a_plain_loop(recordings, window, stride, timeline):
    frame = table(recordings).sort_values("time")
    expected = list(by_hand(frame, window, stride, not timeline))
    assume(expected and frame.activity.any())
    data = read(frame, window=window, stride=stride, timeline=timeline)
    np.testing.assert_array_equal(data.items, [rows[["x", "y"]] for _, rows in expected])
    assert data.timeline["recording"] == [subject for subject, _ in expected]
    for title, at in (("start", 0), ("end", -1)):
        assert list(map(float, data.timeline[title])) == [r.time.iloc[at] for _, r in expected]
    if not timeline:
        assert data.labels.tolist() == [rows.activity.iloc[0] for _, rows in expected]
    # No step is on both sides of a fold.
    for group in set(() if data.groups is None else data.groups):
        inside = data.groups == group
        train = apart_from(data, np.flatnonzero(~inside), np.flatnonzero(inside))
        steps = [
            {s for n in own for s in expected[n][1].index} for own in (train, *inside.nonzero())
        ]
        assert not steps[0] & steps[1]


FRAME = table([[(30, "run", False), (30, "sit", False)], [(20, "sit", False), (25, "run", True)]])


def test_a_layout_carries_the_window_to_a_recording_with_no_id_or_label():
    layout = read(FRAME, window=10, stride=5).layout
    new = FRAME[FRAME.subject == "s0"][["y", "time", "x"]]
    np.testing.assert_array_equal(read(new, layout=layout).items[1], FRAME[["x", "y"]][5:15])
    assert len(read(new, layout=layout, stride=1).ids) == 51
    with pytest.raises(ValueError, match="trained on windows of 10"):
        read(new, layout=layout, window=12)
    with pytest.warns(UserWarning, match="resample"):
        read(new.assign(time=new.time / 2), layout=layout)
    with pytest.raises(ValueError, match="starts again"):
        read(pd.concat([new, new]), layout=layout)


def test_dates_come_back_as_typed_and_files_are_recordings(tmp_path):
    times = pd.date_range("2024-03-01 23:59:50", periods=60, freq="s").strftime("%Y-%m-%dT%H:%M:%S")
    for name in ("a", "b"):
        rows = FRAME[:60].assign(time=times).drop(columns="subject")
        rows.drop(index=[3, *range(12, 18)]).to_csv(tmp_path / f"{name}.csv", index=False)
    data = read(tmp_path, window=10)
    assert data.timeline["start"][:3] == [times[0], times[18], times[30]]
    assert data.labels.tolist() == ["run", "run", "sit", "sit", "sit"] * 2
    assert data.groups.tolist() == ["a.csv"] * 5 + ["b.csv"] * 5


def test_whole_series_are_cut_too_and_keep_their_labels(tmp_path):
    np.savez(tmp_path / "d.npz", X=np.arange(60.0).reshape(2, 30, 1), y=["a", "b"])
    data = read(tmp_path / "d.npz", window=20, stride=10)
    assert [item[0, 0] for item in data.items] == [0, 10, 30, 40]
    assert (data.labels.tolist(), data.groups.tolist()) == (list("aabb"), list("1122"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "window=13"),
        ({"stride": 3}, "stride does not apply without window"),
        ({"window": 0}, "at least 1"),
        ({"window": 31}, "has 30"),
    ],
)
def test_faults_name_the_option(options, message):
    with pytest.raises(ValueError, match=message):
        read(FRAME, **options)


def log(times):
    return pd.DataFrame({"time": times, "x": np.random.default_rng(0).normal(size=len(times))})


def test_a_skipped_tick_is_no_gap_and_an_hour_is():
    skipping = np.cumsum(np.where(np.arange(200) % 20 == 19, 2, 1))
    assert len(read(log(skipping), window=50).ids) == 4
    bursts = np.add.outer(3600 * np.arange(30), np.arange(8)).ravel()
    timeline = read(log(bursts), window=5, timeline=True).timeline
    assert timeline["start"] == [str(3600 * hour) for hour in range(30)]


@pytest.mark.parametrize("as_dates", [False, True])
def test_max_gap_sets_the_tolerance_and_is_saved(as_dates):
    seconds = np.add.outer(20 * np.arange(5), np.arange(8)).ravel()
    frame = log(pd.to_datetime(seconds, unit="s") if as_dates else seconds)
    with pytest.raises(ValueError, match="longest stretch with no gap in time has 8") as caught:
        read(frame, window=10)
    assert len(read(frame, **offered(caught.value)[0]).ids) == 4
    layout = read(frame, window=10, max_gap=13).layout
    assert len(read(frame, layout=layout).ids) == 4
    with pytest.raises(ValueError, match="no window of 10 steps fits"):
        read(frame, layout=layout, max_gap=12.9)


def test_another_rate_of_dates_is_noticed():
    layout = read(log(pd.date_range("2020", periods=99, freq="10ms")), window=20).layout
    with pytest.warns(UserWarning, match="are 1 apart, but .* typically 0.01"):
        read(log(pd.date_range("2020", periods=99, freq="1s")), layout=layout)


def test_a_model_of_version_2_still_takes_a_skipped_tick_for_a_gap():
    model = load(ROOT / "tests/fixtures/version-2-commands.fk")["windows"][0]
    frame = log(np.delete(np.arange(24), 5) / 50).assign(y=0.5, id=1)
    assert read(frame, layout=Layout(**model.layout_)).timeline["start"][0] == "0.12"


def test_a_flag_in_long_stretches_is_the_label_or_a_stop():
    state = np.arange(120) // 30 % 2
    frame = log(np.arange(120)).assign(fault=state * 1.0)
    with pytest.raises(ValueError, match="'fault' could be the label") as caught:
        read(frame, window=10)
    assert read(frame, **offered(caught.value)[0]).labels.tolist() == list("000111000111")
    assert read(frame, window=10, label_column="none").columns == ["x", "fault"]
    named = read(frame.assign(qq=np.where(state, "bad", "good")), window=10)
    assert (named.layout.label, named.columns) == ("qq", ["x"])
