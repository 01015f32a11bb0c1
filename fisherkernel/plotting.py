"""Plots of explanations, of states and of Gram matrices. They need the `plot` extra.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.decomposition import KernelPCA

from ._utils.extras import require
from ._utils.types import Array, Item
from .data.batch import parts_of
from .data.numeric import as_numbers, is_symbolic
from .predictors.explanation import Explanation
from .predictors.sequences.motifs import Motif

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

__all__ = ["plot_contributions", "plot_gram", "plot_kernel_map", "plot_motif", "plot_states"]

_DIVERGING = "RdBu_r"
_LETTERS_IN_A_ROW = 60
_MOST_LETTERS = 3000
_MOST_NAMED_CLASSES = 30


def _axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    if ax is None:
        ax = require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[1]
    return ax


def _literal(label: object) -> str:
    """Keep matplotlib from reading a label as a formula."""
    return str(label).replace("$", r"\$")


def _along(
    item: Item, steps: Array, dark: Array, colours: dict[str, Any], ax: Axes | None
) -> tuple[Axes, AxesImage]:
    """Draw letters or lines over a colour for each step. Letters are white where it is `dark`."""
    parts = parts_of(item)
    if is_symbolic(item):
        width = min(len(steps), max(_LETTERS_IN_A_ROW, len(steps) // 50))
        grid = np.pad(steps, (0, -len(steps) % width), constant_values=np.nan).reshape(-1, width)
        ax = _axes(ax, (9, 1.3 + 0.25 * len(grid)))
        image = ax.imshow(grid, **colours)
        symbols = [symbol for part in parts for symbol in part]
        for position, symbol in enumerate(symbols if len(symbols) <= _MOST_LETTERS else []):
            row, column = divmod(position, width)
            ink = "white" if dark[position] else "black"
            ax.text(column, row, _literal(symbol), ha="center", va="center", size=8, color=ink)
        ax.set_yticks(range(len(grid)), [str(row * width) for row in range(len(grid))])
    else:
        values = np.concatenate([as_numbers(part) for part in parts]).astype(float)
        ax = _axes(ax, (9, 3))
        ax.plot(values, color="black", linewidth=0.8)
        extent = (-0.5, len(steps) - 0.5, *ax.get_ylim())
        image = ax.imshow(steps[None], extent=extent, interpolation="nearest", alpha=0.8, **colours)
    return ax, image


def plot_states(item: Item, states: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw a sequence, coloured by the state at each step.

    Parameters
    ----------
    item : sequence
    states : array of int
        The item's path, from `HMM.decode`.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
    """
    states = np.asarray(states)
    if states.shape != (len(item),) or states.dtype.kind not in "iu" or (states < 0).any():
        raise ValueError(
            f"states must be a path of {len(item)} non-negative integers, such as "
            f"model.decode([item])[0], not {states.dtype} of shape {states.shape}."
        )
    count = int(states.max()) + 1
    maps = require("matplotlib", "plot").colormaps
    palette = maps["Set3"] if count <= maps["Set3"].N else maps["rainbow"].resampled(count)
    colours = {"cmap": palette, "vmin": -0.5, "vmax": palette.N - 0.5, "aspect": "auto"}
    ax, image = _along(item, states.astype(float), np.zeros(len(states), bool), colours, ax)
    ax.set(xlabel="step")
    ticks = range(0, count, -(-count // 12))
    ax.figure.colorbar(
        image, ax=ax, label="state", ticks=ticks, boundaries=np.arange(count + 1) - 0.5
    )
    return ax


def plot_contributions(item: Item, explanation: Explanation, ax: Axes | None = None) -> Axes:
    """Draw a sequence, coloured by what each step adds to the decision (red) or takes (blue).

    Parameters
    ----------
    item : sequence
    explanation : Explanation
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
    """
    steps = explanation.steps
    if len(item) != len(steps):
        raise ValueError(f"The item has {len(item)} steps, but the explanation has {len(steps)}.")
    reach = np.abs(steps).max() or 1.0
    colours = {"cmap": _DIVERGING, "vmin": -reach, "vmax": reach, "aspect": "auto"}
    ax, image = _along(item, steps, np.abs(steps) > 0.6 * reach, colours, ax)
    ax.set(xlabel="step", title=f"{_literal(explanation.target)}: {explanation.decision:.2f}")
    ax.figure.colorbar(image, ax=ax, label="contribution")
    return ax


def plot_motif(motif: Motif, ax: Axes | None = None) -> Axes:
    """Draw a motif's logo, in bits.

    Parameters
    ----------
    motif : Motif
        From `FisherClassifier.motifs`.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
    """
    size = len(motif.letters)
    places = range(1, len(motif.matrix) + 1)
    bits = np.log2(size) - entr(motif.matrix).sum(axis=1, keepdims=True) / np.log(2)
    heights = pd.DataFrame(motif.matrix * np.maximum(bits, 0), places, list(motif.letters))
    logomaker = require("logomaker", "plot")
    ax = _axes(ax, (8, 1.8))
    logomaker.Logo(heights, ax=ax, color_scheme="classic" if size == 4 else "chemistry")
    title = f"{_literal(motif.label)}: weight {motif.weight:.2f}, {motif.n_sites} sites"
    ax.set(ylabel="bits", ylim=(0, np.log2(size)), xticks=places, title=title)
    return ax


def _checked(gram: ArrayLike, labels: ArrayLike) -> tuple[Array, Array]:
    gram, labels = np.asarray(gram), np.asarray(labels)
    if gram.shape != (len(labels), len(labels)):
        raise ValueError(f"The Gram matrix is {gram.shape}, but there are {len(labels)} labels.")
    return gram, labels


def plot_gram(gram: ArrayLike, labels: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw a Gram matrix, with its items sorted by class.

    Parameters
    ----------
    gram : array of shape (n, n)
    labels : array of shape (n,)
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
    """
    gram, labels = _checked(gram, labels)
    order = np.argsort(labels, kind="stable")
    reach = np.quantile(np.abs(gram), 0.99) or 1.0
    ax = _axes(ax, (6, 5))
    image = ax.imshow(gram[np.ix_(order, order)], cmap=_DIVERGING, vmin=-reach, vmax=reach)
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) <= _MOST_NAMED_CLASSES:
        middles = counts.cumsum() - (counts + 1) / 2
        names = list(map(_literal, classes))
        ax.set_xticks(middles, names, rotation=90 if max(map(len, names)) > 3 else 0)
        ax.set_yticks(middles, names)
    ax.set_title("Gram matrix")
    ax.figure.colorbar(image, ax=ax, label="kernel")
    return ax


def plot_kernel_map(gram: ArrayLike, labels: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the items on two kernel principal components, by class or by a float target.

    Parameters
    ----------
    gram : array of shape (n, n)
    labels : array of shape (n,)
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
    """
    gram, labels = _checked(gram, labels)
    x, y = KernelPCA(2, kernel="precomputed", random_state=0).fit_transform(gram).T
    ax = _axes(ax, (6, 5))
    if labels.dtype.kind == "f":
        ax.figure.colorbar(ax.scatter(x, y, c=labels, s=14), ax=ax, label="target")
    else:
        classes = np.unique(labels)
        marks = [
            ax.scatter(x[labels == label], y[labels == label], s=14, marker="o^sD"[index // 10 % 4])
            for index, label in enumerate(classes)
        ]
        if len(classes) <= _MOST_NAMED_CLASSES:
            names = list(map(_literal, classes))
            ax.legend(marks, names, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(xlabel="component 1", ylabel="component 2", title="Kernel PCA")
    return ax
