"""Tables of records: times, covariates, events, bins, markers and the targets of windows."""

import numpy as np
import pandas as pd
import pytest
from helpers import offered
from hypothesis import given, settings
from hypothesis import strategies as st

from fisherkernel import Episode, FisherClassifier
from fisherkernel.io import read
from fisherkernel.io.readers import batches

NAN = np.nan
STAY = (
    "Time,Parameter,Value\n00:00,RecordID,{n}\n00:00,Age,{age}\n00:00,Sex,{sex}\n00:10,HR,8{n}\n"
    "00:40,HR,90\n00:40,Temp,-1\n02:20,Temp,37\n02:20,Temp,38\n27:05,HR,7{n}\n27:05,Temp,36\n"
)
ASKED = {"covariates": ["age", "Sex"], "missing": -1}


@pytest.fixture
def stays(tmp_path):
    for n, (age, sex) in enumerate([(50, "f"), (-1, "m"), (71, ""), (34, "f")], 1):
        (tmp_path / f"{n}.txt").write_text(STAY.format(n=n, age=age, sex=sex))
    return tmp_path


def visits(times=(0, 1, 5, 6)):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.repeat(list("abc"), 4), "time": np.tile(times, 3)})
    return frame.assign(x=rng.normal(size=12), age=np.repeat([50, NAN, 70], 4))


def test_stacked_files_give_episodes_with_their_times_and_covariates(stays):
    data = read(stays, **ASKED)
    assert data.layout.channels == ["HR", "Temp"] and list(data.layout.skipped) == ["RecordID"]
    np.testing.assert_array_equal(
        data.items[0].values, [[81, NAN], [90, NAN], [NAN, 37.5], [71, 36]]
    )
    assert (data.items[0].times / 60).tolist() == [10, 40, 140, 1625]
    assert [list(item.covariates.values()) for item in data.items] == [
        [50, "f"], [None, "m"], [71, None], [34, "f"],
    ]  # fmt: skip
    assert "from 1,800 s to 89,100 s between steps" in repr(data)
    assert "Age, Sex (category)" in repr(data)
    again = read(stays / "2.txt", layout=data.layout).items[0]
    assert again.covariates == {"Age": None, "Sex": "m"}
    np.testing.assert_array_equal(again.values, data.items[1].values)


def test_new_data_may_have_a_new_variable_but_must_have_each_covariate(stays):
    layout, path = read(stays, **ASKED).layout, stays / "1.txt"
    text = path.read_text()
    path.write_text(text.replace("HR", "hr") + "28:00,Troponin,3\n")
    with pytest.warns(UserWarning, match="no training item had Troponin"):
        assert read(path, layout=layout).items[0].values[:, 0].tolist()[:2] == [81, 90]
    path.write_text(text.replace("00:00,Age,50\n", ""))
    with pytest.raises(ValueError, match="the item '1' has no covariate 'Age'"):
        read(path, layout=layout)
    path.write_text(text.replace("Age,50", "Age,fifty"))
    with pytest.raises(ValueError, match=r"the covariate 'Age' of the item '1\.txt' holds 'fifty'"):
        read(stays, layout=layout)
    with pytest.raises(ValueError, match="resample is not as in training"):
        read(stays, layout=layout, resample="1h")


def test_a_reading_of_no_variable_is_left_out_with_a_warning(stays):
    expected = read(stays, **ASKED)
    (stays / "3.txt").write_text((stays / "3.txt").read_text() + "30:00,,1.8\n")
    for options in (ASKED, {"layout": expected.layout}):
        with pytest.warns(UserWarning, match="line 12 of 3.txt has no Parameter"):
            item = read(stays, **options).items[2]
        np.testing.assert_array_equal(item.values, expected.items[2].values)


def test_a_variable_is_one_in_any_letter_case(stays):
    expected = read(stays, **ASKED).items[0].values
    (stays / "1.txt").write_text((stays / "1.txt").read_text().replace("HR", "hr", 1))
    np.testing.assert_array_equal(read(stays, **ASKED).items[0].values, expected)


def test_a_stay_with_no_reading_is_one_blank_step(stays):
    (stays / "5.txt").write_text("Time,Parameter,Value\n00:00,Age,60\n00:00,Sex,m\n")
    item = read(stays, **ASKED).items[-1]
    assert np.isnan(item.values).tolist() == [[True, True]] and item.covariates["Age"] == 60


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from(["7min", "1h", "1D"]), st.booleans())
def test_bins_are_those_of_pandas(seed, width, is_stacked):
    rng = np.random.default_rng(seed)
    minutes = np.concatenate([np.sort(rng.choice(3000, 20, replace=False)) for _ in range(3)])
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "min")
    frame = pd.DataFrame({"id": np.repeat(list("abc"), 20), "time": times})
    frame[["x", "y"]] = rng.normal(size=(60, 2))
    frame.loc[rng.random(60) < 0.3, "y"] = NAN
    table = frame.melt(["id", "time"]).dropna() if is_stacked else frame
    data = read(table, columns=["x", "y"], resample=width)
    for item, (_, rows) in zip(data.items, frame.groupby("id"), strict=True):
        step = pd.Timedelta(width)
        bins = ((rows.time - rows.time.iloc[0]) // step).to_numpy()
        expected = rows[["x", "y"]].groupby(bins).mean().reindex(range(bins[-1] + 1))
        np.testing.assert_allclose(item.values, expected)
        np.testing.assert_allclose(np.diff(item.times), step.total_seconds())


def test_resampled_windows_span_no_long_pause():
    times = np.r_[0:10:0.5, 12:20:0.5, 500:510:0.5]
    frame = pd.DataFrame({"time": times, "x": np.random.default_rng(0).normal(size=len(times))})
    data = read(frame, resample=1, window=10)
    assert [item.times[[0, -1]].tolist() for item in data.items] == [[0, 9], [10, 19], [500, 509]]
    assert np.isnan(data.items[1].values[:, 0]).tolist() == [True] * 2 + [False] * 8


@pytest.mark.parametrize(
    ("times", "is_timed"),
    [
        ((0, 1, 2, 3), False),
        ((0, 1.1, 1.95, 3), False),
        ((0, 0, 1, 1), False),
        ((0, 1, 5, 6), True),
    ],
)
def test_only_uneven_times_go_with_the_items(times, is_timed):
    data = read(visits(times))
    assert isinstance(data.items[0], Episode) == ("spacing" in repr(data)) == is_timed


def test_classes_at_two_rates_are_told_apart_from_a_dataframe():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    times = np.outer(60**y, np.arange(12)).ravel()
    frame = pd.DataFrame({"id": np.arange(40).repeat(12), "time": times, "x": rng.normal(size=480)})
    classifier = FisherClassifier(n_members=6, random_state=0).fit(frame[:240], y[:20])
    assert classifier.score(frame[240:], y[20:]) == 1
    # The rate of this item alone is even, and still counts.
    assert classifier.predict(frame[frame.id == 39]).tolist() == [1]


@pytest.mark.parametrize("factor", [1, 60])
def test_a_file_for_each_class_is_timed_if_their_rates_differ(tmp_path, factor):
    for name, step in (("fast", 1), ("slow", factor)):
        visits(step * np.arange(4)).to_csv(tmp_path / f"{name}.csv", index=False)
    items = read([tmp_path / "fast.csv", tmp_path / "slow.csv"]).items
    assert [isinstance(item, Episode) for item in items] == [factor > 1] * 6


def test_a_model_of_even_steps_warns_of_another_rate():
    layout = read(visits((0, 1, 2, 3))).layout
    with pytest.warns(UserWarning, match="steps of 'a' are 2 apart"):
        read(visits((0, 2, 4, 6)), layout=layout)


def test_times_must_be_of_the_training_form_and_unambiguous():
    dates = ["01/02/2024", "01/03/2024", "01/07/2024", "01/08/2024"]
    with pytest.raises(ValueError, match="must hold numbers, as the times in training did"):
        read(visits(pd.to_datetime(dates)), layout=read(visits()).layout)
    with pytest.raises(ValueError, match="the day could be the month") as caught:
        read(visits(dates))
    days = [read(visits(dates), **way).items[0].times[1] / 86400 for way in offered(caught.value)]
    assert sorted(days) == [1, 29]


def test_events_beside_measurements_are_one_item():
    frame = visits().assign(activity=list("pqrs") * 3)
    frame.loc[3, "x"] = NAN
    item = read(frame).items[0]
    assert item.events == list("pqrs")
    np.testing.assert_array_equal(item.values[:, 0], frame.x[:4])
    assert read(frame, columns="activity").items[0].values == list("pqrs")


def test_a_covariate_is_the_first_value_in_time_and_may_stand_in_any_form_of_table():
    frame = visits().assign(age=[NAN, 51, 52, 53] * 3)[::-1]
    assert read(frame, covariates="age").items[0].covariates == {"age": 51}
    wide = pd.DataFrame(np.eye(3) - 2, columns=["t1", "t2", "t3"]).assign(site=["x", "n.d.", "y"])
    items = read(wide, covariates="site", missing=[-1, "N.D."]).items
    assert [item.covariates["site"] for item in items] == ["x", None, "y"]
    np.testing.assert_array_equal(items[1].values, [-2, NAN, -2])
    reads = pd.DataFrame({"sequence": ["AC-GTACGT", "GGCAGGCA"], "age": [3, 4]})
    assert read(reads, covariates="age").items[0].values == "ACGTACGT"


def test_a_marker_spares_the_labels_and_the_times():
    frame = visits((-1, 0, 4, 5)).assign(label=np.repeat([-1, 1, -1], 4))
    frame["x"] = frame.x.astype(object).mask(frame.index == 1, "<LOD").mask(frame.index == 2, -1)
    data = read(frame, missing=["<lod", -1])
    assert data.labels.tolist() == ["-1", "1", "-1"] and data.items[0].times[0] == -1
    assert np.isnan(data.items[0].values[:, 0]).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": "weight"}, "no column 'weight'"),
        ({"covariates": "age", "label_column": "age"}, "cannot be a covariate and have another"),
        ({"resample": "1h"}, "has a unit, but the times are plain numbers"),
        ({"resample": 0}, "must be a duration above 0"),
        ({"resample": 1, "time_column": "none"}, "needs a column of times"),
        ({"last_window": True}, "does not apply without window"),
        ({"window": 2, "window_label": "last"}, "needs a column with each step's label"),
        ({"window": 2, "window_label": "first"}, "must be one of"),
    ],
)
def test_a_setting_is_used_or_refused(options, message):
    with pytest.raises(ValueError, match=message):
        read(visits(), **options)


def test_bins_past_the_memory_are_refused():
    with pytest.raises(MemoryError, match="bins of time"):
        read(visits(), resample=1e-12)


def engines(units=(1, 2, 3)):
    rng, lives = np.random.default_rng(0), {1: 12, 2: 9, 3: 14}
    rows = [(u, t, rng.normal(), lives[u] - t) for u in units for t in range(1, lives[u] + 1)]
    return pd.DataFrame(rows, columns=["id", "cycle", "x", "life"])


def test_a_window_takes_its_last_target_and_a_test_set_its_labels_by_order(tmp_path):
    train = read(engines(), label_column="life", window=5, stride=3)
    assert train.labels.tolist() == ["7", "4", "1", "4", "1", "9", "6", "3", "0"]
    engines().drop(columns="life").to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "lives.txt").write_text("90\n41\n77\n")
    test = read(
        tmp_path / "test.csv", tmp_path / "lives.txt", layout=train.layout, last_window=True
    )
    assert (test.ids, test.labels.tolist()) == (["1@8", "2@5", "3@10"], ["90", "41", "77"])
    np.testing.assert_allclose(test.items[2][:, 0], engines().x[-5:])
    engines((2, 1, 3)).drop(columns="life").to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(ValueError, match="as they come or sorted by id"):
        read(tmp_path / "test.csv", tmp_path / "lives.txt")


def test_a_capped_life_is_not_left_with_its_cap_alone():
    life = np.arange(200)[::-1]
    frame = pd.DataFrame({"t": range(200), "x": np.random.default_rng(0).normal(size=200)})
    options = {"label_column": "life", "window": 30, "stride": 10}
    assert read(frame.assign(life=life.clip(0, 50)), **options).labels[-3:].tolist() == [
        "20",
        "10",
        "0",
    ]
    with pytest.raises(ValueError, match="only the label '10' lasts for a window") as caught:
        read(frame.assign(life=life.clip(0, 10)), **options)
    assert [way["window_label"] for way in offered(caught.value)] == ["last", "whole"]


def test_a_single_reading_is_a_channel_but_a_fact_at_either_end_is_not():
    def at(step):
        return np.where(np.arange(12) % 4 == step, np.arange(12) / 7, NAN)

    data = read(visits().assign(height=at(0), troponin=at(2), bill=at(3)))
    assert data.layout.channels == ["x", "troponin"]


def test_a_word_that_recurs_among_a_few_numbers_makes_categories():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 3)), columns=["t1", "t2", "t3"])
    data = read(frame.assign(ward=["1", "2", "ICU"] * 2), covariates="ward")
    assert [item.covariates["ward"] for item in data.items[:3]] == ["1", "2", "ICU"]


def test_labels_that_last_keep_whole_windows_unless_told():
    frame = engines([3]).assign(life=["ok"] * 6 + [""] + ["worn"] * 7)
    options = {"label_column": "life", "window": 4, "stride": 1}
    assert read(frame, **options).labels.tolist() == ["ok"] * 3 + ["worn"] * 4
    assert read(frame, window_label="last", **options).labels.tolist() == ["ok"] * 3 + ["worn"] * 7


def test_an_outcome_with_a_usual_value_marks_no_source(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["t1", "t2", "t3"])
    days = np.r_[np.full(140, -1), np.arange(60) // 2]
    assert read(frame.assign(label=days > 14, survival=days)).groups is None


ODD_FILES = {
    "plain": lambda text: text,
    "line ends": lambda text: text.replace("\n", "\r\n"),
    "no last newline": str.rstrip,
    "blank line": lambda text: text.replace("\n00:40", "\n\n00:40"),
    "title": lambda text: "Ward 3\n" + text,
    "semicolons": lambda text: text.replace(",", ";"),
    "two lines in a cell": lambda text: text.replace(",Sex,", ',"Sex\n",'),
    "totals": lambda text: text + "Total,,500\n",
    "faulty number": lambda text: text.replace(",90", ",9o"),
    "faulty time": lambda text: text.replace("02:20", "noon"),
    "long row": lambda text: text.replace(",90", ",90,5"),
    "no rows": lambda text: text.partition("\n")[0],
}


@pytest.mark.parametrize("change", ODD_FILES.values(), ids=ODD_FILES)
def test_files_parsed_together_read_as_they_do_one_by_one(stays, monkeypatch, change):
    def outcome():
        try:
            return repr([vars(item) for item in read(stays, **ASKED).items])
        except ValueError as error:
            return str(error)

    (stays / "3.txt").write_bytes(change((stays / "3.txt").read_text()).encode())
    together = outcome()
    monkeypatch.setattr(batches, "_SMALL_FILE", 0)
    assert together == outcome()
