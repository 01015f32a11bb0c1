"""What a reader is told, and what it returns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._utils.types import Array
from ...tables.layout import Choices, Layout
from ...tables.spelling import as_labels
from ..files import FilePath

_COLUMN_OPTIONS = {
    "ids": "id-column", "time": "time-column", "label": "label-column", "group": "group-column",
    "values": "column", "skipped": "skip-column", "date_format": "date-format",
}  # fmt: skip


class SpareLabels(UserWarning):
    """A table of labels lists an item that the data lacks."""


@dataclass
class Dataset:
    """Items, with what else the file says of them.

    Parameters
    ----------
    items : collection
    ids : list of str
        As typed, or numbers from 1 where the file has none.
    labels, groups : ndarray of str, or None
        As typed, but with each number spelled one way. A label that is left blank is "".
    columns : list of str, or None
        The names of the table's columns that hold the values, unless they are numbered steps.
    kind : str
        "descriptors", "images" or "sound" if the format says so, and else "auto".
    continuous : bool
        Whether the format says that the labels are regression targets.
    layout : Layout
        How the data was read. Pass it to `read` to read other data in the same way.
    notes : dict
        Where the "labels" and the "groups" came from, and the "files" that were left out.
    timeline : dict or None
        For windows, lists of each one's "recording", and of the times of its first and last steps
        as "start" and "end". Where there are no times, steps are numbered from 1.
    courses : list or None
        The readers' record of gaps and changes of label, until the windows are cut.
    """

    items: Any
    ids: list[str]
    labels: Array | None = None
    groups: Array | None = None
    columns: list[str] | None = None
    kind: str = "auto"
    continuous: bool = False
    layout: Layout = field(default_factory=Layout)
    notes: dict[str, str] = field(default_factory=dict)
    timeline: dict[str, list[str]] | None = None
    courses: list[Any] | None = field(default=None, repr=False)

    @property
    def has_step_labels(self) -> bool:
        """Whether the windows that are yet to be cut take their labels from a column."""
        return bool(self.courses) and self.notes.get("labels") == f"the column {self.layout.label}"


@dataclass(frozen=True)
class Options:
    """The arguments of `read`. `trained` is the layout to follow."""

    labels: FilePath | None = None
    label_pattern: str | None = None
    choices: Choices = field(default_factory=Choices)
    encoding: str | None = None
    sheet: str | None = None
    time_axis: str | None = None
    split: str | None = None
    trained: Layout | None = None
    timeline: bool = False

    def allow(self, what: str, *names: str) -> None:
        """Refuse every option but these. "columns" stands for all that name a column."""
        given = {option: getattr(self.choices, role) for role, option in _COLUMN_OPTIONS.items()}
        allowed = {*names, *(given if "columns" in names else ())}
        given |= {
            "label-pattern": self.label_pattern,
            "encoding": self.encoding,
            "sheet": self.sheet,
            "time-axis": self.time_axis,
            "split": self.split,
        }
        for option, value in given.items():
            if value is not None and option not in allowed:
                raise ValueError(f"--{option} does not apply to {what}.")


def matched_labels(texts: Sequence[str], pattern: str, what: str) -> Array:
    """The pattern's first group in each text, or else its whole match."""
    compiled = compiled_pattern(pattern)
    labels = []
    for text in texts:
        if (match := compiled.search(text)) is None:
            raise ValueError(f"the label pattern {pattern!r} does not match the {what} {text!r}.")
        labels.append(match[min(compiled.groups, 1)] or "")
    return as_labels(labels)


def compiled_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(
            f"the label pattern {pattern!r} is no regular expression: {error}"
        ) from None


def as_names(names: str | int | Iterable[str] | None) -> tuple[str, ...] | None:
    """An argument that names one column or several."""
    if names is None:
        return None
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names)) or None
