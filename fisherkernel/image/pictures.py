"""Pictures of any common kind as grey arrays."""

import os
from typing import Any

import numpy as np

from .._utils.extras import require
from .._utils.types import Array
from ..data.collection import ItemError

SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
_LUMA = np.array([0.299, 0.587, 0.114])


def is_picture_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and os.fspath(item).lower().endswith(SUFFIXES)


def load_grey(picture: Any) -> Array:
    """A path, Pillow image or array as an (H, W) float32 array stretched to the range 0 to 1.

    Files are turned upright by their EXIF tag. An array is (H, W), or (H, W, C) with grey, grey
    and alpha, RGB or RGBA. Transparent pixels are laid over mid-grey.
    """
    if isinstance(picture, str | os.PathLike):
        name = f"({os.fspath(picture)}) "
        pillow = require("PIL.Image", "image")
        try:
            with pillow.open(picture) as opened:
                pixels = _pixels(opened)
        except (OSError, ValueError, SyntaxError, EOFError, pillow.DecompressionBombError) as error:
            raise ItemError(0, f"{name}cannot be read as a picture: {error}") from error
    else:
        name, pixels = "", _pixels(picture) if hasattr(picture, "getbands") else np.asarray(picture)
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not shaped or not pixels.size or pixels.dtype.kind not in "biuf":
        raise ItemError(
            0,
            f"{name}is {pixels.dtype} of shape {pixels.shape}, but a picture is a path or numbers "
            "of shape (H, W) or (H, W, up to 4).",
        )
    if not np.isfinite(pixels).all():
        row, column = np.argwhere(~np.isfinite(pixels))[0, :2]
        raise ItemError(0, f"{name}has NaN or inf at row {row}, column {column}.")
    grey = _flatten(np.atleast_3d(pixels))
    grey -= grey.min()
    return (grey / (grey.max() or 1)).astype(np.float32)


def _pixels(image: Any) -> Array:
    image = require("PIL.ImageOps", "image").exif_transpose(image)
    # Pillow would clip 16-bit and float pictures on converting them.
    if not image.mode.startswith(("I", "F")) and (image.mode != "L" or image.has_transparency_data):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)


def _flatten(pixels: Array) -> Array:
    grey = pixels[..., :3] @ _LUMA if pixels.shape[2] >= 3 else pixels[..., 0].astype(np.float64)
    if pixels.shape[2] in (2, 4):
        opaque = next((full for full in (1, 255, 65535) if pixels.max() <= full), pixels.max())
        alpha = pixels[..., -1] / opaque
        grey = alpha * grey + (1 - alpha) * opaque / 2
    return grey
