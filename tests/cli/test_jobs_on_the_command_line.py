import json

import numpy as np
import pandas as pd
import pytest
from test_cli import rows_of, run
from typer.testing import CliRunner

from fisherkernel import Episode, FisherClassifier, load, save
from fisherkernel.cli.app import app
from fisherkernel.io import Layout, read

QUICK = ["--set", "n_members=6", "--jobs", "1"]
WINDOWS = ["--window", "30", *QUICK]


def recording(informative=True):
    rng, activity = np.random.default_rng(0), np.tile(np.repeat(["ok", "<b>$x$"], [360, 120]), 4)
    frame = pd.DataFrame({"subject": np.repeat(list("abcd"), 480), "time": np.arange(1920) / 4})
    signal = 4 * informative * (activity != "ok") * np.sin(np.arange(1920))
    return frame.assign(
        activity=activity, ax=rng.normal(size=1920), ay=rng.normal(size=1920) + signal
    )


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording().to_csv("steps.csv", index=False)


def table(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False)


def evaluated(*arguments):
    extras = ["--json", "--folds", 2, "--report", "r.html", "--predictions", "p.tsv"]
    summary = json.loads(run("evaluate", *extras, *arguments))
    with open("r.html", encoding="utf-8") as stream:
        page = stream.read()
    assert "<b>" not in page
    return summary, table("p.tsv"), page


def test_folds_keep_subjects_whole_and_their_scores_follow_from_the_predictions():
    summary, rows, page = evaluated("steps.csv", *WINDOWS, "--stride", 10)
    assert rows.groupby("recording").fold.nunique().tolist() == [1] * 4
    right = (rows.true == rows.label).groupby(rows.fold).mean()
    assert [fold["accuracy"] for fold in summary["folds"]] == right.tolist()
    assert summary["accuracy"] > 0.95
    assert all(title in page for title in ("The timeline", "by channel", "By fold"))


def test_overlapping_windows_of_noise_score_at_chance():
    recording(False).to_csv("noise.csv", index=False)
    assert evaluated("noise.csv", *WINDOWS, "--stride", 3)[0]["balanced_accuracy"] < 0.6


def test_a_timeline_covers_changes_of_label_with_exact_scores_and_named_channels():
    run("fit", "steps.csv", "--window", 50, *QUICK, "-o", "m.fk")
    run("predict", "m.fk", "steps.csv", "--scores", "-o", "t.tsv")
    rows, model = table("t.tsv"), load("m.fk")
    assert rows.start[:9].tolist() == [12.5 * n for n in range(9)]
    items = read("steps.csv", layout=Layout(**model.layout_), timeline=True).items
    np.testing.assert_allclose(rows.decision, model.decision_function(items), rtol=1e-12)
    np.testing.assert_allclose(rows["p(ok)"], model.predict_proba(items)[:, 1], rtol=1e-12)
    explained = rows_of(run("explain", "m.fk", "steps.csv", "--id", "a@401"))
    channels = {row[3]: abs(float(row[4])) for row in explained if row[2] == "channel"}
    assert channels["ay"] > 3 * channels["ax"]
    with pytest.raises(ValueError, match="trained on windows"):
        model.predict(recording())


def test_novelty():
    options = ["steps.csv", *WINDOWS, "--task", "novelty", "--normal", "ok"]
    summary, rows, page = evaluated(*options, "--folds", 4)
    assert summary["auc"] > 0.95
    assert summary["false_alarms"] == (rows.label[rows.true == "normal"] == "novel").mean() < 0.2
    assert "How odd" in page
    run("fit", *options, "--false-alarm-rate", 0.1, "-o", "m.fk")
    run("predict", "m.fk", "steps.csv", "-o", "t.tsv")
    rows = table("t.tsv")
    assert load("m.fk").false_alarm_rate == 0.1
    assert ((rows.oddness > 1) == (rows.label == "novel")).all()
    assert rows.label[12:16].tolist() == ["novel"] * 4


def test_search():
    summary, _, page = evaluated("steps.csv", *WINDOWS, "--task", "search")
    assert summary["precision_at_1"] > 0.9
    assert "The nearest to" in page
    run("fit", "steps.csv", *WINDOWS, "--task", "search", "--bytes", 64, "-o", "m.fk")
    header, *rows = rows_of(run("search", "m.fk", "steps.csv", "-k", 2))
    assert (header, len(rows)) == (["query", "rank", "id", "similarity"], 128)
    assert all(row[0] == row[2] and float(row[3]) > 0.99 for row in rows[::2])


def test_several_labels():
    rng = np.random.default_rng(0)
    marks = rng.integers(2, size=(60, 2))
    labels = np.array(["", "up", "hum", "up | hum"])[marks @ [1, 2]]
    faults = np.array([np.linspace(0, 9, 40), 4 * np.sin(np.arange(40))])
    np.savez("d.npz", X=rng.normal(size=(60, 40)) + marks @ faults, y=labels)
    summary, rows, _ = evaluated("d.npz", "--task", "multilabel", *QUICK)
    assert summary["macro_f1"] > 0.9
    assert set(rows.label) == {"", "up", "hum", "hum;up"}
    assert [row["items"] for row in summary["classes"]] == marks.sum(axis=0)[::-1].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--task novelty", "say which are normal with --normal"),
        ("--task novelty --normal fine", "--normal is 'fine'"),
        ("--normal ok", "only to --task novelty"),
        ("--task novelty --normal ok --bytes 9", "only to --task search"),
        ("--task novelty --normal ok --false-alarm-rate 5", "below 1"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused(options, message):
    result = CliRunner().invoke(app, f"fit steps.csv --window 30 -o m.fk {options}".split())
    assert (result.exit_code, message in result.stderr) == (1, True)


def test_remaining_life_is_tested_and_predicted_on_each_last_window():
    rng = np.random.default_rng(0)

    def cycles(lives, left):
        rows = [(u, t, life - t) for u, life in enumerate(lives) for t in range(life - left[u])]
        frame = pd.DataFrame(rows, columns=["unit", "cycle", "life"])
        return frame.assign(wear=rng.normal(-frame.life, 3), model=frame.unit % 2)

    left = rng.integers(0, 30, 8)
    cycles(rng.integers(50, 70, 12), [0] * 12).to_csv("train.csv", index=False)
    cycles(rng.integers(50, 70, 8), left).drop(columns="life").to_csv("test.csv", index=False)
    np.savetxt("left.txt", left + 1, "%d")
    options = ["train.csv", "--id-column", "unit", "--label-column", "life", "--covariate", "model"]
    options += ["--window", 10, "--stride", 5, "--task", "regression", *QUICK]
    tested = ["--test", "test.csv", "--test-labels", "left.txt", "--last-window", "--json"]
    summary = json.loads(run("evaluate", *options, *tested))
    assert summary["n_items"] == 8 and summary["r2"] > 0.8
    run("fit", *options, "-o", "model.fk")
    run("predict", "model.fk", "test.csv", "--last-window", "-o", "p.tsv")
    assert np.abs(table("p.tsv").label - left - 1).max() < 8
    assert "\tchannel\tmodel\t" in run("explain", "model.fk", "test.csv", "--last-window")


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_a_model_of_episodes_from_python_reads_a_table(form):
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    frame = pd.DataFrame({"id": np.arange(30).repeat(8), "hr": rng.normal(size=240)})
    frame["time"] = rng.exponential(1 + 2 * y[:, None], (30, 8)).cumsum(axis=1).ravel()
    frame["ward"], frame["Age"] = frame.id % 3, rng.normal(5 * y).repeat(8)
    items = [
        Episode(form(rows[["hr"]]), rows.time, {"ward": str(n % 3), "age": rows.Age.iloc[0]})
        for n, rows in frame.groupby("id")
    ]
    classifier = FisherClassifier(n_members=12, random_state=0).fit(items, y)
    save(classifier, "model.fk")
    frame.to_csv("new.csv", index=False)
    run("predict", "model.fk", "new.csv", "--id-column", "id", "--scores", "-o", "p.tsv")
    np.testing.assert_allclose(table("p.tsv").decision, classifier.decision_function(items))
