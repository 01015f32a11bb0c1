"""What the user says is final, and a stop lists only options that read the data."""

import shlex

import numpy as np
import pandas as pd
import pytest
from helpers import offered
from typer.testing import CliRunner

from fisherkernel import FisherClassifier
from fisherkernel.cli.app import app
from fisherkernel.io import read
from fisherkernel.io.readers import tables

RNG = np.random.default_rng(0)
SIZES = RNG.integers(2, 7, 12)
BAG = np.repeat(np.arange(12), SIZES)
FEATURES = RNG.integers(-200, 200, (len(BAG), 10))
SPECTRA = RNG.normal(size=(8, 14)).cumsum(axis=1).round(3)


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stop(path, cause, **options):
    with pytest.raises(ValueError, match=cause) as caught:
        read(path, **options)
    return caught.value


def write_bags(features=FEATURES):
    np.savetxt("bags.csv", np.c_[BAG < 6, BAG + 1, features], "%g", ",")


def test_the_number_of_a_bag_is_no_step():
    write_bags()
    error = stop("bags.csv", "share a value of '2'")
    assert "gives 12 items of 2 to 6 steps and 10 channels; labels from the column 1" in str(error)
    bags, rows = (read("bags.csv", **options) for options in offered(error))
    np.testing.assert_array_equal(np.vstack(bags.items), FEATURES)
    np.testing.assert_array_equal(rows.items, FEATURES)
    assert rows.groups.tolist() == (BAG + 1).astype(str).tolist()


def test_printed_options_can_be_pasted():
    write_bags()
    lines = CliRunner().invoke(app, ["fit", "bags.csv", "-o", "m.fk"]).stderr.splitlines()
    pasted = [shlex.split(line) for line in lines if line.startswith("  --")]
    assert len(pasted) == 2
    for options in pasted:
        command = ["fit", "bags.csv", "-o", "m.fk", "--set", "n_members=2", *options]
        assert CliRunner().invoke(app, command).exit_code == 0
        assert CliRunner().invoke(app, ["predict", "m.fk", "bags.csv"]).exit_code == 0


def test_with_the_roles_given_a_rising_channel_stays():
    features = np.c_[FEATURES, np.concatenate([np.sort(RNG.random(n)) for n in SIZES]).round(4)]
    write_bags(features)
    data = read("bags.csv", id_column=2, label_column=1, time_column="none")
    np.testing.assert_array_equal(np.vstack(data.items), features)
    assert len(read("bags.csv", id_column=2, columns="3:6").items[0][0]) == 4


def test_a_column_for_each_series():
    frame = pd.DataFrame(SPECTRA.T, columns=[f"leaf {n}" for n in range(8)])
    frame.insert(0, "nm", 900 + 3.9 * np.arange(14))
    frame[::-1].to_csv("a.csv")
    data = read("a.csv", **offered(stop("a.csv", "no column tells items apart"))[0])
    np.testing.assert_array_equal(data.items, SPECTRA)
    assert data.ids == list(frame)[1:]
    new = read(frame[["nm", "leaf 3"]].rename(columns={"leaf 3": "bark"}), layout=data.layout)
    assert (new.ids, new.items[0].tolist()) == (["bark"], SPECTRA[3].tolist())
    pd.DataFrame({"id": data.ids[::-1], "label": list("aaaabbbb")}).to_csv("y.csv", index=False)
    assert read("a.csv", "y.csv", series_in_columns=True).labels.tolist() == list("bbbbaaaa")


def test_a_column_of_classes_with_an_unknown_name_is_offered_as_the_label():
    frame = pd.DataFrame(SPECTRA, columns=range(1, 15))
    frame.insert(0, "Leaf Sort", np.repeat(["oak", "ash"], 4))
    frame.to_csv("a.csv", index=False)
    data = read("a.csv", **offered(stop("a.csv", "'Leaf Sort'"))[0])
    assert (data.labels.tolist(), np.shape(data.items)) == (frame["Leaf Sort"].tolist(), (8, 14))


def test_one_recording_is_offered_windows():
    times = pd.date_range("2024", periods=40, freq="5min")
    pd.DataFrame({"timestamp": times, "value": RNG.normal(size=40)}).to_csv("a.csv", index=False)
    windows, whole = offered(stop("a.csv", "one recording"))
    assert np.shape(read("a.csv", **windows).items) == (10, 4, 1)
    assert np.shape(read("a.csv", **whole).items) == (1, 40, 1)


def test_rows_that_follow_smoothly_are_not_taken_for_series():
    np.savetxt("a.csv", RNG.normal(size=(300, 14)).cumsum(axis=0), "%.3f", ",")
    assert offered(stop("a.csv", "one recording"))[0] == {"window": 30}


def test_key_strokes_are_parted_by_section_and_have_no_clock_as_a_channel():
    pressed = 1_600_000_000_000 + RNG.integers(20, 150, 36).cumsum()
    frame = pd.DataFrame({"USER_ID": 1, "PART_ID": np.repeat([11, 14, 19], 12)})
    frame = frame.assign(DOWN=pressed, UP=pressed + RNG.integers(40, 140, 36))
    data = read(frame.assign(KEY=RNG.integers(65, 90, 36)))
    assert (data.ids, data.columns, data.groups) == (["11", "14", "19"], ["KEY"], None)


def test_a_way_that_fails_is_not_listed_and_its_fault_is_told():
    np.savetxt("a.csv", np.c_[BAG < 6, BAG + 1, FEATURES], "%g", ",")
    error = stop("a.csv", "With .*: .*does not match", label_pattern="z")
    assert offered(error) == []


def test_an_estimator_gives_the_same_advice():
    frame = pd.DataFrame(np.c_[BAG + 1, FEATURES]).add_prefix("f").rename(columns={"f0": "who"})
    with pytest.raises(ValueError, match=r"(?s)id_column='who'.* 12 items .*io\.read"):
        FisherClassifier().fit(frame, np.arange(12) % 2)


def test_a_folder_stops_at_its_first_bad_file(tmp_path, monkeypatch):
    (tmp_path / "d").mkdir()
    for n in range(30):
        values = np.where(np.arange(9) == 4, "oops", SPECTRA[0, :9]) if n == 2 else SPECTRA[1, :9]
        pd.DataFrame({"time": range(9), "x": values}).to_csv(f"d/{n}.csv", index=False)
    opened, open_text = set(), tables.open_text
    monkeypatch.setattr(tables, "open_text", lambda p, e: opened.add(p.name) or open_text(p, e))
    stop("d", r"2\.csv: line 6, column x, holds 'oops'")
    assert opened == {"0.csv", "1.csv", "2.csv"}


def test_files_may_differ_in_the_columns_that_are_left_out(tmp_path):
    frame = pd.DataFrame({"time": range(14), "x": SPECTRA[0], "y": SPECTRA[1]})
    for name, table in {"good": frame, "bad": frame.assign(alarm=0)}.items():
        (tmp_path / "d" / name).mkdir(parents=True)
        table.to_csv(f"d/{name}/0.csv", index=False)
    (skipping,) = offered(stop("d", "has the columns"))
    for options in (skipping, {"columns": ["x", "y"]}):
        data = read("d", **options)
        assert data.labels.tolist() == ["bad", "good"]
        np.testing.assert_array_equal(data.items, [SPECTRA[:2].T] * 2)
