"""No data vanishes for one odd cell, row or header, in text, workbooks, Parquet or MATLAB."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import offered
from scipy.io import savemat

from fisherkernel.io import read

VALUES = np.random.default_rng(0).normal(size=(4, 6, 2)).round(2)
ITEM, STEP = np.divmod(np.arange(24), 6)
LONG = pd.DataFrame({"id": ITEM, "time": STEP, "x": VALUES[..., 0].ravel()})
LONG = LONG.assign(y=VALUES[..., 1].ravel(), label=np.array(list("abab"))[ITEM])
SPECTRA = np.random.default_rng(1).normal(size=(6, 10)).round(3)
NANOMETRES = [700, 715, 731, 746, 761, 776, 792, 807, 822, 838]


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_text(text, **options):
    with open("a.csv", "w", encoding="utf-8") as file:
        file.write(text)
    return read("a.csv", **options)


def line(cells):
    return ",".join(map(str, cells)) + "\n"


def test_long_ids_survive_a_blank_line():
    ids = [str(10**17 + 7 * n) for n in range(150)]
    rows = "".join(line([name, *SPECTRA[n % 6, :3]]) for n, name in enumerate(ids))
    assert read_text(f"id,t1,t2,t3\n{rows}\n").ids == ids


@pytest.mark.parametrize("name", ["id", "qq"])
def test_dotted_ids_and_labels_stay_apart(name):
    dotted = np.array(["1.1", "1.10", "2.1", "2.10"])
    frame = LONG.assign(id=dotted[ITEM], label=dotted[ITEM % 2]).rename(columns={"id": name})
    data = read_text(frame.to_csv(index=False))
    assert (data.ids, data.labels.tolist()) == (dotted.tolist(), ["1.1", "1.10"] * 2)


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("labels", [["1,2", "1", "2,1", "1,10"], ["a;b", "b;c", "a;c", "a;b"]])
def test_several_labels_in_a_cell_stay_as_typed(labels, separator):
    frame = pd.DataFrame(VALUES[..., 0]).add_prefix("t").assign(label=labels)
    assert read_text(frame.to_csv(index=False, sep=separator)).labels.tolist() == labels


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", " ", "'"])
def test_thousands_between_spaces(space):
    cells = [f"1{space}{200 + 10 * y:06.2f}".replace(".", ",") for y in LONG.y]
    data = read_text(LONG.assign(y=cells).to_csv(index=False, sep=";", decimal=","))
    np.testing.assert_allclose(np.array(data.items)[..., 1], 1200 + 10 * VALUES[..., 1])


def test_a_label_in_another_case_is_named():
    frame = LONG.rename(columns={"label": "diagnosis"})
    frame.loc[0, "diagnosis"] = "A"
    with pytest.raises(ValueError, match="has both 'A' and 'a'"):
        read(frame)


def test_rows_that_are_no_data_can_be_left_out():
    lines = LONG.to_csv(index=False).splitlines(keepends=True)
    for place, odd in [(25, "Total,,9,9,\n"), (9, "1,1.5,2,5,3,b\n"), (9, "1,1.5,n.d.,3,b\n")]:
        text = "".join([*lines[:place], odd, *lines[place:]])
        with pytest.raises(ValueError, match=f"line {place + 1}") as caught:
            read_text(text)
        assert offered(caught.value)[0] == {"skip_lines": place + 1}
        np.testing.assert_array_equal(read_text(text, skip_lines=place + 1).items, VALUES)


def test_the_header_and_the_separator_can_be_given():
    text = "device:7:1:2:3\nrate:50:1:2:3\n" + LONG.to_csv(index=False, sep=":")
    np.testing.assert_array_equal(read_text(text, header=3, separator=":").items, VALUES)
    twice = LONG.to_csv(index=False).replace(",y,", ",x,")
    assert read_text(twice, header=1).columns == ["x", "x.1"]


def test_a_row_of_units_and_a_header_of_several_rows():
    header, rest = LONG.to_csv(index=False).split("\n", 1)
    data = read_text(f"{header}\n,s,mV,mV,\n{rest}")
    assert (data.columns, np.array(data.items).tolist()) == (["x", "y"], VALUES.tolist())
    frame = LONG.set_index(["id", "time", "label"])
    frame.columns = pd.MultiIndex.from_product([["acc"], ["x", "y"]])
    data = read_text(frame.to_csv())
    assert (data.columns, np.array(data.items).tolist()) == (["acc x", "acc y"], VALUES.tolist())


def test_headers_of_wavelengths():
    rows = "".join(line([f"syrup {n}", *row]) for n, row in enumerate(SPECTRA))
    axes = line(["nm", *NANOMETRES]) + line(["per cm", *(10**7 // n for n in NANOMETRES)])
    data = read_text(axes + rows)
    assert (data.ids[0], np.array(data.items).tolist()) == ("syrup 0", SPECTRA.tolist())
    rows = "".join(line([n, 60.5 + row[0], *row]) for n, row in enumerate(SPECTRA))
    text = line(["", "Ash", *NANOMETRES]) + rows
    np.testing.assert_array_equal(read_text(text, label_column="Ash").items, SPECTRA)
    np.testing.assert_array_equal(read_text(text).items, SPECTRA)
    with pytest.raises(ValueError, match="line 1 could name the steps") as caught:
        read_text(line(NANOMETRES) + "".join(map(line, SPECTRA)))
    assert [len(read("a.csv", **options).ids) for options in offered(caught.value)] == [6, 7]


def test_workbooks():
    LONG.rename(columns={"x": "x\n(mV)"}).to_excel("a.xlsx", index=False)
    assert read("a.xlsx").columns == ["x (mV)", "y"]
    book = openpyxl.load_workbook("a.xlsx")
    book.active["D7"] = "#DIV/0!"
    book.save("a.xlsx")
    with pytest.raises(ValueError, match="line 7, column y, holds '#DIV/0!'"):
        read("a.xlsx")
    frame = pd.DataFrame(SPECTRA).add_prefix("t").assign(subject=list("AABBCC"), trial=range(6))
    frame.set_index(["subject", "trial"]).to_excel("b.xlsx")
    assert read("b.xlsx").groups.tolist() == list("AABBCC")


def test_time_stamps_of_arrow():
    frame = LONG.assign(time=pd.to_datetime(STEP, unit="D"))[::-1]
    frame.convert_dtypes(dtype_backend="pyarrow").to_parquet("a.parquet")
    np.testing.assert_array_equal(read("a.parquet").items, VALUES)


def test_parquet_parts_are_one_table(tmp_path):
    LONG.assign(day=STEP // 3).to_parquet("by_day.parquet", partition_cols=["day"])
    LONG.to_parquet("by_label", partition_cols=["label"])
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/_SUCCESS").touch()
    for n in range(12):
        LONG[2 * n : 2 * n + 2].drop(columns="time").to_parquet(f"parts/part.{n}.parquet")
    for path in ("by_day.parquet", "by_label", "parts"):
        data = read(path)
        assert (np.array(data.items).tolist(), data.labels.tolist()) == (
            VALUES.tolist(),
            list("abab"),
        )


def test_a_long_array_of_matlab_is_one_recording(tmp_path):
    signal = np.random.default_rng(0).normal(size=(200, 3))
    (tmp_path / "d").mkdir()
    for n, name in enumerate(["ball", "inner"]):
        arrays = {f"X{n}01_DE_time": signal[:, [n]], f"X{n}01_FE_time": signal[:, [2]]}
        savemat(f"d/{name}.mat", arrays | {f"X{n}01RPM": 1797})
    assert np.shape(read("d", window=50).items) == (8, 50, 2)
    data = read("d", window=50, columns="DE_time", label_pattern="ball|inner")
    np.testing.assert_array_equal(np.ravel(data.items), signal[:, :2].T.ravel())
    assert len(read("d/inner.mat", layout=data.layout).ids) == 4
    assert np.shape(read("d/ball.mat", columns="X001_DE_time").items) == (1, 200, 1)
    savemat("a.mat", {"Gaze": {"pos": signal, "rate": 60, "ID": "abc"}})
    np.testing.assert_array_equal(read("a.mat", columns="pos").items, [signal])
    np.testing.assert_array_equal(read("a.mat", columns="pos", id_column="none").items, signal)


def test_unrelated_fields_of_matlab_are_ignored():
    fields = {"data": SPECTRA, "nlab": np.arange(6)[:, None] % 2, "targets": [], "id": "set 7"}
    savemat("a.mat", {"x": fields | {"user": {"note": "none"}}})
    data = read("a.mat", label_column="nlab")
    assert (np.array(data.items).tolist(), data.labels.tolist()) == (
        SPECTRA.tolist(),
        list("010101"),
    )


def test_padding_and_single_steps_of_matlab():
    savemat("a.mat", {"X": np.array(["ACGTAC", "GGC"])})
    assert list(read("a.mat").items) == ["ACGTAC", "GGC"]
    cells = np.empty(3, object)
    cells[:] = [VALUES[0], VALUES[1, :1], VALUES[2]]
    savemat("a.mat", {"X": cells})
    assert [item.shape for item in read("a.mat").items] == [(6, 2), (1, 2), (6, 2)]


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        ("\t", ["1,156.25", "2,000", "12.5"]),
        (";", ["1.156,25", "2.000", "12,5"]),
        (";", ["1 156,25", "2 000", "12,5"]),
    ],
)
def test_thousands_beside_decimals(separator, cells):
    text = LONG.drop(columns="y").assign(x=cells * 8).to_csv(index=False, sep=separator)
    assert read_text(text).items[0].ravel().tolist() == [1156.25, 2000, 12.5] * 2


@pytest.mark.parametrize("first", ["WT,ACGTACGT,ref,NA", "WT,ACGTACGT,control,", "WT,ACGTACGT,,"])
def test_a_first_row_with_no_numbers_is_no_row_of_units(first):
    rows = "".join(line([f"s{n}", "ACGT" * 2 + "A" * n, n % 2, n / 7]) for n in range(12))
    assert read_text(f"name,sequence,label,score\n{first}\n{rows}").ids[0] == "WT"


def test_a_first_series_that_rises_is_kept():
    series = np.vstack([np.sort(SPECTRA[0]), SPECTRA[1:]])
    labelled = "".join(line(["ab"[n % 2], *row]) for n, row in enumerate(series))
    np.testing.assert_array_equal(read_text(labelled).items, series)
    trained = read_text("".join(line([f"s{n}", *row]) for n, row in enumerate(SPECTRA))).layout
    named = "".join(line([f"s{n}", *row]) for n, row in enumerate(series))
    np.testing.assert_array_equal(read_text(named, layout=trained).items, series)
    with pytest.raises(ValueError, match="line 1 could name the steps"):
        read_text(named)


@pytest.mark.parametrize(("name", "odd"), [("id", "01"), ("id", str(10**17)), ("label", "01")])
def test_a_spelling_that_first_comes_late_is_kept(name, odd):
    item = np.arange(400) // 20
    frame = pd.DataFrame({"id": item, "x": np.sin(np.arange(400)), "label": item % 2}).astype(str)
    frame.loc[item == 19, name] = odd
    data = read_text(frame.to_csv(index=False) + "\n")
    assert len(data.ids) == 20
    assert odd in (data.ids if name == "id" else data.labels)


@pytest.mark.parametrize(
    "text",
    [
        LONG.set_axis(range(1, 25)).to_csv(index_label=False),
        '# 5" disk, "left\n' + LONG.to_csv(index=False),
        f"```csv\n{LONG.to_csv(index=False)}```\n",
    ],
    ids=["R's row names", "a quote in a comment", "a code fence"],
)
def test_what_stands_around_a_table(text):
    np.testing.assert_array_equal(read_text(text).items, VALUES)


def test_a_note_beside_a_sheet():
    LONG.to_excel("a.xlsx", index=False)
    book = openpyxl.load_workbook("a.xlsx")
    book.active["H4"] = "moved"
    book.save("a.xlsx")
    np.testing.assert_array_equal(read("a.xlsx").items, VALUES)


def test_one_odd_label_is_named_beside_an_id_of_any_name():
    frame = LONG.rename(columns={"id": "qq"}).drop(columns="time")
    frame.loc[2, "label"] = "A"
    with pytest.raises(ValueError, match="the id '0' has both 'A' and 'a'"):
        read_text(frame.to_csv(index=False))


@pytest.mark.parametrize("stem", ["data_", "part-"])
def test_parquet_files_in_folders_of_classes_are_not_joined(stem, tmp_path):
    for item, rows in LONG.groupby("id"):
        folder = tmp_path / "all" / rows.label.iloc[0]
        folder.mkdir(parents=True, exist_ok=True)
        rows[["time", "x", "y"]].to_parquet(folder / f"{stem}{item}.parquet", index=False)
    data = read("all")
    assert data.labels.tolist() == list("aabb")
    np.testing.assert_array_equal(data.items, VALUES[[0, 2, 1, 3]])


def test_long_matlab_arrays_with_groups_or_splits_hold_items():
    series, marks = np.random.default_rng(0).normal(size=(60, 5)), np.arange(60) % 2
    savemat("a.mat", {"data": series, "groups": marks})
    savemat("b.mat", {"X_train": series, "y_train": marks, "X_test": series[:55]})
    np.testing.assert_array_equal(read("a.mat").items, series)
    np.testing.assert_array_equal(read("b.mat", split="test").items, series[:55])


def test_no_step_of_a_series_is_lost_for_its_looks():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(30, 20))
    tables = [
        series[np.argsort(series[:, 0])],
        series[np.argsort(series[:, 5])],
        rng.poisson(np.linspace(0.3, 50, 24), (60, 24)),
        rng.integers(0, 3, (4, 60)) + np.arange(4)[:, None],
    ]
    for table in tables:
        np.testing.assert_array_equal(read(pd.DataFrame(table).add_prefix("V")).items, table)


def test_channels_that_resemble_clocks_are_kept():
    rng = np.random.default_rng(0)
    step = np.arange(120) % 20
    frame = pd.DataFrame({"id": np.arange(120) // 20, "time": step, "phase": step * 0.73 % 6.283})
    frame["price"] = 2e8 * np.exp(rng.normal(0.01, 0.01, 120).cumsum())
    assert read(frame).layout.values == ["phase", "price"]


def test_iso_times_of_any_name_order_the_steps():
    moments = (np.datetime64("2024-01-25T10:00:00") + STEP).astype(str)
    frame = LONG.drop(columns="time").assign(qq=moments).sample(frac=1, random_state=0)
    np.testing.assert_array_equal(read_text(frame.to_csv(index=False)).items, VALUES)


@pytest.mark.parametrize(
    "names",
    [
        [f"{10 * n}ms" for n in range(-5, 5)],
        [f"{10 * n:+}ms" for n in range(-5, 5)],
        [f"{10 * n}ms".replace("-", "−") for n in range(-5, 5)],
        [f"{10 * n}ms" for n in range(-10, 0)],
        [f"t-{n}" for n in range(1, 11)],
        [f"t_{n}" for n in range(-1, 9)],
        [f"t{n / 10:g}" for n in range(0, 50, 5)],
        ["signal", *(f"signal.{n}" for n in range(1, 10))],
    ],
)
def test_steps_before_zero_or_with_no_number(names):
    text = pd.DataFrame(SPECTRA, columns=names).assign(label=list("ababab")).to_csv(index=False)
    data = read_text(text)
    np.testing.assert_array_equal(data.items, SPECTRA)
    np.testing.assert_array_equal(read_text(text, layout=data.layout).items, SPECTRA)


@pytest.mark.parametrize(
    "names",
    [
        [400, 401, 402, 402, *range(403, 409)],
        [f"t{n % 5}" for n in range(10)],
        [f"{n % 5}ms" for n in range(10)],
    ],
)
def test_steps_whose_names_repeat_keep_their_order(names):
    text = pd.DataFrame(SPECTRA, columns=names).assign(label=list("ababab")).to_csv(index=False)
    with pytest.raises(ValueError, match="2 columns have the name") as caught:
        read_text(text)
    np.testing.assert_array_equal(read_text(text, **offered(caught.value)[0]).items, SPECTRA)


def test_every_column_beside_the_axis_is_a_series():
    frame = pd.DataFrame(SPECTRA.T, columns=["blank", "s1", "s2", "s3", "s4", "mix"])
    frame.insert(0, "wavelength", np.arange(400, 410))
    np.testing.assert_array_equal(read(frame, series_in_columns=True).items, SPECTRA)


def test_a_counter_that_wraps_beside_a_time_is_no_id(tmp_path):
    step = np.arange(200)
    for name in "ab":
        (tmp_path / name).mkdir()
        frame = pd.DataFrame({"Sample Index": step % 64, "x": np.sin(step), "time": step / 250})
        frame.to_csv(tmp_path / name / "1.csv", index=False)
    assert np.shape(read(["a", "b"]).items) == (2, 200, 1)


def test_a_first_name_among_numbered_ones_is_no_header():
    names = ["S10", "AMPC", "AROH", "RECA", *range(800, 805)]
    rows = [["+-"[n % 2], name, "acgt" * 6 + "a" * n] for n, name in enumerate(names)]
    assert read_text("".join(map(line, rows))).labels.tolist() == [row[0] for row in rows]


def test_a_starting_time_above_a_recording_is_no_step():
    text = "1495437325.0,1495437325.0\n32.0,32.0\n" + "".join(map(line, VALUES.reshape(-1, 2)))
    with pytest.raises(ValueError, match="line 1 looks like a starting time") as caught:
        read_text(text, window=6)
    np.testing.assert_array_equal(read("a.csv", **offered(caught.value)[0]).items, VALUES)


def test_numbers_in_another_notation_are_no_symbols():
    rows = [[n % 2, *(f"{k}:{x}" for k, x in enumerate(row))] for n, row in enumerate(SPECTRA)]
    with pytest.raises(ValueError, match="too varied to be symbols"):
        read_text("".join(map(line, rows)))


def test_codes_of_simultaneous_readings_may_be_channels():
    moments = np.datetime64("2024-01-25T10") + 24 * ITEM + STEP
    frame = LONG.assign(time=moments).rename(columns={"id": "HADM_ID", "x": 211, "y": 51})
    frame = frame.melt(["HADM_ID", "time", "label"], var_name="ITEMID").sort_values("HADM_ID")
    with pytest.raises(ValueError, match="repeat for each 'ITEMID'") as caught:
        read_text(frame.to_csv(index=False))
    np.testing.assert_array_equal(
        read("a.csv", **offered(caught.value)[0]).items, VALUES[..., ::-1]
    )


def test_a_time_that_starts_again_with_each_condition():
    frame = LONG.assign(id=ITEM // 2).rename(columns={"id": "subject"})
    data = read_text(frame.to_csv(index=False))
    np.testing.assert_array_equal(data.items, VALUES)
    assert (data.labels.tolist(), data.groups.tolist()) == (list("abab"), list("0011"))
