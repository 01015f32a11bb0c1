"""Readers for sequences, tables, arrays and folders, and saved models."""

from ..storage.numeric import read_fvecs
from ..tables.layout import Layout
from .readers.dataset import Dataset
from .readers.reading import read, splits_of
from .readers.single import read_fasta, read_folder, read_npy, read_npz, read_table, read_ts
from .saving.archive import load, save

__all__ = [
    "Dataset",
    "Layout",
    "load",
    "read",
    "read_fasta",
    "read_folder",
    "read_fvecs",
    "read_npy",
    "read_npz",
    "read_table",
    "read_ts",
    "save",
    "splits_of",
]
