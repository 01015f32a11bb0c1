"""Readers for sequences, tables, arrays and folders, and saved models."""

from .dataset import Dataset
from .fasta import read_fasta
from .folders import read, read_folder
from .numeric import read_fvecs, read_npy, read_npz
from .saving import load, save
from .series import read_ts
from .tables import read_table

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
