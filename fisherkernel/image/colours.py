"""Local colour statistics, which SIFT in grey does not see."""

import numpy as np

from .._utils.declared import declared
from .._utils.rules import Count
from .._utils.types import Array, Item
from ..validation import PICTURES
from ..views.base import View
from .pictures import full_scale, load_pixels, resized, without_hot_pixels


@declared("LocalColours")
class LocalColours(View):
    """Turn each picture into the means and deviations of red, green and blue in small cells.

    An item is (cells, 6) float32, where white is 1. `transform` returns a lazy collection.

    Parameters
    ----------
    cell : int
        The side of a cell in pixels.
    max_side : int
        Shrink a picture whose longer side exceeds this.
    clip_hot_pixels : bool
        As in `load_grey`.
    """

    cell: Count = 4
    max_side: Count = 192
    clip_hot_pixels: bool = True

    input_kind = PICTURES

    def _names(self, names: list[str]) -> list[str]:
        return [f"{name}({colour})" for name in ("mean", "deviation") for colour in "RGB"]

    def _view_item(self, picture: Item) -> Array:
        colours = load_colours(picture, self.max_side, self.clip_hot_pixels)
        cells = [max(side // self.cell, 1) for side in colours.shape[:2]]
        means, squares = (resized(values, cells) for values in (colours, colours**2))
        return np.dstack([means, np.sqrt(np.maximum(squares - means**2, 0))]).reshape(-1, 6)


def load_colours(picture: Item, max_side: int, clip_hot_pixels: bool = True) -> Array:
    """(H, W, 3) from 0 to 1, with transparent pixels laid over mid-grey."""
    pixels = load_pixels(picture, max_side)
    if clip_hot_pixels:
        pixels = without_hot_pixels(pixels, keep_in_sight=False)
    # Unsigned types say what white is; for others, the brightest pixel has to.
    brightest = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else pixels.max()
    step = max(max(pixels.shape[:2]) // (2 * max_side), 1)
    values = pixels[::step, ::step].astype(np.float32) / np.float32(full_scale(brightest))
    shrink = min(max_side / max(values.shape[:2]), 1)
    values = resized(values, [max(round(side * shrink), 1) for side in values.shape[:2]])
    alpha = values[..., -1:] if values.shape[2] in (2, 4) else 1
    return alpha * values[..., [0, 1, 2] if values.shape[2] > 2 else [0, 0, 0]] + (1 - alpha) / 2
