"""How data is laid out: what the user chooses, and what is settled and saved."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol, runtime_checkable

from .._utils.rules import Count, Positive, Rule, rule_of
from .spelling import listed

if TYPE_CHECKING:
    from .table import Table

# As an option's value: the table has no such column.
NONE = "none"
# The column that tells the items apart when each came as a table of its own.
SOURCE = "(source)"
# The column that holds, as one array a row, the middle of rows too long or ragged to pad.
REST = "(rest)"

# The channel in which a BDF recording marks its stimuli and responses.
TRIGGERS = "Status (triggers)"

_MOST_CLASSES = 1000
_FORMS = {
    "long": "a row for each step",
    "wide": "a row for each series",
    "columns": "a column for each series",
    "letters": "a row for each sequence, a column for each symbol",
    "sequence": "a row for each sequence",
    "nested": "a row for each item, a series in each cell",
}


def known_classes(labels: Iterable[str]) -> list[str]:
    """The distinct labels, unless they are as many as a regression has."""
    classes = sorted(set(map(str, labels)))
    return classes if len(classes) <= _MOST_CLASSES else []


# The arguments of `io.read` that name columns, each with its field of `Choices`.
ROLES = {
    "id_column": "ids", "time_column": "time", "label_column": "label", "group_column": "group",
    "channel_column": "stacked_by", "columns": "values", "skip_columns": "skipped",
    "covariates": "covariates",
}  # fmt: skip


@dataclass(frozen=True)
class Choices:
    """What the user said of a table. None leaves a role open, and () rules it out."""

    ids: tuple[str, ...] | None = None
    time: tuple[str, ...] | None = None
    label: tuple[str, ...] | None = None
    group: tuple[str, ...] | None = None
    stacked_by: tuple[str, ...] | None = None
    values: tuple[str, ...] | None = None
    skipped: tuple[str, ...] | None = None
    covariates: tuple[str, ...] | None = None
    missing: tuple[str, ...] | None = None
    resample: str | float | None = None
    date_format: str | None = None
    series_in_columns: bool | None = None
    window: int | None = None
    max_gap: float | None = None
    window_label: str | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Choices":
        """From the arguments of `io.read`, in which a role has one column or several."""
        chosen = {field.name: settings.get(field.name) for field in fields(cls)}
        for name, role in (ROLES | {"missing": "missing"}).items():
            names = settings.get(name)
            names = [names] if isinstance(names, str | Real) else () if names is None else names
            chosen[role] = tuple(map(str, names)) or None
        return cls(**chosen)

    @property
    def names(self) -> list[str]:
        return [name for role in ROLES.values() for name in vars(self)[role] or ()]


@runtime_checkable
class Completer(Protocol):
    def complete_layout(self, partial: "Layout", table: "Table", chosen: Choices) -> "Layout":
        """Give a layout that only names its values a form and the other roles, for one table."""


@dataclass(frozen=True)
class Layout:
    """How data was read. A model saves it, and reads new data in the same way.

    Parameters
    ----------
    form : str or None
        For a table, "long" (a row for each step), "wide" (a row for each series), "columns" (a
        column for each series), "sequence", "letters" or "nested". None if the data was no table,
        or if its form is not known.
    header : bool
        Whether the columns had names. If not, they are named by their numbers from 1.
    ids, time : list of str
        The columns that tell the items apart, and those that order the steps.
    label, group : str or None
    values : list of str
        The columns that hold the channels, the steps or the sequence.
    patterns : list of str
        In place of `values` for numbered steps: "t#" stands for t1, t2 and so on.
    end_steps : list of str
        The first and the last of those columns, unless they count from 0 or 1.
    stacked_by : str or None
        The column that names the channel of each row.
    stacked : list of str
        The names in that column that are channels.
    symbolic : bool
        Whether the values are symbols and not numbers.
    skipped : dict
        The other columns, each with the reason.
    date_format : str or None
    n_columns : int or None
        The width of a table with no header.
    classes : list of str
        The labels that are known, by which to find their column in a table with no header.
    n_channels : int or None
        What a model that was not trained on a table expects.
    keeps_counters : bool
        Whether such a model takes a column that looks like an id for a step, if there is no header.
    completer : object or None
        Finds the rest of a layout that has `values` but no `form`, anew for each table.
    residues : bool or None
        Whether the sequences are DNA, RNA or protein, so that alignment gaps are dropped.
    time_axis : {"first", "last"} or None
        Which axis of an array's item is time.
    window, stride : int or None
        Recordings are cut into windows of so many steps, which start so many steps apart.
    interval : float or None
        The usual time between even steps: in the units of the times, or in seconds for dates.
    max_gap : float or None
        The longest time between two steps of a window, in the same units, if it was given.
    strict_gaps : bool
        Whether one skipped tick is a gap, as it is for a model of format version 2.
    window_label : {"last"} or None
        Whether a window takes the label of its last step, and so may cross a change of label.
    events : str or None
        The column of each step's type of event, beside values that are numbers.
    covariates, categories : list of str
        The columns or stacked variables that describe whole items, and those of them that are text.
    missing : list of str
        The values that mean missing, beside the usual spellings.
    units : dict
        The channels' physical units, where the files state them.
    timed : bool
        Whether each item is an `Episode` with its times.
    dated : bool or None
        Whether those were dates, if that is known.
    resample : float or None
        The width of the bins of time, in the units of `interval`.
    """

    form: str | None = None
    header: bool = True
    ids: list[str] = field(default_factory=list)
    time: list[str] = field(default_factory=list)
    label: str | None = None
    group: str | None = None
    values: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    stacked_by: str | None = None
    stacked: list[str] = field(default_factory=list)
    symbolic: bool = False
    skipped: dict[str, str] = field(default_factory=dict)
    date_format: str | None = None
    n_columns: int | None = None
    classes: list[str] = field(default_factory=list)
    n_channels: int | None = None
    keeps_counters: bool = False
    completer: Completer | None = None
    residues: bool | None = None
    time_axis: str | None = None
    window: Count | None = None
    stride: Count | None = None
    interval: Positive | None = None
    max_gap: Positive | None = None
    strict_gaps: bool = False
    window_label: Literal["last"] | None = None
    events: str | None = None
    covariates: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    timed: bool = False
    dated: bool | None = None
    resample: Positive | None = None
    end_steps: list[str] = field(default_factory=list)

    @property
    def gives_episodes(self) -> bool:
        """Whether each item is an `Episode`, and not a bare sequence."""
        return bool(self.timed or self.events or self.covariates)

    @property
    def channels(self) -> list[str]:
        """The names of the channels, if they have any."""
        if self.stacked and len(self.values) > 1:
            return [f"{kind} {name}" for kind in self.stacked for name in self.values]
        if self.stacked:
            return list(self.stacked)
        return self.values if self.form in ("long", "nested") else self.patterns

    @property
    def has_named_channels(self) -> bool:
        """Whether a table that holds one item can be matched to the model by its names."""
        return self.header and bool(self.values) and self.form in ("long", "nested", None)

    def as_dict(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as plain data.

        Returns
        -------
        dict
            Arguments from which `Layout` builds the same layout.
        """
        defaults = vars(Layout())
        return {name: deepcopy(v) for name, v in vars(self).items() if v != defaults[name]}

    def describe(self) -> dict[str, str]:
        """The roles of the columns, in words.

        Returns
        -------
        dict
            Text under the titles "layout", "channels" or "values", "events", "static" (the
            covariates) and "skipped".
        """
        parts = [_FORMS.get(self.form or "", "")]
        if self.ids == [SOURCE]:
            parts.append("a file for each item" if self.form is None else "a table for each item")
        elif self.ids:
            ids = listed(name or "the unnamed column" for name in self.ids)
            parts.append(f"{'recordings' if self.window else 'items'} by {ids}")
        if self.form in ("long", "columns"):
            parts.append(f"steps by {listed(self.time)}" if self.time else "steps in file order")
        if self.resample:
            parts.append(f"means in bins of {self.resample:g}{' s' if self.dated else ''}")
        if self.missing:
            parts.append(f"{listed(self.missing)} is missing")
        if self.time_axis == "last":
            parts.append("time is the last axis")
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            by_reason.setdefault(reason, []).append(name or "the first column")
        named = self.form in ("long", "nested") and not self.symbolic
        patterns = [pattern.replace("#", "<number>") for pattern in self.patterns]
        facts = {
            "layout": "; ".join(filter(None, parts)),
            "channels" if named else "values": listed(patterns or self.channels or self.values),
            "events": self.events or "",
            "static": listed(
                f"{name} (category)" if name in self.categories else name
                for name in self.covariates
            ),
            "skipped": "; ".join(f"{listed(names)} ({why})" for why, names in by_reason.items()),
        }
        return {title: text for title, text in facts.items() if text}


def _is_layout(saved: object) -> bool:
    rules = {f.name: rule_of(f.type) for f in fields(Layout)}
    if not isinstance(saved, dict) or saved.get("form") not in (None, *_FORMS):
        return False
    return all(name in rules and rules[name].holds(value) for name, value in saved.items())


SavedLayout = Annotated[dict[str, Any], Rule("the fields of a Layout", _is_layout)]
