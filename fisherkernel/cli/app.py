"""The commands' signatures and help, and how faults reach the user."""

import os
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option, Typer

from .. import __version__
from . import options as o

app = Typer(
    help="Classify and encode sequences and pictures with Fisher kernels.",
    epilog=(
        "Examples:\n\nfisherkernel evaluate datasets/JapaneseVowels\n\n"
        "fisherkernel fit reads.fasta --labels labels.csv -o model.fk\n\n"
        "fisherkernel predict model.fk new.fasta"
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _one_line(kind: str, message: object) -> None:
    print(f"{kind}: {' '.join(str(message).split())}", file=sys.stderr)


def _run(name: str, *arguments: Any) -> None:
    """Run a function of `commands`, which is imported only now."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _one_line("warning", message)
            getattr(import_module(".commands", __package__), name)(*arguments)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _one_line("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        raise Exit(1) from None
    except (ValueError, TypeError, ImportError, MemoryError) as error:
        _one_line("error", str(error) or type(error).__name__)
        raise Exit(1) from None
    except KeyboardInterrupt:
        _one_line("error", "interrupted")
        raise Exit(130) from None


def _shown(progress: bool | None) -> bool:
    return sys.stderr.isatty() if progress is None else progress


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command(
    epilog="Examples:\n\nfisherkernel evaluate sensors.csv --report report.html"
    "\n\nfisherkernel evaluate train.ts --test test.ts --json"
)
def evaluate(
    data: o.Data,
    test: Annotated[Path | None, Option(help="Test on this data; no folds.")] = None,
    folds: Annotated[int, Option(min=2, help="Folds of cross-validation.")] = 5,
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[Path | None, Option(help="Write an HTML report (the plot extra).")] = None,
    labels: o.Labels = None, label_pattern: o.LabelPattern = None, id_column: o.IdColumn = None,
    time_column: o.TimeColumn = None, label_column: o.LabelColumn = None,
    group_column: o.GroupColumn = None, columns: o.Columns = None,
    model: o.Model = None, settings: o.Settings = None, task: o.TaskOption = o.Task.auto,
    kind: o.Kind = "auto", allow_nan: o.AllowNan = False, seed: o.SeedOption = 0,
    jobs: o.Jobs = -1, progress: o.Progress = None,
) -> None:  # fmt: skip
    """Measure accuracy by cross-validation, or on a test set."""
    reading = o.Reading(
        labels, label_pattern, id_column, time_column, label_column, group_column, columns
    )
    training = o.Training(model, settings, task, kind, allow_nan, seed, jobs, _shown(progress))
    _run("evaluate", data, test, folds, json, report, reading, training)


@app.command(
    epilog="Examples:\n\nfisherkernel fit photos/ -o model.fk\n\n"
    "fisherkernel fit reads.fasta --labels labels.csv --model hmm --set n_states=4 -o model.fk"
)
def fit(
    data: o.Data, output: o.Output,
    labels: o.Labels = None, label_pattern: o.LabelPattern = None, id_column: o.IdColumn = None,
    time_column: o.TimeColumn = None, label_column: o.LabelColumn = None,
    group_column: o.GroupColumn = None, columns: o.Columns = None,
    model: o.Model = None, settings: o.Settings = None, task: o.TaskOption = o.Task.auto,
    kind: o.Kind = "auto", allow_nan: o.AllowNan = False, seed: o.SeedOption = 0,
    jobs: o.Jobs = -1, progress: o.Progress = None,
) -> None:  # fmt: skip
    """Train a model and save it."""
    reading = o.Reading(
        labels, label_pattern, id_column, time_column, label_column, group_column, columns
    )
    training = o.Training(model, settings, task, kind, allow_nan, seed, jobs, _shown(progress))
    _run("fit", data, output, reading, training)


@app.command(epilog="Example:\n\nfisherkernel predict model.fk new.fasta -o predictions.tsv")
def predict(
    model: o.Saved, data: o.Data, output: o.OptionalOutput = None, id_column: o.IdColumn = None,
    time_column: o.TimeColumn = None, jobs: o.Jobs = -1, progress: o.Progress = None,
) -> None:  # fmt: skip
    """Write each item's id, label and confidence as TSV."""
    reading = o.Reading(id_column=id_column, time_column=time_column)
    _run("predict", o.Applying(model, data, reading, jobs, _shown(progress)), output)


@app.command(epilog="Example:\n\nfisherkernel encode model.fk photos/ -o vectors.npy")
def encode(
    model: o.Saved, data: o.Data, output: o.Output, id_column: o.IdColumn = None,
    time_column: o.TimeColumn = None, jobs: o.Jobs = -1, progress: o.Progress = None,
) -> None:  # fmt: skip
    """Write the Fisher vectors as .npy, and print the id of each row."""
    reading = o.Reading(id_column=id_column, time_column=time_column)
    _run("encode", o.Applying(model, data, reading, jobs, _shown(progress)), output)


@app.command(
    epilog="Example:\n\nfisherkernel gram model.fk test.ts --against train.ts -o test.libsvm"
)
def gram(
    model: o.Saved, data: o.Data, output: o.Output,
    against: Annotated[Path | None, Option(help="The columns' items, if not DATA's own.")] = None,
    format: Annotated[o.GramFormat | None, Option(help="By default, the output's suffix.")] = None,
    labels: o.Labels = None, id_column: o.IdColumn = None, time_column: o.TimeColumn = None,
    jobs: o.Jobs = -1, progress: o.Progress = None,
) -> None:  # fmt: skip
    """Write the Gram matrix as .npy, TSV or LIBSVM's precomputed format."""
    reading = o.Reading(labels, id_column=id_column, time_column=time_column)
    _run("gram", o.Applying(model, data, reading, jobs, _shown(progress)), output, against, format)


@app.command(
    epilog="Example:\n\nfisherkernel explain model.fk new.fasta --id read7 --plot read7.png"
)
def explain(
    model: o.Saved, data: o.Data, output: o.OptionalOutput = None,
    ids: Annotated[list[str] | None, Option("--id", help="Only this item; repeatable.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the first items (the plot extra).")] = None,
    id_column: o.IdColumn = None, time_column: o.TimeColumn = None,
    jobs: o.Jobs = -1, progress: o.Progress = None,
) -> None:  # fmt: skip
    """Write what each block and each step adds to the decision, as TSV."""
    reading = o.Reading(id_column=id_column, time_column=time_column)
    _run("explain", o.Applying(model, data, reading, jobs, _shown(progress)), output, ids, plot)


@app.command(epilog="Example:\n\nfisherkernel info model.fk")
def info(model: o.Saved) -> None:
    """Describe a saved model."""
    _run("info", model)


def main() -> None:
    # Ids and labels are UTF-8 whatever the locale.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    app(prog_name="fisherkernel")
