"""Readers for the files that sequences, tables and pictures come in."""

from .dataset import Dataset
from .series import read_ts

__all__ = ["Dataset", "read_ts"]
