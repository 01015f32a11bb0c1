"""What each command does."""

import json
from collections.abc import Iterator, Sequence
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
from ..data.containers import as_items
from ..io import Dataset, load, save
from ..io.files import replacing
from ..io.saving.archive import read_versions
from ..tables.spelling import as_labels, is_number, listed, plain_number
from ..validation import check_input
from . import evaluation, inputs, jobs, output, report
from .destinations import require_writable
from .estimators import build, vectors_of
from .inputs import Source
from .messages import printable, tell
from .options import Applying, GramFormat, LabelledReading, Task, Testing, Training

_BLOCK_ITEMS = 1024
_MOST_PLOTS = 6


def _training_set(
    source: Source, training: Training, shares_labels: bool = False
) -> tuple[Dataset, Task, Any, Any]:
    data = inputs.read_training(source, training.kind, shares_labels)
    task = inputs.task_of(data, training.task, source)
    targets = jobs.targets_of(data, task, source, training)
    if task is Task.classification:
        inputs.require_learnable(np.asarray(targets), source)
    return data, task, targets, build(training, task, data)


def fit(paths: list[Path], destination: Path, reading: LabelledReading, training: Training) -> None:
    require_writable([destination], [*paths, reading.labels, training.model_file])
    source, _ = inputs.training_source(paths, reading)
    data, task, targets, estimator = _training_set(source, training)
    jobs.require_normal_labels([data], training.normal)
    with workers(training.jobs, training.shows_progress), inputs.by_id(data, source):
        jobs.train(estimator, task, data, targets)
    save(estimator, destination)
    count = np.sum(targets == jobs.NORMAL) if task is Task.novelty else len(data.ids)
    tell(f"Saved {destination}: {task} from {count} items of {source}.")


def evaluate(
    paths: list[Path], testing: Testing, as_json: bool, report_path: Path | None,
    reading: LabelledReading, training: Training,
) -> None:  # fmt: skip
    given = [*paths, *(testing.test or ()), reading.labels, testing.test_labels]
    require_writable([report_path, testing.predictions], [*given, training.model_file])
    if report_path:
        report.new_figure(1, 1)
    if training.task is Task.encoding:
        raise ValueError("evaluate needs a task other than encoding.")
    with workers(training.jobs, training.shows_progress):
        task, outcome = _outcome(paths, testing, reading, training)
        summary = evaluation.summarise(outcome)
        tables = evaluation.tables_of(summary)
        if testing.predictions:
            output.write_answers(testing.predictions, outcome.data, outcome.table())
        try:
            if as_json:
                print(json.dumps({"task": task.value} | summary, ensure_ascii=False))
            else:
                output.print_tables(tables)
        finally:
            # Also if standard output has closed.
            if report_path:
                page = report.render((testing.test or paths)[0].name, tables, outcome)
                with replacing(report_path, "w") as stream:
                    stream.write(page)


def _outcome(
    paths: list[Path], testing: Testing, reading: LabelledReading, training: Training
) -> tuple[Task, evaluation.Outcome]:
    source, others = inputs.training_source(paths, reading)
    split = others[-1] if others and not testing.test else None
    tested = bool(testing.test or split)
    if tested and testing.folds:
        advice = " To cross-validate the training set, give --split train." * bool(split)
        raise ValueError(f"--folds does not apply, since there is a test set.{advice}")
    if testing.test_labels and not tested:
        raise ValueError("--test-labels does not apply, since there is no test set.")
    data, task, targets, estimator = _training_set(source, training, shares_labels=tested)
    if testing.split_homologues and (
        tested
        or not check_input(as_items(data.items), estimator.input_spec).spec.kind.name == "protein"
    ):
        raise ValueError("--split-homologues applies only to cross-validation of proteins.")
    if targets is None:
        raise ValueError(f"{source} has no labels, by which a search is evaluated.")
    trial = evaluation.Trial(estimator, task, data, targets, bool(testing.predictions))
    if not tested:
        jobs.require_normal_labels([data], training.normal)
        with inputs.by_id(data, source):
            folding = testing.folds, training.seed, not testing.split_homologues
            return task, evaluation.cross_validate(trial, *folding)
    test_source, test = inputs.read_test(source, split, testing, data)
    for unused in [other for other in others if other != split]:
        tell(f"The {unused} set of {listed(paths, 3, None)} is not used.")
    jobs.require_normal_labels([data, test], training.normal)
    if task is Task.novelty and data.labels is not None and training.normal is None:
        training = replace(training, normal=data.labels[:1].tolist())
    if (truth := jobs.targets_of(test, task, test_source, training)) is None:
        raise ValueError(f"{test_source} has no labels, by which a search is evaluated.")
    if task in (Task.classification, Task.search):
        inputs.require_known_classes(truth, targets, test_source)
    with inputs.by_id(data, source):
        jobs.train(estimator, task, data, targets)
    with inputs.by_id(test, test_source):
        return task, evaluation.on_test_set(trial, test, truth)


@contextmanager
def _applied(
    applying: Applying, *destinations: Path | None, others: Sequence[Path | None] = ()
) -> Iterator[tuple[Any, Dataset]]:
    """`others` are further inputs, which the destinations must not replace."""
    require_writable(destinations, [applying.model, *applying.data, *others])
    estimator, source = load(applying.model), Source(applying.data, applying.reading)
    data, running = inputs.read_for(estimator, source), applying.running
    with workers(running.jobs, running.shows_progress), inputs.by_id(data, source):
        yield estimator, data


def _require_method(estimator: Any, name: str) -> None:
    if not hasattr(estimator, name):
        raise ValueError(f"The model is a {type(estimator).__name__}, which cannot {name}.")


def predict(applying: Applying, destination: Path | None, scores: bool) -> None:
    with _applied(applying, destination) as (estimator, data):
        _require_method(estimator, "predict")
        answers = jobs.answers_of(estimator, data.items, scores)
    asked = [name for name in answers if name.startswith(("p(", "decision"))]
    if scores and not asked:
        raise ValueError("--scores does not apply, since the model has none but its predictions.")
    shown = {name: own for name, own in answers.items() if scores or name not in asked}
    output.write_answers(destination, data, shown)


def search(applying: Applying, destination: Path | None, n_neighbors: int | None) -> None:
    with _applied(applying, destination) as (estimator, data):
        if not hasattr(estimator, "embed"):
            raise ValueError(f"{applying.model} stores no items; fit one with --task search.")
        similarities, _, ids = estimator.kneighbors(data.items, n_neighbors)
    rows = (
        [query, rank, name, f"{similarity:.6f}"]
        for query, *found in zip(data.ids, ids.tolist(), similarities.tolist(), strict=True)
        for rank, (name, similarity) in enumerate(zip(*found, strict=True), 1)
    )
    output.write_tsv(destination, chain([["query", "rank", "id", "similarity"]], rows))


def _encoded_blocks(estimator: Any, data: Dataset) -> Iterator[Array]:
    encoder = vectors_of(estimator)
    for first in range(0, len(data.ids), _BLOCK_ITEMS):
        indices = np.arange(first, min(first + _BLOCK_ITEMS, len(data.ids)))
        with numbered(indices):
            block = encoder(data.items.select(indices))
        yield block


def encode(applying: Applying, destination: Path) -> None:
    with _applied(applying, destination) as (estimator, data):
        output.write_npy(destination, len(data.ids), _encoded_blocks(estimator, data))
    output.write_tsv(None, ([name] for name in data.ids))


def gram(
    applying: Applying, destination: Path, against: list[Path] | None, form: GramFormat | None
) -> None:
    form = form or GramFormat.__members__.get(destination.suffix.lower()[1:])
    if form is None:
        raise ValueError(f"{destination} must end in .npy, .tsv or .libsvm; or pass --format.")
    reading: Any = applying.reading
    if reading.group_column or (
        form is not GramFormat.libsvm and (reading.labels or reading.label_pattern)
    ):
        raise ValueError("A Gram matrix has no groups, and labels only in LIBSVM's format.")
    with _applied(applying, destination, others=[reading.labels, *(against or ())]) as applied:
        (estimator, data), source = applied, Source(applying.data, reading)
        if against:
            unlabelled = replace(reading, labels=None, label_pattern=None, label_column=None)
            source = Source(against, replace(unlabelled, split=None))
        other = inputs.read_for(estimator, source) if against else data
        with inputs.by_id(other, source):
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
    classes = as_labels(getattr(estimator, "classes_", sorted(set(labels) - {""}))).tolist()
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
            raise ValueError(f"{listed(applying.data, 3, None)} has no item {name!r}.")
        if plot and (data.kind != "auto" or estimator.kind_ in ("images", "descriptors")):
            raise ValueError("--plot draws sequences, not pictures, sounds or descriptor sets.")
        chosen = np.array([i for i, name in enumerate(data.ids) if not ids or name in ids])
        figure = plot and report.new_figure(10, 2.6 * min(len(chosen), _MOST_PLOTS))
        with numbered(chosen):
            found = estimator.explain(data.items.select(chosen))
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
            parts += [("channel", name, value) for name, value in one.channels.items()]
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
        "strands": getattr(estimator, "strands_", None),
        **(layout := inputs.layout_of(estimator)).describe(),
        "windows": layout.window and f"{layout.window} steps every {layout.stride}",
        "stored": len(getattr(estimator, "stored_", [])),
        "members": len(getattr(ensemble, "members_", [])),
        "features": len(ensemble.mean_) if hasattr(ensemble, "members_") else None,
    }
    for name, value in facts.items():
        if value:
            print(f"{name:10}{printable(str(value))}")
