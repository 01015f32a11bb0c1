"""Readers for sequences, tables, arrays and folders, and saved models."""

from .readers.dataset import Dataset
from .readers.fasta import read_fasta
from .readers.folders import read, read_folder
from .readers.numeric import read_fvecs, read_npy, read_npz
from .readers.series import read_ts
from .readers.tables import read_table
from .saving.archive import load, save

__all__ = [
    "Dataset",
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
]
