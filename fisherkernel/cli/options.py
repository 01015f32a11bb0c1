"""The command line's options, and the groups in which they are passed on."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from typer import Argument, BadParameter, Option

_MODEL_HELP = "hmm, gmm, motif, profile, a plugin's name, or a .hmm file. Default: an ensemble."
_TASK_HELP = "auto is regression if a label has a fractional part."
# Only for the help, which cannot wait for the tasks to be imported.
_TASKS = "<auto|classification|regression|multilabel|novelty|search|encoding>"


class GramFormat(StrEnum):
    npy = "npy"
    tsv = "tsv"
    libsvm = "libsvm"


def _known_task(name: str) -> str:
    from ..evaluation.tasks import TASKS

    if name != "auto" and name not in TASKS:
        raise BadParameter(f"{name!r} is not one of auto, {', '.join(TASKS)}.")
    return name


_reading = partial(Option, metavar="NAME", rich_help_panel="Reading the data")
_steps = partial(_reading, metavar="STEPS")
_training = partial(Option, rich_help_panel="The model")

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

    uses_labels = False

    id_column: Annotated[Names, _reading(help="Tells the items apart; may be repeated.")] = None
    time_column: Annotated[Names, _reading(help="Orders an item's rows.")] = None
    label_column: Annotated[Name, _reading(help="Holds the labels.")] = None
    channel_column: Annotated[Name, _reading(help="Names the channel of a stacked row.")] = None
    columns: Annotated[
        Names, _reading("--column", help="Use this column, or the range A:Z; may be repeated.")
    ] = None
    skip_columns: Annotated[
        Names, _reading("--skip-column", help="Leave this column out; may be repeated.")
    ] = None
    covariates: Annotated[
        Names, _reading("--covariate", help="Describes a whole item, as an age; may be repeated.")
    ] = None
    missing: Annotated[
        Names, _reading(help="Means missing, such as -1; may be repeated.", metavar="VALUE")
    ] = None
    resample: Annotated[
        Name, _reading(help="Average in bins of time, such as 1h.", metavar="TIME")
    ] = None
    series_in_columns: Annotated[
        bool, _reading("--series-in-columns", help="Each column is a series.", metavar=None)
    ] = False
    date_format: Annotated[Name, _reading(help="Such as %d/%m/%Y.", metavar="FORMAT")] = None
    separator: Annotated[Name, _reading(help="A character, tab or space.", metavar="SIGN")] = None
    header: Annotated[Name, _reading(help="The line that names the columns.", metavar="N|none")] = (
        None
    )
    skip_lines: Annotated[
        list[int] | None,
        _reading("--skip-line", help="Leave this line out; may be repeated.", metavar="N"),
    ] = None
    encoding: Annotated[Name, _reading(help="Of text that is not UTF-8.")] = None
    sheet: Annotated[Name, _reading(help="The sheet of a workbook.")] = None
    time_axis: Annotated[
        Name, _reading(help="Where time is in an item of an array.", metavar="first|last")
    ] = None
    split: Annotated[Name, _reading(help="Read only this set: train, validation or test.")] = None
    window: Annotated[int | None, _steps(help="Cut recordings into windows this long.")] = None
    stride: Annotated[int | None, _steps(help="From one window to the next; default --window.")] = (
        None
    )
    max_gap: Annotated[
        float | None,
        _reading(help="The longest time between two steps of a window.", metavar="TIME"),
    ] = None
    last_window: Annotated[
        bool,
        _reading(
            "--last-window",
            help="Only each recording's last; of a test set, if there is one.",
            metavar=None,
        ),
    ] = False


@dataclass(frozen=True)
class LabelledReading(Reading):
    """Those of the commands that use labels."""

    uses_labels = True

    labels: Annotated[Path | None, _reading(help="A table of ids and labels.", metavar="TABLE")] = (
        None
    )
    label_pattern: Annotated[
        Name, _reading(help="Finds the label in a header or file name.", metavar="REGEX")
    ] = None
    group_column: Annotated[Name, _reading(help="Items of one group stay in one fold.")] = None
    window_label: Annotated[
        Name,
        _reading(
            help="A window's label: that of all its steps, or of the last.", metavar="whole|last"
        ),
    ] = None


AnyReading = TypeVar("AnyReading", bound=Reading)


@dataclass(frozen=True)
class Running:
    jobs: Annotated[int, Option("--jobs", "-j", help="Threads; -1 for all.")] = -1
    progress: Annotated[
        bool | None, Option(help="Progress on standard error.", show_default="on a terminal")
    ] = None

    @property
    def shows_progress(self) -> bool:
        return sys.stderr.isatty() if self.progress is None else self.progress


@dataclass(frozen=True)
class Training(Running):
    model: Annotated[Name, _training("--model", "-m", help=_MODEL_HELP, metavar="NAME")] = None
    settings: Annotated[
        Names,
        _training("--set", help="A setting of the model; may be repeated.", metavar="KEY=VALUE"),
    ] = None
    task: Annotated[str, _training(help=_TASK_HELP, metavar=_TASKS, callback=_known_task)] = "auto"
    kind: Annotated[
        str,
        _training(help="auto, series, symbols, episodes, protein, images, descriptors or sound."),
    ] = "auto"
    allow_nan: Annotated[
        bool, _training("--allow-nan", help="Marginalise missing values in series.")
    ] = False
    max_length: Annotated[
        int | None, _training(min=1, help="Cut items to so many steps; sounds, ms.", metavar="N")
    ] = None
    normal: Annotated[
        Names, _training(help="Novelty: a normal label; repeatable.", metavar="LABEL")
    ] = None
    false_alarm_rate: Annotated[
        float | None, _training(help="Novelty: 0.05 by default.", metavar="FRACTION")
    ] = None
    n_bytes: Annotated[
        int | None, _training("--bytes", help="Search: compress each vector to this.", metavar="N")
    ] = None
    seed: Annotated[int, _training(min=0, help="Seeds the model and the folds.")] = 0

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
class Applying(Generic[AnyReading]):
    """A saved model, and the data to apply it to."""

    model: Path
    data: list[Path]
    reading: AnyReading
    running: Running


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a parameter that is a dataclass as an option of its own."""
    parameters = signature(command).parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in parameters.items() if is_dataclass(p.annotation)
    }

    @wraps(command)
    def run(**values: object) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    spread = [parameter for name, parameter in parameters.items() if name not in groups]
    for group in groups.values():
        spread += signature(group).parameters.values()
    named = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in spread]
    run.__signature__ = Signature(named)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return run
