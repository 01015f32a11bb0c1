"""The command line's options, and the groups in which they are passed on."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


class Task(StrEnum):
    auto = "auto"
    classification = "classification"
    regression = "regression"
    multilabel = "multilabel"
    novelty = "novelty"
    search = "search"
    encoding = "encoding"


class GramFormat(StrEnum):
    npy = "npy"
    tsv = "tsv"
    libsvm = "libsvm"


def _reading(name: str, text: str, metavar: str) -> Any:
    return Option(name, help=text, metavar=metavar, rich_help_panel="Reading the data")


def _training(*names: str, text: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="The model")


Data = Annotated[
    list[Path],
    Argument(
        metavar="DATA...", help="A table, FASTA, .ts, arrays, a folder, or a file for each class."
    ),
]
Saved = Annotated[Path, Argument(metavar="MODEL", help="A file that fit wrote.")]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
OptionalOutput = Annotated[
    Path | None, Option("--output", "-o", help="Write to this file, not to standard output.")
]
Name = str | None
Names = list[str] | None


@dataclass(frozen=True)
class Reading:
    """The arguments of `fisherkernel.io.read` that every command takes."""

    id_column: Annotated[
        Names, _reading("--id-column", "Tells the items apart; may be repeated.", "NAME")
    ] = None
    time_column: Annotated[Names, _reading("--time-column", "Orders an item's rows.", "NAME")] = (
        None
    )
    label_column: Annotated[Name, _reading("--label-column", "Holds the labels.", "NAME")] = None
    columns: Annotated[
        Names, _reading("--column", "Use this column's values; may be repeated.", "NAME")
    ] = None
    skip_columns: Annotated[
        Names, _reading("--skip-column", "Leave this column out; may be repeated.", "NAME")
    ] = None
    date_format: Annotated[Name, _reading("--date-format", "Such as %d/%m/%Y.", "FORMAT")] = None
    encoding: Annotated[Name, _reading("--encoding", "Of text that is not UTF-8.", "NAME")] = None
    sheet: Annotated[Name, _reading("--sheet", "The sheet of a workbook.", "NAME")] = None
    time_axis: Annotated[
        Name, _reading("--time-axis", "Where time is in an item of an array.", "first|last")
    ] = None
    split: Annotated[
        Name, _reading("--split", "Read only this set: train, validation or test.", "NAME")
    ] = None
    window: Annotated[
        int | None, _reading("--window", "Cut recordings into windows this long.", "STEPS")
    ] = None
    stride: Annotated[
        int | None, _reading("--stride", "From one window to the next; default --window.", "STEPS")
    ] = None


@dataclass(frozen=True)
class LabelledReading(Reading):
    """Those of the commands that use labels."""

    labels: Annotated[Path | None, _reading("--labels", "A table of ids and labels.", "TABLE")] = (
        None
    )
    label_pattern: Annotated[
        Name, _reading("--label-pattern", "Finds the label in a header or file name.", "REGEX")
    ] = None
    group_column: Annotated[
        Name, _reading("--group-column", "Items of one group stay in one fold.", "NAME")
    ] = None


@dataclass(frozen=True)
class Running:
    jobs: Annotated[int, Option("--jobs", "-j", help="Threads; -1 for all.")] = -1
    progress: Annotated[
        bool | None,
        Option(
            "--progress/--no-progress",
            help="Progress on standard error.",
            show_default="on a terminal",
        ),
    ] = None

    @property
    def shows_progress(self) -> bool:
        return sys.stderr.isatty() if self.progress is None else self.progress


@dataclass(frozen=True)
class Training(Running):
    model: Annotated[
        Name,
        _training(
            "--model",
            "-m",
            text="hmm, gmm, motif, profile, a plugin's name, or a .hmm file. Default: an ensemble.",
            metavar="NAME",
        ),
    ] = None
    settings: Annotated[
        Names,
        _training("--set", text="A setting of the model; may be repeated.", metavar="KEY=VALUE"),
    ] = None
    task: Annotated[
        Task, _training("--task", text="auto is regression if a label has a fractional part.")
    ] = Task.auto
    kind: Annotated[
        str,
        _training("--kind", text="auto, series, symbols, protein, images, descriptors or sound."),
    ] = "auto"
    allow_nan: Annotated[
        bool, _training("--allow-nan", text="Marginalise missing values in series.")
    ] = False
    normal: Annotated[
        Names, _training("--normal", text="Novelty: a normal label; repeatable.", metavar="LABEL")
    ] = None
    false_alarm_rate: Annotated[
        float | None,
        _training("--false-alarm-rate", text="Novelty: 0.05 by default.", metavar="SHARE"),
    ] = None
    n_bytes: Annotated[
        int | None, _training("--bytes", text="Search: compress each vector to this.", metavar="N")
    ] = None
    seed: Annotated[int, _training("--seed", text="Seeds the model and the folds.")] = 0

    @property
    def model_file(self) -> Path | None:
        return Path(self.model) if self.model and ".hmm" in self.model.lower() else None


@dataclass(frozen=True)
class Testing:
    test: Annotated[
        list[Path] | None, Option(help="Test on this data, with no folds; may be repeated.")
    ] = None
    test_labels: Annotated[
        Path | None, Option(metavar="TABLE", help="The labels of the test data.")
    ] = None
    folds: Annotated[
        int | None, Option(min=2, help="Folds of cross-validation.", show_default="5")
    ] = None
    split_homologues: Annotated[
        bool, Option("--split-homologues", help="Let related proteins fall in different folds.")
    ] = False
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write the held-out predictions as TSV.")
    ] = None


@dataclass(frozen=True)
class Applying:
    """A saved model, and the data to apply it to."""

    model: Path
    data: list[Path]
    reading: Reading
    running: Running


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a parameter that is a dataclass as an option of its own."""
    own = signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    spread = [parameter for name, parameter in own.items() if name not in groups]
    spread += [one for group in groups.values() for one in signature(group).parameters.values()]
    named = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in spread]
    run.__signature__ = Signature(named)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return run
