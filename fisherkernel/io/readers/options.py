"""What a reader is told: the arguments of `read`, once they are checked."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..._utils.errors import InputError, Setting, Way
from ..._utils.rules import Count, Positive, check, integer, one_of, rule_of, several
from ...storage.files import FilePath
from ...tables.layout import ROLES, Choices, Layout
from .dialect import TextChoices

TABLE_SETTINGS = (
    *ROLES,
    "date_format",
    "series_in_columns",
    "max_gap",
    "label_pattern",
    "missing",
    "resample",
    "window_label",
)
SHEET_SETTINGS = (*TABLE_SETTINGS, "header", "skip_lines")
TEXT_SETTINGS = (*SHEET_SETTINGS, "separator", "encoding")
_AS_GIVEN = ("labels", "label_pattern", "encoding", "sheet", "split", "stride", "last_window")


@dataclass(frozen=True)
class Options:
    """`trained` is the layout to follow, which may be empty."""

    labels: FilePath | None = None
    label_pattern: str | None = None
    choices: Choices = field(default_factory=Choices)
    text: TextChoices = field(default_factory=TextChoices)
    encoding: str | None = None
    sheet: str | None = None
    time_axis: str | None = None
    split: str | None = None
    stride: int | None = None
    last_window: bool | None = None
    are_sets: bool = False
    trained: Layout = field(default_factory=Layout)
    timeline: bool = False
    # The tables that are loaded, so that trying other settings does not parse them again.
    loaded: dict[object, Any] = field(default_factory=dict, compare=False)

    def with_settings(self, settings: Way) -> "Options":
        axis, lines = settings.get("time_axis"), settings.get("skip_lines", ())
        if axis not in (None, "auto", "first", "last"):
            raise InputError(Setting("time_axis"), f" is first or last, not {axis!r}.")
        if "labels" in settings and "label_pattern" in settings:
            both = Setting("labels"), " or ", Setting("label_pattern")
            raise InputError("Give ", *both, ", not both.")
        check("kind", settings.get("kind", "descriptors"), one_of(["descriptors"]))
        check("skip_lines", lines, several(integer(1), 0))
        skipped = tuple(np.ravel(lines).tolist()) or None
        as_given: Way = {name: settings.get(name) for name in _AS_GIVEN}
        return replace(
            self,
            choices=Choices.of(settings | {"window": self._window(settings)}),
            text=TextChoices(settings.get("separator"), settings.get("header"), skipped),
            time_axis=None if axis == "auto" else axis,
            are_sets="kind" in settings,
            **as_given,
        )

    def _window(self, settings: Way) -> int | None:
        window, trained = settings.get("window"), self.trained.window
        for name, kind in (("window", Count), ("stride", Count), ("max_gap", Positive)):
            if name in settings:
                check(name, settings[name], rule_of(kind))
        check("window_label", settings.get("window_label", "last"), one_of(["last", "whole"]))
        if window and trained and window != trained:
            conflict = f" is {window}, but the model was trained on windows of {trained}."
            raise InputError(Setting("window"), conflict)
        given = [
            name
            for name in ("stride", "max_gap", "window_label", "last_window")
            if name in settings
        ]
        if (self.timeline or given) and not (window or trained):
            name = "timeline" if self.timeline else given[0]
            raise InputError(Setting(name), " does not apply without ", Setting("window"), ".")
        return int(window) if window else trained

    def allow(self, what: str, *names: str) -> None:
        """Refuse every setting but these."""
        given = vars(self) | vars(self.text) | vars(self.choices)
        for name in (*TEXT_SETTINGS, "sheet", "time_axis", "split"):
            if given[ROLES.get(name, name)] is not None and name not in names:
                raise InputError(Setting(name), f" does not apply to {what}.")
