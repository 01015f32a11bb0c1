"""Settings as options, and a task that the command line has never heard of."""

import json
import warnings
from dataclasses import fields
from inspect import signature
from pathlib import Path

import numpy as np
import pytest
from helpers import series
from test_cli import QUICK, rows_of, run
from typer.testing import CliRunner

from fisherkernel import FisherNeighbors
from fisherkernel._utils.errors import InputError, InputWarning, Setting
from fisherkernel.cli import commands, options
from fisherkernel.cli.app import app, as_option
from fisherkernel.evaluation.measures import mean
from fisherkernel.evaluation.tasks import TASKS, Task
from fisherkernel.io import read


@pytest.fixture
def toy_task():
    class Toy(Task):
        """A regression by the nearest stored items, whose ids are their targets."""

        name = "toy"
        estimator_class = FisherNeighbors

        @staticmethod
        def recognises(estimator):
            return np.asarray(getattr(estimator, "ids_", "")).dtype == float

        def targets(self, data, training=None):
            return data.labels.astype(float)

        def fit_arguments(self, data, y, rows):
            return {"ids": y}

        def answers(self, estimator, items, with_decisions):
            nearest = estimator.kneighbors(items, 3).ids
            return {"label": np.median(nearest, axis=1), "spread": np.ptp(nearest, axis=1)}

        def measures(self, estimator, truth, answers):
            return {"exact": mean(truth == answers["label"])}

    yield
    del TASKS["toy"]


def test_a_new_task_is_one_class(toy_task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    items, classes = series(30, lengths=(30, 31))
    np.savez("a.npz", X=np.array(items) + 9 * classes[:, None, None], y=classes)
    toy = ["a.npz", "--task", "toy", *QUICK]
    summary = json.loads(run("evaluate", *toy, "--json", "--report", "r.html"))
    assert (summary["task"], len(summary["folds"])) == ("toy", 5)
    assert summary["exact"] > 0.9
    assert "The kernel on" in Path("r.html").read_text("utf-8")
    assert "exact" in run("evaluate", *toy, "--test", "a.npz")
    run("fit", *toy, "-o", "m.fk")
    header, *rows = rows_of(run("predict", "m.fk", "a.npz"))
    assert header == ["id", "label", "spread"]
    assert [float(row[1]) for row in rows] == classes.tolist()


def test_the_help_lists_the_tasks_and_another_is_a_fault_of_usage():
    assert set(options._TASKS.strip("<>").split("|")) == {"auto", *TASKS}
    result = CliRunner().invoke(app, ["fit", "a.npz", "-o", "m.fk", "--task", "toy"])
    assert (result.exit_code, "novelty" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("setting", "text"),
    [
        (Setting("id_column"), "--id-column"),
        (Setting("id_column", "none"), "--id-column none"),
        (Setting("id_column", ["a", "b"]), "--id-column a --id-column b"),
        (Setting("id_column", ("a b", "$c")), "--id-column 'a b' --id-column '$c'"),
        (Setting("columns"), "--column"),
        (Setting("skip_columns"), "--skip-column"),
        (Setting("n_bytes"), "--bytes"),
        (Setting("window", 1), "--window 1"),
        (Setting("model"), "--model"),
        (Setting("allow_nan", True), "--allow-nan"),
        (Setting("allow_nan", False), "allow_nan=False"),
        (Setting("n_states", 4), "n_states=4"),
        (Setting("emission", "poisson"), "--set emission=poisson"),
        (Setting("data"), "data"),
    ],
)
def test_a_setting_is_spelled_as_its_option(setting, text):
    assert as_option(setting) == text


def test_every_argument_of_read_that_a_user_types_has_an_option():
    names = set(signature(read).parameters) - {"path", "timeline", "layout"}
    # The option for the kind also serves the estimator, and so is among those of training.
    assert "kind" in {field.name for field in fields(options.Training)}
    assert names - {"kind"} == {field.name for field in fields(options.LabelledReading)}
    assert all(as_option(Setting(name)).startswith("--") for name in names)


def test_errors_and_warnings_name_options(monkeypatch):
    def info(path):
        warnings.warn(InputWarning("see ", Setting("kind", "series"), "."), stacklevel=1)
        raise InputError("give ", Setting("time_axis", "last"), ".")

    monkeypatch.setattr(commands, "info", info)
    result = CliRunner().invoke(app, ["info", "m.fk"])
    assert result.stderr == "warning: see --kind series.\nerror: give --time-axis last.\n"


def test_a_given_model_is_evaluated_on_what_no_kind_reads(tmp_path, rng):
    for n in range(12):
        (tmp_path / str(n % 2)).mkdir(exist_ok=True)
        rows = rng.normal(9 * (n % 2), size=(0 if n == 3 else 15, 4))
        np.save(tmp_path / str(n % 2) / f"{n}.npy", rows)
    summary = run("evaluate", str(tmp_path), "--model", "gmm", "--folds", "2", "--json")
    assert json.loads(summary)["accuracy"] > 0.8
