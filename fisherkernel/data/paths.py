"""Strings that are the paths of files, and must not be taken for symbols."""

import os
import re
from collections.abc import Sequence

from .._utils.types import Item
from .collection import ItemError, numbered

_SAMPLED = 8
_LONGEST_PATH = 1024
_DATA_FILE = re.compile(
    r"[^\n]+\.(wav|flac|mp3|ogg|m4a|aiff?|mp4|avi|csv|tsv|txt|dat|np[yz]|mat|h5|hdf5|edf|nii|dcm|"
    r"safetensors|pth?|"
    r"parquet|xlsx?|json|pkl|ts|fa|fasta|faa|fna|fq|fastq|fvecs|png|jpe?g|tiff?|bmp|gif|heic)"
    r"(\.gz)?",
    re.IGNORECASE,
)


def refuse_paths(texts: Sequence[str]) -> None:
    """A file's name often holds its label, so its letters would score well and mean nothing."""
    if len(texts) and all(map(_is_path, texts[:_SAMPLED])):
        raise ItemError(
            0,
            f"is the path of a file ({texts[0]}), and not its content. Load the files first, as "
            "with fisherkernel.io.read(paths).items, audio.MFCC for sounds or image.DenseSIFT for "
            "pictures; to use the letters, pass list(text). For files of descriptors, give a "
            "predictor kind='descriptors'.",
        )


def refuse_path(item: Item, index: int) -> None:
    if isinstance(item, str | os.PathLike):
        with numbered([index]):
            refuse_paths([os.fspath(item)])


def _is_path(text: str) -> bool:
    if len(text) > _LONGEST_PATH or not re.search(r"[./\\]", text):
        return False
    return _DATA_FILE.fullmatch(text) is not None or os.path.isfile(text)
