"""The one-file HTML report of an evaluation."""

import base64
import io
import warnings
from html import escape
from typing import Any

import numpy as np

from .. import plotting
from .._utils.extras import require
from .._utils.types import Array
from ..audio import MFCC
from ..data.collection import numbered
from ..data.containers import as_items
from .estimators import vectors_of
from .evaluation import Outcome
from .options import Task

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


def new_figure(width: float, height: float) -> Any:
    return require("matplotlib.figure", "plot").Figure((width, height), layout="constrained")


def picture_bytes(figure: Any, suffix: str = "png") -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=suffix, dpi=110)
    return buffer.getvalue()


def logos(motifs: list[Any]) -> Any:
    figure = new_figure(8, 1.6 * len(motifs))
    widest = max(len(motif.matrix) for motif in motifs)
    for motif, axes in zip(motifs, figure.subplots(len(motifs), squeeze=False)[:, 0], strict=True):
        plotting.plot_motif(motif, axes).set_xlim(0.5, widest + 0.5)
    return figure


def _image(title: str, figure: Any) -> str:
    source = base64.b64encode(picture_bytes(figure)).decode()
    return (
        f'<h2>{escape(title)}</h2><img alt="{escape(title)}" src="data:image/png;base64,{source}">'
    )


def _table(title: str, rows: list[list[str]]) -> str:
    lines = (
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in zip(["th", *["td"] * len(rows)], rows, strict=False)
    )
    return f"<h2>{escape(title)}</h2><table>{''.join(lines)}</table>"


def _plots(outcome: Outcome) -> list[str]:
    shown = np.sort(np.random.default_rng(0).permutation(outcome.unseen)[:_MOST_PLOTTED])
    items, truth, sections = as_items(outcome.data.items).select(shown), outcome.truth[shown], []
    with numbered(shown):
        vectors = vectors_of(outcome.estimator)(items)
    if len(shown) > 2:
        figure, gram = new_figure(10, 4.2), vectors @ vectors.T
        left, right = figure.subplots(1, 2)
        plotting.plot_gram(gram, truth, left)
        plotting.plot_kernel_map(gram, truth, right)
        sections.append(_image(f"The kernel on {len(shown)} held-out items", figure))
    if motifs := getattr(outcome.estimator, "motifs_", None):
        sections.append(_image("The strongest motifs", logos(motifs[:_MOST_LOGOS])))
    return sections + _timeline(outcome) + _oddness(outcome) + _explained(outcome, shown)


def _explained(outcome: Outcome, shown: Array) -> list[str]:
    """One held-out item: for novelty the oddest, and for a search with its neighbours."""
    if outcome.task is Task.novelty:
        shown = outcome.unseen[np.argsort(-outcome.answers["oddness"][outcome.unseen])]
    item, name = as_items(outcome.data.items).select(shown[:1]), outcome.data.ids[shown[0]]
    if outcome.task is Task.search:
        similarities, _, ids = outcome.estimator.kneighbors(item)
        rows = [[str(own), f"{s:.3f}"] for own, s in zip(ids[0], similarities[0], strict=True)]
        return [_table(f"The nearest to the item {name}", [["id", "similarity"], *rows])]
    if outcome.estimator.kind_ in ("images", "descriptors"):
        return []
    figure, (explanation,) = new_figure(10, 2.8), outcome.estimator.explain(item)
    drawn = MFCC().fit_transform(item)[0][:, 0] if outcome.data.kind == "sound" else item[0]
    plotting.plot_contributions(drawn, explanation, figure.subplots())
    sections = [_image(f"What decided the item {name}", figure)]
    largest = sorted(explanation.channels.items(), key=lambda own: -abs(own[1]))[:_MOST_CHANNELS]
    if len(largest) > 2:
        rows = [[channel, f"{value:.3g}"] for channel, value in largest]
        sections.append(_table("The same by channel", [["channel", "contribution"], *rows]))
    return sections


def _oddness(outcome: Outcome) -> list[str]:
    if outcome.task is not Task.novelty:
        return []
    figure, logs = new_figure(10, 2.8), np.log10(np.maximum(outcome.answers["oddness"], 1e-3))
    axes, edges = figure.subplots(), np.histogram_bin_edges(np.r_[logs, 0], 40)
    for label in np.unique(outcome.truth):
        axes.hist(logs[outcome.truth == label], edges, alpha=0.6, label=label)
    axes.axvline(0, color="black", label="threshold")
    axes.set(xlabel="log₁₀ of the oddness over the threshold", ylabel="items")
    axes.legend()
    return [_image("How odd the held-out items are", figure)]


def _timeline(outcome: Outcome) -> list[str]:
    """The windows of one recording, in order."""
    if (timeline := outcome.data.timeline) is None:
        return []
    name = timeline["recording"][outcome.unseen[0]]
    rows, figure = np.flatnonzero(np.array(timeline["recording"]) == name), new_figure(10, 2.8)
    axes = figure.subplots()
    for values, style, label in (
        (outcome.truth, "o", "true"),
        (outcome.predicted, ".", "predicted"),
    ):
        own = values[rows]
        axes.plot(
            np.char.replace(own, "$", r"\$") if own.dtype.kind == "U" else own, style, label=label
        )
    ticks = np.unique(np.linspace(0, len(rows) - 1, 5).astype(int))
    axes.set_xticks(ticks, [timeline["start"][row] for row in rows[ticks]], parse_math=False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return [_image(f"The timeline of the recording {name}", figure)]


def _mistakes(outcome: Outcome) -> list[list[str]]:
    truth, predicted = outcome.truth, outcome.predicted
    numeric = truth.dtype.kind == "f"
    worst = (
        np.argsort(-np.abs(truth - predicted)) if numeric else np.flatnonzero(truth != predicted)
    )
    form = "{:.6g}" if numeric else "{}"
    return [
        [outcome.data.ids[index], form.format(truth[index]), form.format(predicted[index])]
        for index in worst[:_MOST_MISTAKES]
    ]


def render(name: str, tables: dict[str, list[list[str]]], outcome: Outcome) -> str:
    first, *others = (_table(title, rows) for title, rows in tables.items())
    mistakes = _table(
        f"Errors (at most {_MOST_MISTAKES})", [["id", "true", "predicted"], *_mistakes(outcome)]
    )
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(name)}</title><style>{_STYLE}</style><h1>{escape(name)}</h1>",
            first,
            *_plots(outcome),
            *others,
            mistakes,
            "</html>\n",
        ]
    )
