"""Read whatever a path holds: a file by its suffix, or a folder."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...data.collection import LazyItems
from ...image.pictures import SUFFIXES as PICTURES
from ..files import FilePath, naming, stem_of, suffix_of
from .dataset import Dataset, as_text, composed
from .fasta import read_fasta
from .labels import join_labels
from .numeric import load_npy, read_fvecs, read_npy, read_npz
from .series import read_ts
from .tables import natural_order, read_table

_FASTA = (".fa", ".faa", ".fas", ".fasta", ".ffn", ".fna")
_TABLES = (".csv", ".data", ".tab", ".tsv")
_ONE_ITEM = (*PICTURES, ".npy", ".fvecs")
_COLLECTIONS = (*_FASTA, *_TABLES, ".ts", ".npz")
# What lies beside data, and is not data.
_NOTES = ("", ".db", ".html", ".ini", ".json", ".md", ".names", ".pdf", ".txt", ".xml")
_SPLIT = re.compile(r"(?:(.*)[._-])?(train|test)", re.IGNORECASE)


def read(
    path: FilePath,
    labels: FilePath | None = None,
    *,
    label_pattern: str | None = None,
    id_column: str | None = None,
    time_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    columns: Sequence[str] | None = None,
) -> Dataset:
    """Read a file, which may be gzipped, or a folder.

    `labels` is a table of ids and labels, which replace any in the data. The label and group
    columns are then that table's. The other arguments go to `read_fasta` and `read_table`.
    """
    path = Path(path)
    path.stat()
    if path.is_dir() and (only := _only_collection(path, labels)):
        path = only
    suffix = suffix_of(path)
    own: Any = {} if labels else {"label_column": label_column, "group_column": group_column}
    if path.is_dir():
        data = read_folder(path)
    elif suffix in _FASTA:
        data = read_fasta(path, label_pattern="" if labels else label_pattern)
    elif suffix in (*_TABLES, ".txt"):
        data = read_table(
            path, id_column=id_column, time_column=time_column, columns=columns, **own
        )
    elif suffix in (*PICTURES, ".fvecs"):
        data = _from_files([path], path.parent)
        data.items = list(data.items)
    elif reader := {".ts": read_ts, ".npy": read_npy, ".npz": read_npz}.get(suffix):
        data = reader(path)
    else:
        known = " ".join([".fasta", ".ts", ".csv", ".tsv", ".npy", ".npz", ".fvecs"])
        raise ValueError(f"{path}: the suffix is not one of {known} or a picture's.")
    if labels is None:
        return data
    table_ids = None if suffix in (*_TABLES, ".txt") else id_column
    return join_labels(
        data, labels, id_column=table_ids, label_column=label_column, group_column=group_column
    )


def _visible(paths: Any, root: Path) -> list[Path]:
    def hidden(path: Path) -> bool:
        return any(part.startswith((".", "__MACOSX")) for part in path.relative_to(root).parts)

    return sorted((p for p in paths if not hidden(p)), key=lambda p: natural_order(p.as_posix()))


def _only_collection(folder: Path, labels: FilePath | None) -> Path | None:
    entries = _visible(folder.iterdir(), folder)
    data = [p for p in entries if p.is_dir() or suffix_of(p) in (*_COLLECTIONS, *_ONE_ITEM)]
    data = [path for path in data if labels is None or not path.samefile(labels)]
    return data[0] if len(data) == 1 and suffix_of(data[0]) in _COLLECTIONS else None


def find_split(folder: FilePath) -> tuple[Path, Path] | None:
    """The training and test data of a folder that holds one such pair."""
    folder = Path(folder)
    found: dict[str, list[Path]] = {"train": [], "test": []}
    for path in _visible(folder.iterdir(), folder) if folder.is_dir() else []:
        match = _SPLIT.fullmatch(stem_of(path))
        if match and (suffix_of(path) in _COLLECTIONS or (path.is_dir() and _has_folders(path))):
            found[match[2].lower()].append(path)
    if len(found["train"]) > 1 and found["test"]:
        names = ", ".join(path.name for path in found["train"])
        raise ValueError(f"{folder} holds several training sets ({names}); name one.")
    return (found["train"][0], found["test"][0]) if found["train"] and found["test"] else None


def _has_folders(folder: Path) -> bool:
    return any(path.is_dir() for path in folder.iterdir())


def read_folder(path: FilePath) -> Dataset:
    """Read class folders of pictures, `.npy` or `.fvecs` files, or a FASTA file for each class.

    Such files directly in the folder are items with no label. Arrays are read lazily, and
    pictures are given as paths.
    """
    root = Path(path)
    with naming(root):
        if find_split(root):
            raise ValueError("it holds both a training and a test set; name one of them.")
        entries = _visible(root.iterdir(), root)
        inner = [f for entry in entries if entry.is_dir() for f in _visible(entry.rglob("*"), root)]
        inner = [file for file in inner if not file.is_dir() and suffix_of(file) not in _NOTES]
        outer = [file for file in entries if suffix_of(file) not in (*_NOTES, *_TABLES)]
        outer = [file for file in outer if not file.is_dir()]
        if inner and (stray := [f for f in outer if suffix_of(f) in (*_ONE_ITEM, *_FASTA)]):
            raise ValueError(f"{stray[0].name} lies beside the class folders, not in one.")
        files = inner or outer
        if not files:
            raise ValueError("it holds no pictures, arrays or FASTA files.")
        family = next(
            (f for f in (PICTURES, _FASTA, (".fvecs",)) if suffix_of(files[0]) in f), (".npy",)
        )
        for file in files:
            if suffix_of(file) not in family:
                raise ValueError(
                    f"{file.relative_to(root)} is not of one kind with the rest; a folder holds "
                    "only pictures, only .npy, only .fvecs or only FASTA files."
                )
    classes = [file.relative_to(root).parts[0] if inner else stem_of(file) for file in files]
    if family is not _FASTA:
        data = _from_files(files, root)
        data.labels = as_text(classes if inner else None)
        return data
    parts = [read_fasta(file, label_pattern="") for file in files]
    labels = as_text(name for name, part in zip(classes, parts, strict=True) for _ in part.ids)
    return Dataset([s for p in parts for s in p.items], [i for p in parts for i in p.ids], labels)


def _from_files(files: list[Path], root: Path) -> Dataset:
    ids, suffix = (
        [composed(file.relative_to(root).as_posix()) for file in files],
        suffix_of(files[0]),
    )
    if suffix in PICTURES:
        return Dataset(files, ids, kind="images")
    if suffix == ".fvecs":
        return Dataset(LazyItems(read_fvecs, files), ids, kind="descriptors")
    return Dataset(LazyItems(load_npy, files), ids)
