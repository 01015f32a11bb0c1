"""How the commands read, what they say of it, and how they guard the user's files."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, strings
from typer.testing import CliRunner

from fisherkernel import load, save
from fisherkernel.cli.app import app

QUICK = ["--model", "hmm", "--set", "n_states=1"]
RNG = np.random.default_rng(0)
CLASSES = np.arange(12) % 2
SERIES = RNG.normal(size=(12, 30, 2)) + 3 * CLASSES[:, None, None]
POSIX = pytest.mark.skipif(os.name != "posix", reason="needs pipes and signals")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("a.npz", X=SERIES, y=CLASSES)


def run(command, status=0):
    result = CliRunner().invoke(app, command.replace("QUICK", " ".join(QUICK)).split())
    assert result.exit_code == status, result.stderr
    return result


def accuracy(arguments):
    return json.loads(run(f"evaluate {arguments} --json QUICK").stdout)["accuracy"]


def test_noise_beside_bookkeeping_scores_at_chance():
    item, step = np.divmod(np.arange(1000), 10)
    columns = {"id": item, "time": step, "x": RNG.normal(size=1000), "label": item // 50}
    pd.DataFrame(columns | {"patient_id": item // 2, "qq": item}).to_csv("a.csv")
    result = run("evaluate a.csv --json QUICK")
    assert json.loads(result.stdout)["accuracy"] < 0.65
    assert result.stderr.splitlines() == [
        "Read a.csv: 100 items of 10 steps and 1 channel",
        "  layout   a row for each step; items by id; steps by time",
        "  channels x",
        "  labels   0 (50), 1 (50), from the column label",
        "  groups   50, from the column patient_id",
        "  skipped  the first column (counts rows); qq (constant within each item)",
    ]


def test_a_test_set_spells_its_labels_another_way():
    rows = np.c_[CLASSES + 1, SERIES[..., 0]]
    np.savetxt("train.txt", rows, "%15.7e")
    np.savetxt("test.tsv", rows, "%g", "\t")
    assert accuracy("train.txt --test test.tsv") == accuracy("train.txt test.tsv") == 1
    np.savetxt("other.tsv", rows + np.eye(31)[0] * 5, "%g", "\t")
    assert "none of its labels (6, 7)" in run("evaluate train.txt --test other.tsv", 1).stderr


def test_predict_follows_the_training_table():
    rows = (100 + 10 * SERIES[..., 0]).astype(int)
    np.savetxt("train.tsv", np.c_[CLASSES, rows], "%d", "\t")
    np.savetxt("new.tsv", rows, "%d", "\t")
    run("fit train.tsv -o m QUICK")
    result = run("predict m new.tsv")
    assert "12 items of 30 steps" in result.stderr
    assert result.stdout == run("predict m train.tsv").stdout


def test_the_model_remembers_the_time_axis():
    np.savez("turned.npz", X=SERIES.swapaxes(1, 2), y=CLASSES)
    assert "--time-axis last" in run("fit turned.npz -o m", 1).stderr
    run("fit turned.npz --time-axis last -o turned QUICK")
    run("fit a.npz -o m QUICK")
    assert run("predict turned turned.npz").stdout == run("predict m a.npz").stdout
    assert "time is the last axis" in run("info turned").stdout


def test_files_as_classes_and_as_splits(tmp_path):
    (tmp_path / "sets").mkdir()
    for name, letters in {"pos": "AAAACGT", "neg": "ACGTTTT"}.items():
        for split, reads in zip(
            ("tr", "test"), np.split(np.array(strings(16, letters)), 2), strict=True
        ):
            text = "".join(f">{name}{n}\n{read}\n" for n, read in enumerate(reads))
            (tmp_path / "sets" / f"{name}.{split}.fa").write_text(text)
    summary = json.loads(run("evaluate sets --json QUICK").stdout)
    assert (summary["method"], summary["n_items"]) == ("test set", 16)
    assert [row["label"] for row in summary["classes"]] == ["neg", "pos"]
    run("fit sets/pos.tr.fa sets/neg.tr.fa -o m QUICK")
    assert load("m").classes_.tolist() == ["neg", "pos"]


def test_labels_by_row_serve_one_set_only():
    np.savetxt("x.txt", SERIES[..., 0])
    np.savetxt("y.txt", CLASSES, "%d")
    np.savetxt("x2.txt", SERIES[::-1, :, 0])
    np.savetxt("y2.txt", CLASSES[::-1], "%d")
    assert "--test-labels" in run("evaluate x.txt --labels y.txt --test x2.txt", 1).stderr
    assert accuracy("x.txt --labels y.txt --test x2.txt --test-labels y2.txt") == 1


@pytest.mark.parametrize(
    "command",
    [
        "evaluate a.fa --group-column g",
        "evaluate a.npz --test a.npz --folds 3",
        "evaluate a.npz --test-labels a.fa",
        "fit a.npz -o m --label-pattern x",
    ],
)
def test_an_option_that_does_not_apply_is_an_error(tmp_path, command):
    (tmp_path / "a.fa").write_text(">a x\nAC\n>b x\nGT\n")
    assert "does not apply" in run(command, 1).stderr


@pytest.mark.parametrize(
    "command",
    [
        "fit a.npz -o a.npz",
        "fit a.npz --labels y.txt -o y.txt",
        "evaluate y.txt --test a.npz --report ./a.npz",
        "predict m a.npz -o m",
        "predict m a.npz -o link.npz",
        "encode m items -o items/1.npy",
        "gram m a.npz --against items/1.npy -o items/1.npy",
        "explain m a.npz --plot a.npz",
    ],
)
def test_an_input_is_never_overwritten(tmp_path, command):
    run("fit a.npz -o m QUICK")
    np.savetxt("y.txt", CLASSES, "%d")
    os.link("a.npz", "link.npz")
    os.mkdir("items")
    np.save("items/1.npy", SERIES[0])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert "is an input" in run(command, 1).stderr
    assert before == {path: path.read_bytes() for path in before}


@POSIX
@pytest.mark.parametrize("buffering", ["", "1"])
def test_a_closed_pipe_is_quiet_and_the_report_is_written(tmp_path, buffering):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "fisherkernel", "evaluate", "a.npz", "--report", "r.html"]
    environment = os.environ | {"PYTHONUNBUFFERED": buffering}
    result = subprocess.run(
        command + QUICK, stdout=writer, stderr=subprocess.PIPE, text=True, env=environment
    )
    os.close(writer)
    assert result.returncode == 0
    assert all(line.startswith(("Read ", "  ")) for line in result.stderr.splitlines())
    assert "</table>" in (tmp_path / "r.html").read_text("utf-8")


@POSIX
def test_sigterm_leaves_no_draft(tmp_path):
    run("fit a.npz -o m QUICK")
    # The signal comes just as the finished draft is being flushed to the disk.
    program = (
        "import os, signal\nfrom fisherkernel.cli.app import main\n"
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)\nmain()"
    )
    result = subprocess.run([sys.executable, "-c", program, "encode", "m", "a.npz", "-o", "v.npy"])
    assert result.returncode == 128 + signal.SIGTERM
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npz", "m"]


def test_models_of_version_1_read_their_tables_as_they_did(tmp_path):
    """Each model comes with its training table, and with what release 0.1.0 predicted from it."""
    for name, (model, table, printed) in load(ROOT / "tests/fixtures/version-1-tables.fk").items():
        save(model, "m")
        (tmp_path / "a.csv").write_text(table)
        assert run("predict m a.csv").stdout == printed, name
