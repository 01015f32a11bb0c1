"""What `evaluate` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from .._utils.errors import Setting, spelled
from .._utils.extras import require
from .._utils.files import FilePath
from ..storage.files import replacing
from . import layout
from .analysis import Analysis
from .intervals import Interval
from .methods import methods_of
from .tasks import Summary
from .trials import Outcome


@dataclass(repr=False, eq=False)
class Evaluation:
    """A result with its intervals, its test against chance and its controls.

    It prints as a few lines, and shows as tables in a notebook.

    Parameters
    ----------
    analysis, spell
        For `evaluate`, which makes it, and for the command line's spelling of settings.
    """

    analysis: Analysis
    spell: Callable[[Setting], str] = str

    @property
    def findings(self) -> list[str]:
        """The sentences to read first: shortcuts, leaks, chance and too little data."""
        return [spelled(finding, self.spell) for finding in self.analysis.findings]

    @property
    def measures(self) -> dict[str, float | None]:
        """The one that suits the task comes first. One that is undefined is None."""
        return {name: measure.value for name, measure in self._outcome.measures.items()}

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """The 95% interval of each measure that has one."""
        return self.analysis.intervals(self._outcome)

    @property
    def p_value(self) -> float | None:
        """How often chance would do as well; None if there are too few groups to say."""
        return self._outcome.p_value

    @cached_property
    def controls(self) -> list[Summary]:
        """Each has a `name`, a `role`, the measures, and the model's `differences` from them."""
        return [
            {"name": control.name, "role": control.role}
            | {"shortcut": control in self.analysis.shortcuts}
            | self._compared(control.outcome)
            for control in self.analysis.controls
        ]

    @cached_property
    def cut(self) -> Summary | None:
        """If the length may explain the result: the same on items cut to `max_length`."""
        cut = self.analysis.cut
        if cut is None:
            return None
        facts = {"max_length": cut.length, "p_value": cut.outcome.p_value}
        return facts | self._compared(cut.outcome)

    @property
    def predictions(self) -> pd.DataFrame:
        """Each tested item's fold, group, true label and held-out answer, by its id."""
        ids = pd.Index(self._outcome.trial.tested.ids, name="id")
        return pd.DataFrame(self._outcome.table(), ids)

    @property
    def methods(self) -> str:
        """A paragraph for a paper, with the versions and the seed."""
        return methods_of(self.analysis)

    def to_dict(self) -> Summary:
        """Give everything but the predictions, as the command's JSON has it.

        Returns
        -------
        dict
        """
        trial = self._outcome.trial
        return {
            "task": trial.task.name,
            "method": trial.plan.method,
            "n_items": len(trial.truth),
            "n_groups": trial.plan.n_groups,
            "n_repeated": int(trial.plan.repeated.sum()),
            "kind": trial.kind.name,
            "findings": self.findings,
            **self.measures,
            "intervals": _as_lists(self.intervals),
            "p_value": self.p_value,
            "controls": self.controls,
            "untried_columns": self.analysis.untried,
            "cut": self.cut,
            **self._details,
        }

    def to_frame(self) -> pd.DataFrame:
        """Give a row for each measure of the model, of each control and of any run on cut items.

        Returns
        -------
        DataFrame
            `name`, `measure`, `value`, `low` and `high`; and for all but the model, its
            `difference` from them, with `difference_low` and `difference_high`.
        """
        rows, nothing = [], (None, None)
        for entry in layout.entries(self.to_dict()):
            for name in self.measures:
                value = entry[name], *entry["intervals"].get(name, nothing)
                lead = entry["differences"].get(name)
                low, high = entry["difference_intervals"].get(name, nothing)
                rows.append([entry["name"], name, *value, lead, low, high])
        figures = ["value", "low", "high", "difference", "difference_low", "difference_high"]
        frame = pd.DataFrame(rows, columns=["name", "measure", *figures])
        return frame.astype(dict.fromkeys(figures, float))

    def save_report(self, path: FilePath) -> None:
        """Write one HTML file with the tables, the plots and the methods. It needs `plot`.

        Parameters
        ----------
        path : str or path
        """
        require("matplotlib", "plot")
        from .report import render

        page = render(self._page(), self.analysis)
        with replacing(path, "w") as stream:
            stream.write(page)

    def __repr__(self) -> str:
        return layout.as_text(self._page())

    def _repr_html_(self) -> str:
        return layout.as_html(self._page())

    @property
    def _outcome(self) -> Outcome:
        return self.analysis.outcome

    @cached_property
    def _details(self) -> Summary:
        return self._outcome.details()

    def _page(self) -> layout.Page:
        return layout.Page(self.to_dict(), list(self.measures), self._outcome.yardstick)

    def _compared(self, other: Outcome) -> Summary:
        values = {name: other.measures[name].value for name in self.measures}
        differences = {
            name: ours - theirs
            for name, ours in self.measures.items()
            if ours is not None and (theirs := values[name]) is not None
        }
        return values | {
            "intervals": _as_lists(self.analysis.intervals(other)),
            "differences": differences,
            "difference_intervals": _as_lists(self.analysis.differences(other)),
        }


def _as_lists(intervals: dict[str, Interval]) -> dict[str, list[float]]:
    return {name: list(interval) for name, interval in intervals.items()}
