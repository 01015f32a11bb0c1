import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from fisherkernel.io import read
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
        rows.drop(index=12).to_csv(tmp_path / f"{name}.csv", index=False)
    data = read(tmp_path, window=10)
    assert data.timeline["start"][:3] == [times[0], times[13], times[30]]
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
        ({}, "give window;"),
        ({"stride": 3}, "stride does not apply without window"),
        ({"window": 0}, "from 1 up"),
        ({"window": 31}, "has 30"),
    ],
)
def test_faults_name_the_option(options, message):
    with pytest.raises(ValueError, match=message):
        read(FRAME, **options)
