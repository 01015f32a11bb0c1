"""Data as the commands need them."""

import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Generic

from sklearn.base import BaseEstimator

from ..data.containers import as_items
from ..evaluation.adapters import predictor_in
from ..io import Dataset, Layout, read, splits_of
from ..io.readers.dataset import SpareLabels
from ..io.readers.summary import summary
from ..kinds.base import kind_named
from ..tables.spelling import counted, listed
from .messages import tell
from .options import AnyReading, LabelledReading, Testing
from .saved import layout_of


@dataclass(frozen=True)
class Source(Generic[AnyReading]):
    """Paths, and how to read them."""

    paths: list[Path]
    reading: AnyReading

    def __str__(self) -> str:
        split = f" ({self.reading.split})" if self.reading.split else ""
        return listed(self.paths, 3, None) + split

    def read(
        self, kind: str | None, layout: Layout | None = None, timeline: bool = False
    ) -> Dataset:
        """Read, and say how. The items are `Items`, so no estimator guesses their axes again."""
        sets = kind if kind == "descriptors" else None
        data = read(self.paths, **asdict(self.reading), kind=sets, layout=layout, timeline=timeline)
        data.items, data.name = as_items(data.items), str(self)
        heading, *facts = summary(data)
        for line in (f"Read {heading}", *facts):
            tell(line)
        return data


def training_source(paths: list[Path], reading: LabelledReading) -> tuple[Source, list[str]]:
    """The training set of data that is split, or else all of it; and the other splits."""
    splits: list[str] = [] if reading.split else splits_of(paths, reading.labels)
    if splits[:1] != ["train"]:
        return Source(paths, reading), []
    return Source(paths, replace(reading, split="train")), splits[1:]


def read_training(source: Source, kind: str, shares_labels: bool) -> Dataset:
    """With `shares_labels`, a table of labels may also hold those of a test set."""
    layout = None if kind_named(kind).has_time_axis else Layout(time_axis="first")
    with warnings.catch_warnings():
        if shares_labels:
            warnings.simplefilter("ignore", SpareLabels)
        return source.read(kind, layout)


def read_to_evaluate(
    paths: list[Path], testing: Testing, reading: LabelledReading, kind: str
) -> tuple[Dataset, Dataset | None]:
    """The training data, and the test data if it is named or the data is split."""
    source, others = training_source(paths, reading)
    split = others[-1] if others and not testing.test else None
    tested = bool(testing.test or split)
    if tested and testing.folds:
        advice = " To cross-validate the training set, give --split train." if split else ""
        raise ValueError(f"--folds does not apply, since there is a test set.{advice}")
    if testing.test_labels and not tested:
        raise ValueError("--test-labels does not apply, since there is no test set.")
    if not tested:
        return read_training(source, kind, shares_labels=False), None
    every_window = replace(source, reading=replace(source.reading, last_window=False))
    data = read_training(every_window, kind, shares_labels=True)
    test = _read_test(source, split, testing, data)
    for other in others:
        if other != split:
            tell(f"The {other} set of {listed(paths, 3, None)} is not used.")
    return data, test


def _read_test(
    source: Source[LabelledReading], split: str | None, testing: Testing, trained: Dataset
) -> Dataset:
    """Test data, read as the training data was."""
    reading = replace(source.reading, split=split, time_axis=None)
    shared = reading.labels is not None and testing.test_labels is None
    if testing.test_labels:
        reading = replace(reading, labels=testing.test_labels, label_pattern=None)
    if trained.layout.form:
        # The layout has what these options said, and the skipped lines are the training file's.
        settled = ["id_column", "time_column", "columns", "skip_columns", "date_format"]
        settled += ["channel_column", "skip_lines", "covariates", "window_label"]
        if source.reading.labels is None:
            settled += ["label_column", "group_column"]
        unset: dict[str, Any] = dict.fromkeys(settled)
        reading = replace(reading, **unset)
    test_source = Source(testing.test or source.paths, reading)
    if shared and trained.ids == counted(len(trained.ids)) and not trained.layout.ids:
        raise ValueError(
            "The items have no ids, so --labels cannot serve both sets; give --test-labels."
        )
    with warnings.catch_warnings(action="ignore", category=SpareLabels):
        test = test_source.read(trained.kind, trained.layout)
    both = _inner_ids(trained) & _inner_ids(test)
    if shared and test_source != source and both:
        raise ValueError(
            f"Both sets have an item {min(both)!r}, so --labels may not serve both; give "
            "--test-labels."
        )
    return test


def _inner_ids(data: Dataset) -> set[str]:
    """The ids without the folder, such as train/, that all of them share."""
    folder = data.ids[0].partition("/")[0] + "/"
    if all(name.startswith(folder) for name in data.ids):
        return {name.removeprefix(folder) for name in data.ids}
    return set(data.ids)


def read_for(estimator: BaseEstimator, source: Source) -> Dataset:
    """Read data as the estimator's training data was read. Windows then heed no labels."""
    layout = layout_of(estimator)
    has_windows = bool(layout.window or source.reading.window)
    predictor = predictor_in(estimator)
    kind = predictor.kind_ if predictor else None
    return source.read(kind, layout, timeline=has_windows and not source.reading.uses_labels)
