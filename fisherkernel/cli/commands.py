"""What each command does."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .. import plotting
from .._utils.threads import workers
from .._utils.types import Array
from ..data.collection import numbered
from ..data.door import as_items
from ..io import Dataset, load, save
from ..io.files import replacing
from ..io.readers.folders import find_split
from ..io.readers.numbers import is_number, plain_number
from ..io.saving.archive import read_versions
from . import evaluation, inputs, output, report
from .estimators import build, vectors_of
from .options import Applying, GramFormat, Reading, Task, Training

_BLOCK_ITEMS = 1024
_MOST_PLOTS = 6


def _require_folder(*paths: Path | None) -> None:
    """Fail before the work, and not after it."""
    for path in filter(None, paths):
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise ValueError(f"{path} cannot be written: it is a folder, or its folder is missing.")


def _training_set(
    path: Path, reading: Reading, training: Training
) -> tuple[Dataset, Task, Any, Any]:
    data = inputs.read_data(path, reading)
    task = inputs.task_of(data, training.task, path)
    targets = None if task is Task.encoding else inputs.targets_of(data, task, path)
    if task is Task.classification:
        inputs.require_learnable(np.asarray(targets), path)
    return data, task, targets, build(training, task, data)


def _train(estimator: Any, data: Dataset, targets: Array | None, reading: Reading) -> None:
    grouped = targets is not None and data.groups is not None and len(set(data.groups)) > 1
    estimator.fit(data.items, targets, **{"groups": data.groups} if grouped else {})
    inputs.remember_table(estimator, data, reading)


def fit(path: Path, destination: Path, reading: Reading, training: Training) -> None:
    _require_folder(destination)
    path = (find_split(path) or [path])[0]
    data, task, targets, estimator = _training_set(path, reading, training)
    with workers(training.jobs, training.progress), inputs.by_id(data, path):
        _train(estimator, data, targets, reading)
    save(estimator, destination)
    print(f"Saved {destination}: {task} from {len(data.ids)} items of {path}.", file=sys.stderr)


def evaluate(
    path: Path, test_path: Path | None, n_folds: int, as_json: bool, report_path: Path | None,
    reading: Reading, training: Training,
) -> None:  # fmt: skip
    _require_folder(report_path)
    if report_path:
        report.new_figure(1, 1)
    if training.task is Task.encoding:
        raise ValueError("evaluate needs classification or regression.")
    if split := find_split(path):
        path, test_path = split[0], test_path or split[1]
    data, task, targets, estimator = _training_set(path, reading, training)
    with workers(training.jobs, training.progress):
        if test_path is None:
            with inputs.by_id(data, path):
                outcome = evaluation.cross_validate(
                    estimator, data, targets, n_folds, training.seed
                )
        else:
            test = inputs.read_data(test_path, replace(reading, columns=data.columns))
            truth = inputs.targets_of(test, task, test_path)
            with inputs.by_id(data, path):
                _train(estimator, data, targets, reading)
            with inputs.by_id(test, test_path):
                outcome = evaluation.on_test_set(estimator, test, truth)
        summary = evaluation.summarise(outcome)
        tables = evaluation.tables_of(summary)
        if as_json:
            print(json.dumps({"task": task.value} | summary, ensure_ascii=False))
        else:
            output.print_tables(tables)
        if report_path:
            page = report.render((test_path or path).name, tables, outcome)
            with replacing(report_path, "w") as stream:
                stream.write(page)


@contextmanager
def _applied(applying: Applying, *destinations: Path | None) -> Iterator[tuple[Any, Dataset]]:
    _require_folder(*destinations)
    estimator = load(applying.model)
    data = inputs.read_for(estimator, applying.data, applying.reading)
    with workers(applying.jobs, applying.progress), inputs.by_id(data, applying.data):
        yield estimator, data


def _require_method(estimator: Any, name: str) -> None:
    if not hasattr(estimator, name):
        raise ValueError(f"The model is a {type(estimator).__name__}, which cannot {name}.")


def predict(applying: Applying, destination: Path | None) -> None:
    with _applied(applying, destination) as (estimator, data):
        _require_method(estimator, "predict")
        if is_classifier(estimator) and hasattr(estimator, "predict_proba"):
            probabilities = estimator.predict_proba(data.items)
            labels = estimator.classes_[probabilities.argmax(axis=1)]
            confidence = [f"{value:.4f}" for value in probabilities.max(axis=1)]
        else:
            labels, confidence = estimator.predict(data.items), [""] * len(data.ids)
    table = labels.reshape(len(labels), -1).tolist()
    names = ["label"] if len(table[0]) == 1 else [f"label{n + 1}" for n in range(len(table[0]))]
    rows = ([name, *row, sure] for name, row, sure in zip(data.ids, table, confidence, strict=True))
    output.write_tsv(destination, chain([["id", *names, "confidence"]], rows))


def _encoded_blocks(estimator: Any, data: Dataset) -> Iterator[Array]:
    encoder = vectors_of(estimator)
    for first in range(0, len(data.ids), _BLOCK_ITEMS):
        indices = np.arange(first, min(first + _BLOCK_ITEMS, len(data.ids)))
        with numbered(indices):
            block = encoder(as_items(data.items).select(indices))
        yield block


def encode(applying: Applying, destination: Path) -> None:
    with _applied(applying, destination) as (estimator, data):
        output.write_npy(destination, len(data.ids), _encoded_blocks(estimator, data))
    output.write_tsv(None, ([name] for name in data.ids))


def gram(
    applying: Applying, destination: Path, against: Path | None, form: GramFormat | None
) -> None:
    form = form or GramFormat.__members__.get(destination.suffix.lower()[1:])
    if form is None:
        raise ValueError(f"{destination} must end in .npy, .tsv or .libsvm; or pass --format.")
    with _applied(applying, destination) as (estimator, data):
        other = data
        if against is not None:
            other = inputs.read_for(estimator, against, replace(applying.reading, labels=None))
        with inputs.by_id(other, against or applying.data):
            columns = vectors_of(estimator)(other.items)
        own = np.split(columns, range(_BLOCK_ITEMS, len(columns), _BLOCK_ITEMS))
        blocks = (b @ columns.T for b in (_encoded_blocks(estimator, data) if against else own))
        if form is GramFormat.npy:
            output.write_npy(destination, len(data.ids), blocks)
        elif form is GramFormat.libsvm:
            output.write_libsvm(
                destination, _numeric_labels(estimator, data), chain.from_iterable(blocks)
            )
        else:
            pairs = zip(data.ids, chain.from_iterable(blocks), strict=True)
            rows = ([name, *row.tolist()] for name, row in pairs)
            output.write_tsv(destination, chain([["id", *other.ids]], rows))


def _numeric_labels(estimator: Any, data: Dataset) -> list[str]:
    """LIBSVM takes only numbers: other classes become their place in the model, from 1."""
    labels = [""] * len(data.ids) if data.labels is None else data.labels.tolist()
    classes = [str(label) for label in getattr(estimator, "classes_", sorted(set(labels) - {""}))]
    numbers = [plain_number(label) for label in classes]
    if not all(map(is_number, numbers)) or len(set(map(float, numbers))) < len(numbers):
        numbers = [str(place + 1) for place in range(len(classes))]
    codes = dict(zip(classes, numbers, strict=True))
    return [codes.get(label, "0") for label in labels]


def explain(
    applying: Applying, destination: Path | None, ids: list[str] | None, plot: Path | None
) -> None:
    with _applied(applying, destination, plot) as (estimator, data):
        _require_method(estimator, "explain")
        for name in set(ids or []) - set(data.ids):
            raise ValueError(f"{applying.data} has no item {name!r}.")
        if plot and (data.kind != "auto" or estimator.kind_ in ("images", "descriptors")):
            raise ValueError("--plot draws sequences, not pictures or descriptor sets.")
        chosen = np.array([i for i, name in enumerate(data.ids) if not ids or name in ids])
        figure = plot and report.new_figure(10, 2.6 * min(len(chosen), _MOST_PLOTS))
        with numbered(chosen):
            found = estimator.explain(as_items(data.items).select(chosen))
    if plot and figure:
        panels = figure.subplots(min(len(chosen), _MOST_PLOTS), squeeze=False)[:, 0]
        for axes, index, explanation in zip(panels, chosen, found, strict=False):
            plotting.plot_contributions(data.items[index], explanation, axes)
            axes.set_ylabel(data.ids[index], parse_math=False)
        with replacing(plot) as stream:
            stream.write(report.picture_bytes(figure, plot.suffix[1:] or "png"))

    def rows() -> Iterator[list[Any]]:
        yield ["id", "label", "part", "name", "contribution"]
        for index, one in zip(chosen, found, strict=True):
            parts = [("decision", "", one.decision), ("baseline", "", one.baseline)]
            parts += [("block", name, value) for name, value in one.blocks.items()]
            parts += [("step", str(step), value) for step, value in enumerate(one.steps, 1)]
            label = one.target if is_classifier(estimator) else ""
            yield from ([data.ids[index], label, *part[:2], f"{part[2]:.6g}"] for part in parts)

    output.write_tsv(destination, rows())


def info(path: Path) -> None:
    estimator, (version, writer) = load(path), read_versions(path)
    ensemble = getattr(estimator, "ensemble_", estimator)
    facts = {
        "format": f"version {version}, written by fisherkernel {writer}",
        "estimator": " ".join(repr(estimator).split()),
        "kind": getattr(estimator, "kind_", None),
        "classes": ", ".join(map(str, getattr(estimator, "classes_", []))),
        "columns": ", ".join(getattr(estimator, "table_", {}).get("columns", [])),
        "members": len(getattr(ensemble, "members_", [])),
        "features": len(ensemble.mean_) if hasattr(ensemble, "members_") else None,
    }
    for name, value in facts.items():
        if value:
            print(f"{name:10}{output.printable(str(value))}")
