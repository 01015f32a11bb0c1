"""What a reader returns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from ..._utils.types import Array, ItemsLike
from ...tables.layout import Layout
from ...tables.segments import Segments
from ...tables.spelling import as_labels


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
        As typed, but with each whole number spelled one way. A label that is left blank is "".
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
    facts : DataFrame
        The readers' record of the columns that describe whole items, until the groups are found.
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
    facts: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)

    @property
    def has_step_labels(self) -> bool:
        """Whether the windows that are yet to be cut take their labels from a column."""
        return bool(self.segments) and self.notes.get("labels") == f"the column {self.layout.label}"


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
