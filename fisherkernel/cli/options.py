"""The command line's options, and the groups in which they are passed on."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


class Task(StrEnum):
    auto = "auto"
    classification = "classification"
    regression = "regression"
    encoding = "encoding"


class GramFormat(StrEnum):
    npy = "npy"
    tsv = "tsv"
    libsvm = "libsvm"


@dataclass(frozen=True)
class Reading:
    """The arguments of `fisherkernel.io.read`."""

    labels: Path | None = None
    label_pattern: str | None = None
    id_column: str | None = None
    time_column: str | None = None
    label_column: str | None = None
    group_column: str | None = None
    columns: list[str] | None = None


@dataclass(frozen=True)
class Training:
    model: str | None
    settings: list[str] | None
    task: Task
    kind: str
    allow_nan: bool
    seed: int
    jobs: int
    progress: bool


@dataclass(frozen=True)
class Applying:
    """A saved model, and the data to apply it to."""

    model: Path
    data: Path
    reading: Reading
    jobs: int
    progress: bool


def _reading(name: str, text: str, metavar: str) -> Any:
    return Option(name, help=text, metavar=metavar, rich_help_panel="Reading the data")


def _training(*names: str, text: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="The model")


Data = Annotated[
    Path,
    Argument(
        metavar="DATA", help="FASTA, .ts, CSV/TSV, .npy, .npz or .fvecs, or a folder of classes."
    ),
]
Saved = Annotated[Path, Argument(metavar="MODEL", help="A file that fit wrote.")]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
OptionalOutput = Annotated[
    Path | None, Option("--output", "-o", help="Write to this file, not to standard output.")
]
Jobs = Annotated[int, Option("--jobs", "-j", help="Threads; -1 for all.")]
Progress = Annotated[
    bool | None,
    Option(
        "--progress/--no-progress", help="Progress on standard error.", show_default="on a terminal"
    ),
]

Labels = Annotated[Path | None, _reading("--labels", "A table of ids and labels.", "TABLE")]
LabelPattern = Annotated[
    str | None, _reading("--label-pattern", "Finds the label in a FASTA header.", "REGEX")
]
IdColumn = Annotated[str | None, _reading("--id-column", "Tells the items apart.", "NAME")]
TimeColumn = Annotated[str | None, _reading("--time-column", "Orders an item's rows.", "NAME")]
LabelColumn = Annotated[str | None, _reading("--label-column", "Holds the labels.", "NAME")]
GroupColumn = Annotated[
    str | None, _reading("--group-column", "Items of one group stay in one fold.", "NAME")
]
Columns = Annotated[
    list[str] | None, _reading("--column", "Use this column's values; may be repeated.", "NAME")
]

Model = Annotated[
    str | None,
    _training(
        "--model",
        "-m",
        text="hmm, gmm, motif, profile, a plugin's name, or a .hmm file. Default: an ensemble.",
        metavar="NAME",
    ),
]
Settings = Annotated[
    list[str] | None,
    _training("--set", text="A setting of the model; may be repeated.", metavar="KEY=VALUE"),
]
TaskOption = Annotated[
    Task, _training("--task", text="auto is regression if a label has a fractional part.")
]
Kind = Annotated[
    str, _training("--kind", text="auto, series, symbols, protein, images or descriptors.")
]
AllowNan = Annotated[bool, _training("--allow-nan", text="Marginalise missing values in series.")]
SeedOption = Annotated[int, _training("--seed", text="Seeds the model and the folds.")]
