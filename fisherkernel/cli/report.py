"""The one-file HTML report of an evaluation."""

import base64
import io
import warnings
from html import escape
from typing import Any

import numpy as np

from .. import plotting
from .._utils.extras import require
from ..data.collection import numbered
from ..data.door import as_items
from .estimators import vectors_of
from .evaluation import Outcome

_MOST_PLOTTED = 400
_MOST_MISTAKES = 50
_MOST_LOGOS = 8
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
    if outcome.data.kind == "auto" and outcome.estimator.kind_ not in ("images", "descriptors"):
        figure, explanation = new_figure(10, 2.8), outcome.estimator.explain([items[0]])[0]
        plotting.plot_contributions(items[0], explanation, figure.subplots())
        sections.append(_image(f"What decided the item {outcome.data.ids[shown[0]]}", figure))
    if motifs := getattr(outcome.estimator, "motifs_", None):
        sections.append(_image("The strongest motifs", logos(motifs[:_MOST_LOGOS])))
    return sections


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
