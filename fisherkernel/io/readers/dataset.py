"""What a reader is told, and what it returns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..._utils.errors import InputError, Setting
from ..._utils.types import Array, ItemsLike
from ...tables.layout import Choices, Layout
from ...tables.segments import Segments
from ...tables.spelling import as_labels
from ..files import FilePath

# The arguments of `read` that `Choices` holds, each with its field there.
_CHOICES = {
    "id_column": "ids", "time_column": "time", "label_column": "label", "group_column": "group",
    "columns": "values", "skip_columns": "skipped", "date_format": "date_format",
}  # fmt: skip
TABLE_SETTINGS = (*_CHOICES, "label_pattern")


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
    segments : list or None
        The readers' record of gaps and changes of label, until the windows are cut.
    """

    items: ItemsLike
    ids: list[str]
    labels: Array | None = None
    groups: Array | None = None
    columns: list[str] | None = None
    kind: str = "auto"
    continuous: bool = False
    layout: Layout = field(default_factory=Layout)
    notes: dict[str, str] = field(default_factory=dict)
    timeline: dict[str, list[str]] | None = None
    segments: list[Segments] | None = field(default=None, repr=False)

    @property
    def has_step_labels(self) -> bool:
        """Whether the windows that are yet to be cut take their labels from a column."""
        return bool(self.segments) and self.notes.get("labels") == f"the column {self.layout.label}"


@dataclass(frozen=True)
class Options:
    """The arguments of `read`. `trained` is the layout to follow, which may be empty."""

    labels: FilePath | None = None
    label_pattern: str | None = None
    choices: Choices = field(default_factory=Choices)
    encoding: str | None = None
    sheet: str | None = None
    time_axis: str | None = None
    split: str | None = None
    trained: Layout = field(default_factory=Layout)
    timeline: bool = False

    def allow(self, what: str, *names: str) -> None:
        """Refuse every setting but these."""
        for name in (*TABLE_SETTINGS, "encoding", "sheet", "time_axis", "split"):
            value = vars(self.choices)[_CHOICES[name]] if name in _CHOICES else vars(self)[name]
            if value is not None and name not in names:
                raise InputError(Setting(name), f" does not apply to {what}.")


def matched_labels(texts: Iterable[str], pattern: str, what: str) -> Array:
    """The pattern's first group in each text, or else its whole match."""
    compiled = compiled_pattern(pattern)
    labels = []
    for text in texts:
        if (match := compiled.search(text)) is None:
            raise ValueError(f"the label pattern {pattern!r} does not match the {what} {text!r}.")
        labels.append(match[1 if compiled.groups else 0] or "")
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
