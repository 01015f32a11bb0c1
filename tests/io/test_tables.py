"""Each column of a table gets the right role, or the reader stops and names an option."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import offered

from fisherkernel import FisherClassifier
from fisherkernel._utils.errors import InputError
from fisherkernel.data.episode import values_of
from fisherkernel.io import read
from fisherkernel.storage.streams import LONGEST_LINE
from fisherkernel.tables.table import MissingColumnError

VALUES = np.random.default_rng(0).normal(size=(4, 5, 2)).round(3)
LABELS = ["walk", "run", "walk", "run"]
ITEM, STEP = np.divmod(np.arange(20), 5)
LONG = pd.DataFrame({"id": [f"s{n}" for n in ITEM], "time": STEP})
LONG[["x", "y"]], LONG["label"] = VALUES.reshape(20, 2), np.repeat(LABELS, 5)
ROWS = VALUES[..., 0]
WIDE = pd.DataFrame(ROWS).assign(label=LABELS)


@pytest.fixture
def saved(tmp_path):
    def write(content, name="a.csv", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(**{"index": False} | options)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def assert_read(data, items, labels=LABELS):
    assert [np.asarray(item).tolist() for item in data.items] == np.asarray(items).tolist()
    assert (data.labels if data.labels is None else data.labels.tolist()) == labels


def renamed(**names):
    return LONG.rename(columns=names)


def dated(form, first="2024-01-20", step="D"):
    moments = pd.Timestamp(first) + pd.to_timedelta(STEP, step)
    return LONG.assign(time=moments.strftime(form))


LONG_FORMS = {
    "saved twice": LONG.reset_index(names="Unnamed: 0"),
    "a patient's number": LONG.assign(patient_id=100 + ITEM // 2),
    "a constant of any name": LONG.assign(qq=ITEM * 1.5),
    "a counter of any name": LONG.assign(qq=np.arange(20)),
    "a clock of any name": LONG.assign(qq=1e9 + np.arange(20) ** 1.2),
    "newest first": renamed(time="time_ms").assign(time_ms=20 * STEP)[::-1],
    "shuffled": LONG.sample(frac=1, random_state=0),
    "camel case": renamed(id="RecordingID", time="TimeStamp", label="ClassLabel"),
    "an id of any name": renamed(id="who"),
    "no time": LONG.drop(columns="time"),
    "subjects and no time": renamed(id="subject").drop(columns="time"),
    "sequence as the id": renamed(id="sequence", time="step").assign(sequence=ITEM),
    "subject and trial": LONG.drop(columns="id").assign(subject=ITEM // 2, trial=ITEM % 2),
    "a subject and a trial of any name": LONG.drop(columns="id").assign(qq=ITEM // 2, zz=ITEM % 2),
    "dotted ids": LONG.assign(id=np.array(["1.1", "1.10", "2.1", "2.10"])[ITEM]),
    "remarks": LONG.assign(Remarks=np.where(STEP == 2, "sensor slipped", "")),
    "channels named like a time or an id": renamed(x="T", y="reps"),
    "activity": renamed(label="activity"),
    "the label once": LONG.assign(label=LONG.label.where(STEP == 0)),
    "stacked": LONG.melt(["id", "time", "label"], var_name="kind"),
    "stacked with no time": LONG.melt(["id", "label"], ["x", "y"]),
    "clock": dated("%H:%M:%S", "2024-01-01 09:59:58", "s")[::-1],
    "twelve hours": dated("%I:%M %p", "2024-01-01 12:58", "min")[::-1],
    "day first": dated("%d/%m/%Y %H:%M", "2024-01-29")[::-1],
    "month first": dated("%m/%d/%y", "2024-01-29")[::-1],
    "either way the same order": dated("%d.%m.%Y", "2024-03-01")[::-1],
    "month by name": dated("%d %b %Y", "2024-01-29")[::-1],
    "date and time": dated("%H:%M", "2024-01-01 22:00", "h").assign(
        date=dated("%Y-%m-%d", "2024-01-01 22:00", "h").time
    )[::-1],
}


@pytest.mark.parametrize("form", LONG_FORMS)
def test_a_row_for_each_step(saved, form):
    assert_read(read(saved(LONG_FORMS[form])), VALUES)
    data = read(LONG_FORMS[form])
    order = np.argsort(np.argsort(data.ids))
    assert_read(data, VALUES[order], [LABELS[item] for item in order])


def test_groups_and_skipped_columns(saved):
    data = read(saved(LONG.assign(participant_id=ITEM // 2, age=30 + ITEM)))
    assert data.groups.tolist() == ["0", "0", "1", "1"]
    assert data.layout.skipped == {"age": "constant within each item"}
    named = read(saved(LONG.assign(age=30 + ITEM)), columns=["age", "x"])
    assert_read(named, np.dstack([30 + ITEM.reshape(4, 5), ROWS]))
    trials = saved(LONG.drop(columns="id").assign(who=ITEM // 2, turn=ITEM % 2))
    data = read(trials, id_column=["who", "turn"], group_column="who")
    assert (data.ids, len(set(data.groups))) == (["0/0", "0/1", "1/0", "1/1"], 2)


WIDE_FORMS = {
    "pandas": WIDE,
    "saved twice": WIDE.reset_index(names="Unnamed: 0"),
    "a label named y": WIDE.rename(columns={"label": "y"}),
    "a date": WIDE.rename(columns=lambda n: n if n == "label" else f"t{n}").assign(
        id=list("abcd"), date=pd.date_range("2024-03-01", periods=4)
    ),
    "an age": WIDE.assign(age=[31, 45, 27, 60]),
    "wavelengths": WIDE.rename(columns=lambda n: n if n == "label" else 400.5 + 2 * n),
}


@pytest.mark.parametrize("form", WIDE_FORMS)
def test_a_row_for_each_series(saved, form):
    assert_read(read(saved(WIDE_FORMS[form])), ROWS)


def test_numbered_steps_of_several_channels(saved):
    columns = {f"{name}_{t}": VALUES[:, t, d] for t in range(5) for d, name in enumerate("ab")}
    assert_read(read(saved(pd.DataFrame(columns).assign(label=LABELS))), VALUES)


def lines(rows, form="%g", separator=" ", end="\n"):
    return "".join(separator.join(form % cell for cell in row) + end for row in rows)


INTEGERS = np.random.default_rng(0).integers(90, 140, (12, 6))
PADDED = np.c_[[0.9, 1, 0.9, 1], ROWS, np.zeros(4)]


@pytest.mark.parametrize(
    ("text", "items", "labels"),
    [
        (lines(np.c_[[9, 9, 10, 10], ROWS], "%15.7e"), ROWS, ["9", "9", "10", "10"]),
        (lines(np.c_[INTEGERS, [0, 1] * 6], separator=","), INTEGERS, ["0", "1"] * 6),
        (lines(np.c_[[2, 1] * 6, INTEGERS], separator="\t"), INTEGERS, ["2", "1"] * 6),
        (lines(INTEGERS, separator="\t"), INTEGERS, None),
        (lines(np.c_[PADDED, [0, 0, 1, 1]], "%.18e", ","), PADDED, ["0", "0", "1", "1"]),
        (lines(np.c_[range(4), [1, 2, 1, 2], ROWS]), ROWS, ["1", "2", "1", "2"]),
    ],
)
def test_no_header(saved, text, items, labels):
    assert_read(read(saved(text, "a.txt")), items, labels)


def test_steps_with_no_header_whose_lines_end_in_semicolons(saved):
    frame = LONG.assign(id=ITEM, time=50 * np.arange(20))[["id", "label", "time", "x", "y"]]
    path = saved(frame, "a.txt", header=False, lineterminator=";\n")
    assert_read(read(path, id_column="1", time_column="3", label_column="2"), VALUES)
    assert_read(read(path), VALUES)
    path = saved(frame.assign(id=ITEM // 2), header=False)
    with pytest.raises(ValueError, match=r"(?s)both 'run' and 'walk'.* id_column=\['1', '2'\]"):
        read(path, id_column="1", time_column="3", label_column="2")


READS = ["ACGTTGCA", "GGCATTAC", "TTAGACCA", "CAGTCAGG"]


def test_sequences(saved):
    letters = pd.DataFrame(map(list, READS)).add_prefix("p").assign(**{"class": LABELS})
    assert_read(read(saved(letters)), READS)
    aligned = "".join(f"{'+-'[n % 2]},G{n},\t\t{own.lower()}\n" for n, own in enumerate(READS))
    data = read(saved(aligned, "a.data"))
    assert_read(data, [own.lower() for own in READS], list("+-+-"))
    assert data.ids == ["G0", "G1", "G2", "G3"]
    beside = pd.DataFrame({"oligo": READS, "gc": [0.5, 0.5, 0.4, 0.6], "label": LABELS})
    assert_read(read(saved(beside)), READS)
    assert_read(read(saved("sequence,label\n0110,a\n1021,b\n")), ["0110", "1021"], ["a", "b"])


def test_steps_with_equal_times_keep_the_order_of_the_file(saved):
    log = "case:concept:name,time:timestamp,concept:name\n"
    log += "7,2024-01-02,z\n7,2024-01-02,a\n7,2024-01-01,m\n7,2024-01-02,k\n"
    assert read(saved(log)).items == [["m", "z", "a", "k"]]


def test_one_number_is_one_class(saved):
    labels = ["1", "1.0", "1e0", "+2.00"]
    assert read(saved(WIDE.assign(label=labels))).labels.tolist() == ["1", "1", "1", "2"]
    assert read(saved(WIDE.assign(label=["01", "1", "01", "1"]))).labels.tolist()[:2] == ["01", "1"]


NOISE = np.random.default_rng(1).normal(size=20)
AMBIGUOUS_DATES = np.array(["01/02/2024", "02/01/2024", "03/02/2024", "04/03/2024", "05/04/2024"])
DOUBTFUL = {
    "the day could be the month": LONG.assign(time=AMBIGUOUS_DATES[STEP]),
    "may run through midnight": dated("%H:%M", "2024-01-01 23:58", "min"),
    "'t' could hold the true order": renamed(time="t")
    .assign(t=STEP + abs(NOISE) / 4)
    .iloc[5 * ITEM + STEP * 2 % 5],
    "'qq' could hold the true order": renamed(time="qq")[::-1],
    "'odometer' moves one way": LONG.assign(odometer=STEP**2 + NOISE / 9),
    "'trial' could tell apart": LONG.drop(columns="time").assign(id=ITEM // 2, trial=ITEM % 2),
    "has both 'run' and 'walk'": renamed(id="subject", label="activity").assign(
        subject=ITEM // 2, time=range(20)
    ),
    "label, target could be the label": LONG.assign(target=ITEM // 2),
    "which of event, x, y hold the values": LONG.assign(event=list("aaaab") * 4),
    r"line 2, column z, holds '\(": LONG.assign(z=[f"({abs(x)})" for x in LONG.x]),
    "line 2, column z, holds '<LOD'": LONG.assign(z=np.where(STEP < 3, "<LOD", NOISE)),
}


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_doubt_stops_with_options_of_which_one_gives_the_true_reading(saved, cause):
    path = saved(DOUBTFUL[cause])
    with pytest.raises(ValueError, match=cause) as caught:
        read(path)
    readings = [read(path, **options) for options in offered(caught.value)]
    assert sorted(VALUES.tolist()) in [
        sorted(np.asarray(values_of(item)).tolist() for item in d.items)
        for d in readings
        if len(d.ids) == 4
    ]


def test_a_time_that_starts_again_is_no_channel_either(saved):
    path = saved(LONG.assign(id="a", label="a"))
    with pytest.raises(ValueError, match="starts again at line 7") as caught:
        read(path)
    assert_read(read(path, **offered(caught.value)[0]), [VALUES.reshape(20, 2)], ["a"])


@pytest.mark.parametrize("name", ["t", "steps", "index", "class", "row_id", "trial"])
def test_noise_is_a_measurement_whatever_its_name(saved, name):
    frame = LONG.rename(columns={"y": name})
    assert_read(read(saved(frame)), VALUES)
    assert_read(read(saved(frame.drop(columns="time"))), VALUES)


def test_an_age_that_changes_once_is_no_channel(saved):
    item, step = np.divmod(np.arange(100), 5)
    frame = pd.DataFrame({"id": item, "x": np.sin(step * item), "age": 30 + item % 7})
    frame.loc[4, "age"] = 31
    with pytest.raises(ValueError, match="'age' is constant within nearly every item"):
        read(saved(frame))
    assert read(saved(frame.assign(age=np.arange(100) == 3))).columns == ["x", "age"]


def test_no_row_is_lost_or_made_up(saved):
    with pytest.raises(ValueError, match="line 1, column 1, holds '#DIV/0!'"):
        read(saved("#DIV/0!,0.5,1.5\n0.2,2.5,3.5\n0.1,4.5,5.5\n"))
    with pytest.raises(ValueError, match="line 22 is a note"):
        read(saved(LONG.drop(columns="time").to_csv(index=False) + "Exported in May\n"))
    assert_read(read(saved("# Study 7, 2024\n# " + LONG.to_csv(index=False))), VALUES)


def test_values_in_brackets_are_no_ids(saved):
    with pytest.raises(ValueError, match=r"line 1, column 3, holds '\(0.3\)'"):
        read(saved("1\t0.5\t(0.3)\t2.5\n2\t1.5\t(1.3)\t3.5\n1\t0.4\t(0.2)\t2.7\n"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(saved, encoding):
    text = LONG.replace("walk", "été").to_csv(sep=";", decimal=",", index=False)
    path = saved(text.encode(encoding), "a.txt")
    with pytest.raises(ValueError, match="with encoding"):
        read(path)
    assert_read(read(path, encoding=encoding), VALUES, ["été", "run"] * 2)


def test_excel_and_parquet(tmp_path):
    LONG.set_index(["id", "time"]).to_parquet(tmp_path / "a.parquet")
    assert_read(read(tmp_path / "a.parquet"), VALUES)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        LONG.assign(time=pd.to_datetime(STEP, unit="D"))[::-1].to_excel(book, startrow=2)
        book.sheets["Sheet1"]["A1"] = "Study 7"
        book.book.create_sheet("Method")["A1"] = "Measured in May"
    assert_read(read(tmp_path / "a.xlsx"), VALUES)
    with pd.ExcelWriter(tmp_path / "a.xlsx", mode="a") as book:
        WIDE.to_excel(book, sheet_name="wide", index=False)
    with pytest.raises(ValueError, match="sheet='wide'"):
        read(tmp_path / "a.xlsx")
    assert_read(read(tmp_path / "a.xlsx", sheet="wide"), ROWS)


def test_a_layout_is_followed_without_guessing(saved):
    layout = read(saved(LONG)).layout
    # Here x is constant and y counts rows, and a new column would pass for a channel.
    new = LONG.assign(x=1.0, y=STEP, z=NOISE)[["z", "y", "time", "x", "id"]]
    expected = np.dstack([np.ones((4, 5)), STEP.reshape(4, 5)])
    assert_read(read(saved(new), layout=layout), expected, None)
    with pytest.raises(ValueError, match=r"(?s)no column 'time'.* time_column='none'"):
        read(saved(LONG.drop(columns="time")), layout=layout)


def test_a_layout_with_no_header_is_followed(saved):
    layout = read(saved(lines(np.c_[[2, 1] * 6, INTEGERS]))).layout
    like_labels = np.c_[[2, 1] * 6, INTEGERS[:, 1:]]
    assert_read(read(saved(lines(like_labels)), layout=layout), like_labels, None)
    longer = np.c_[INTEGERS, INTEGERS]
    assert_read(read(saved(lines(np.c_[[1] * 12, longer])), layout=layout), longer, ["1"] * 12)
    with pytest.raises(ValueError, match="label_column='none'"):
        read(saved(lines(longer)), layout=layout)


@pytest.mark.parametrize("header", [False, True])
def test_a_ragged_table_takes_memory_by_its_size(saved, header):
    names = "label," + ",".join(f"t{n}" for n in range(4000)) + "\n"
    path = saved(names * header + "1,0.5,1.5\n2,2.5,3\n" * 2000 + "1" + ",0.5" * 4000 + "\n")
    tracemalloc.start()
    data = read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert [item.tolist() for item in data.items[-2:]] == [[2.5, 3], [0.5] * 4000]
    assert data.labels[-2:].tolist() == ["2", "1"]


def test_rows_too_long_for_columns(saved):
    rows = np.random.default_rng(0).normal(size=(2, 100_050)).round(2)
    assert_read(read(saved(lines(np.c_[rows, [1, 2]], separator=","))), rows, ["1", "2"])


@pytest.mark.parametrize("suffix", ["csv", "fa", "ts"])
def test_a_huge_line_and_a_bomb_are_refused(saved, suffix):
    with pytest.raises(ValueError, match="a line is longer than the limit of 20,000,000"):
        read(saved(b"1" * (LONGEST_LINE + 1), f"a.{suffix}"))
    bomb = gzip.compress((b" " * 9999 + b"\n") * 1000) * 1000
    with pytest.raises(ValueError, match="unpacks to over 200 times its size"):
        read(saved(bomb, f"a.{suffix}.gz"))


def test_settings_survive_the_name_of_the_file_and_braces_in_the_data(saved):
    frame = LONG.drop(columns=["id", "time"]).assign(subject=ITEM // 2, label="a")
    path = saved(frame.assign(**{"{q}": ITEM % 2}))
    with pytest.raises(InputError, match=f"{path.name}: the column '{{q}}'") as caught:
        read(path)
    assert offered(caught.value)[0] == {"id_column": ["subject", "{q}"]}


def test_a_column_that_the_model_needs_has_a_cause_without_advice():
    with pytest.raises(MissingColumnError, match="trained with it; columns names") as caught:
        read(LONG[["id", "time"]], layout=read(LONG).layout)
    assert caught.value.cause == "there is no column 'x'; the columns are id, time."


def test_a_dataframe_keeps_the_order_of_its_items_and_a_file_is_sorted(saved, rng):
    ids = rng.permutation(12)
    item, step = np.repeat(ids, 20), np.tile(np.arange(20), 12)
    frame = pd.DataFrame({"id": item, "time": step, "label": item % 2})
    frame["x"] = rng.normal(size=len(frame)) + 5 * frame.label
    data = read(frame)
    assert data.ids == list(map(str, ids))
    assert read(saved(frame)).ids == list(map(str, range(12)))
    classifier = FisherClassifier(n_members=1, random_state=0).fit(frame, data.labels)
    assert classifier.score(data.items, data.labels) == 1
