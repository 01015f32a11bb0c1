"""Sound files as arrays of samples."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._utils.extras import require
from .._utils.types import Array
from ..data.collection import ItemError

SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")
_BLOCK = 1 << 18
# libsndfile reads what is left of a file that was cut off, and says so only in its log.
_CUT_CHUNK = re.compile(r"(?:data|SSND) : (\d+) \(should be (\d+)\)")
_CUT_STREAM = re.compile(r"lacks an end-of-stream|ended unexpectedly|Junk after the last page")
# A program that writes to a pipe cannot know the length, and claims about this or more.
_UNKNOWN_LENGTH = 0x7F000000


def is_sound_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and os.fspath(item).lower().endswith(SUFFIXES)


@contextmanager
def _opened(path: Any) -> Iterator[Any]:
    if not isinstance(path, str | os.PathLike):
        raise ItemError(0, f"is a {type(path).__name__}, but a sound is the path of a file.")
    soundfile = require("soundfile", "audio")
    try:
        with open(path, "rb") as file, soundfile.SoundFile(file) as sound:
            yield sound
    except (OSError, ValueError, soundfile.SoundFileError) as error:
        reason = getattr(error, "error_string", None) or error
        raise ItemError(0, f"({os.fspath(path)}) cannot be read as a sound: {reason}") from error


def rate_of(path: Any) -> int:
    with _opened(path) as sound:
        return int(sound.samplerate)


def load_sound(path: Any) -> tuple[Array, int]:
    """Read a WAV, FLAC, OGG, MP3 or AIFF file. One that is broken or empty is an error.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    samples : float32 array of shape (samples, channels)
    rate : int
        Samples in a second.
    """
    with _opened(path) as sound:
        # In blocks, since the length in a header may be false.
        blocks = []
        while len(block := sound.read(_BLOCK, "float32", always_2d=True)):
            blocks.append(block)
        cut = _CUT_CHUNK.search(sound.extra_info)
        if (cut and int(cut[2]) + 1 < int(cut[1]) < _UNKNOWN_LENGTH) or _CUT_STREAM.search(
            sound.extra_info
        ):
            raise ValueError("the file is cut off.")
        if not blocks:
            raise ValueError("it holds no samples.")
        if not all(np.isfinite(block).all() for block in blocks):
            raise ValueError("it holds NaN or infinite samples.")
        return np.concatenate(blocks), int(sound.samplerate)


def first_channel(path: Any) -> Array:
    return load_sound(path)[0][:, 0]
