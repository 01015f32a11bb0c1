"""Local colour statistics, which SIFT in grey does not see."""

import copy

import numpy as np

from .._utils.declared import declared
from .._utils.extras import require
from .._utils.rules import Count
from .._utils.types import Array
from ..data.collection import Items, LazyItems
from ..validation import PICTURES
from ..views.base import View
from .pictures import load_pixels, without_hot_pixels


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

    def _view(self, items: Items) -> LazyItems:
        return LazyItems(copy.copy(self)._describe, items)  # noqa: SLF001

    def _describe(self, picture: object) -> Array:
        colours = load_colours(picture, self.max_side, self.clip_hot_pixels)
        cells = [max(side // self.cell, 1) for side in colours.shape[:2]]
        means, squares = (_resized(values, cells) for values in (colours, colours**2))
        return np.dstack([means, np.sqrt(np.maximum(squares - means**2, 0))]).reshape(-1, 6)


def _resized(values: Array, sides: list[int]) -> Array:
    cv2 = require("cv2", "image")
    return np.atleast_3d(cv2.resize(values, sides[::-1], interpolation=cv2.INTER_AREA))


def load_colours(picture: object, max_side: int, clip_hot_pixels: bool = True) -> Array:
    """(H, W, 3) from 0 to 1, with transparent pixels laid over mid-grey."""
    pixels = load_pixels(picture, max_side)
    if clip_hot_pixels:
        pixels = without_hot_pixels(pixels, keep_in_sight=False)
    # Unsigned types say what white is; for others, the brightest pixel has to.
    brightest = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else pixels.max()
    white = next((full for full in (1, 255, 65535) if brightest <= full), brightest)
    step = max(max(pixels.shape[:2]) // (2 * max_side), 1)
    values = pixels[::step, ::step].astype(np.float32) / np.float32(white)
    shrink = min(max_side / max(values.shape[:2]), 1)
    values = _resized(values, [max(round(side * shrink), 1) for side in values.shape[:2]])
    alpha = values[..., -1:] if values.shape[2] in (2, 4) else 1
    return alpha * values[..., [0, 1, 2] if values.shape[2] > 2 else [0, 0, 0]] + (1 - alpha) / 2
