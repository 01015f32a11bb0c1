"""The one-file HTML report of an evaluation."""

import base64
import io
import warnings
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .. import plotting
from .._utils.extras import require
from .._utils.types import Array
from ..data.collection import numbered
from ..evaluation.trials import Outcome
from ..io.files import replacing
from ..kinds.base import kind_named
from ..predictors.sequences.motifs import Motif
from .output import Tables
from .saved import vectors_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PLOTTED = 400
_MOST_MISTAKES = 50
_MOST_LOGOS = 8
_MOST_CHANNELS = 20
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; display: block; overflow-x: auto }
th, td { padding: .15rem .7rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left }
img { max-width: 100% }
"""


def new_figure(width: float, height: float) -> "Figure":
    return require("matplotlib.figure", "plot").Figure((width, height), layout="constrained")


def _picture_bytes(figure: "Figure", suffix: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=suffix, dpi=110)
    return buffer.getvalue()


def save_picture(figure: "Figure", path: Path) -> None:
    with replacing(path) as stream:
        stream.write(_picture_bytes(figure, path.suffix[1:] or "png"))


def logos(motifs: list[Motif]) -> "Figure":
    figure = new_figure(8, 1.6 * len(motifs))
    widest = max(len(motif.matrix) for motif in motifs)
    for motif, axes in zip(motifs, figure.subplots(len(motifs), squeeze=False)[:, 0], strict=True):
        plotting.plot_motif(motif, axes).set_xlim(0.5, widest + 0.5)
    return figure


def _image(title: str, figure: "Figure") -> str:
    source = base64.b64encode(_picture_bytes(figure, "png")).decode()
    return (
        f'<h2>{escape(title)}</h2><img alt="{escape(title)}" src="data:image/png;base64,{source}">'
    )


def _table(title: str, rows: list[list[str]]) -> str:
    lines = (
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in zip(["th", *["td"] * len(rows)], rows, strict=False)
    )
    return f"<h2>{escape(title)}</h2><table>{''.join(lines)}</table>"


def _kernel(outcome: Outcome, shown: Array) -> Iterator[str]:
    if len(shown) > 2:
        with numbered(shown):
            vectors = vectors_of(outcome.estimator)(outcome.data.items.select(shown))
        gram = vectors @ vectors.T
        figure = new_figure(10, 4.2)
        left, right = figure.subplots(1, 2)
        plotting.plot_gram(gram, outcome.truth[shown], left)
        plotting.plot_kernel_map(gram, outcome.truth[shown], right)
        yield _image(f"The kernel on {len(shown)} held-out items", figure)


def _motifs(outcome: Outcome, shown: Array) -> Iterator[str]:
    if outcome.estimator.motifs_:
        yield _image("The strongest motifs", logos(outcome.estimator.motifs_[:_MOST_LOGOS]))


def _timeline(outcome: Outcome, shown: Array) -> Iterator[str]:
    """The windows of one recording, in order."""
    timeline = outcome.data.timeline
    if timeline is None:
        return
    name = timeline["recording"][outcome.unseen[0]]
    rows = np.flatnonzero(np.array(timeline["recording"]) == name)
    figure = new_figure(10, 2.8)
    axes = figure.subplots()
    axes.plot(_drawable(outcome.truth[rows]), "o", label="true")
    axes.plot(_drawable(outcome.answers["label"][rows]), ".", label="predicted")
    ticks = np.unique(np.linspace(0, len(rows) - 1, 5).astype(int))
    axes.set_xticks(ticks, [timeline["start"][row] for row in rows[ticks]], parse_math=False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    yield _image(f"The timeline of the recording {name}", figure)


def _drawable(targets: Array) -> Array:
    """Keep matplotlib from reading a label as a formula."""
    return np.char.replace(targets, "$", r"\$") if targets.dtype.kind == "U" else targets


def _anomaly_scores(outcome: Outcome, shown: Array) -> Iterator[str]:
    logs = np.log10(np.maximum(outcome.answers["oddness"], 1e-3))
    edges = np.histogram_bin_edges(np.r_[logs, 0], 40).tolist()
    figure = new_figure(10, 2.8)
    axes = figure.subplots()
    for label in np.unique(outcome.truth):
        axes.hist(logs[outcome.truth == label], edges, alpha=0.6, label=label)
    axes.axvline(0, color="black", label="threshold")
    axes.set(xlabel="log₁₀ of the anomaly score over the threshold", ylabel="items")
    axes.legend()
    yield _image("How odd the held-out items are", figure)


def _explanation(outcome: Outcome, shown: Array) -> Iterator[str]:
    item = outcome.data.items.select(shown[:1])
    trace = kind_named(outcome.estimator.kind_).trace(item)
    if trace is None:
        return
    (explanation,) = outcome.estimator.explain(item)
    figure = new_figure(10, 2.8)
    plotting.plot_contributions(trace, explanation, figure.subplots())
    yield _image(f"What decided the item {outcome.data.ids[shown[0]]}", figure)
    largest = sorted(explanation.channels.items(), key=lambda pair: -abs(pair[1]))[:_MOST_CHANNELS]
    if len(largest) > 2:
        rows = [[channel, f"{value:.3g}"] for channel, value in largest]
        yield _table("The same by channel", [["channel", "contribution"], *rows])


def _most_unusual(outcome: Outcome, shown: Array) -> Iterator[str]:
    order = np.argsort(-outcome.answers["oddness"][outcome.unseen])
    return _explanation(outcome, outcome.unseen[order])


def _neighbors(outcome: Outcome, shown: Array) -> Iterator[str]:
    (similarities,), _, (ids,) = outcome.estimator.kneighbors(outcome.data.items.select(shown[:1]))
    rows = [[str(name), f"{value:.3f}"] for name, value in zip(ids, similarities, strict=True)]
    title = f"The nearest to the item {outcome.data.ids[shown[0]]}"
    yield _table(title, [["id", "similarity"], *rows])


# What a task may name in its `sections`. Each gets a sample of the last estimator's unseen items.
SECTIONS = {
    "kernel": _kernel,
    "motifs": _motifs,
    "timeline": _timeline,
    "anomaly_scores": _anomaly_scores,
    "explanation": _explanation,
    "most_unusual": _most_unusual,
    "neighbors": _neighbors,
}


def _mistakes(outcome: Outcome) -> str:
    truth, predicted = outcome.truth, outcome.answers["label"]
    numeric = truth.dtype.kind == "f"
    worst = np.argsort(-abs(truth - predicted)) if numeric else np.flatnonzero(truth != predicted)
    form = "{:.6g}" if numeric else "{}"
    rows = [
        [outcome.data.ids[index], form.format(truth[index]), form.format(predicted[index])]
        for index in worst[:_MOST_MISTAKES]
    ]
    return _table(f"Errors (at most {_MOST_MISTAKES})", [["id", "true", "predicted"], *rows])


def render(name: str, tables: Tables, outcome: Outcome) -> str:
    first, *others = (_table(title, rows) for title, rows in tables.items())
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(name)}</title><style>{_STYLE}</style><h1>{escape(name)}</h1>",
        first,
    ]
    shown = np.sort(np.random.default_rng(0).permutation(outcome.unseen)[:_MOST_PLOTTED])
    for section in outcome.task.sections:
        lines += SECTIONS[section](outcome, shown)
    return "\n".join([*lines, *others, _mistakes(outcome), "</html>\n"])
