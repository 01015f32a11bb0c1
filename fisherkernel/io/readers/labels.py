"""Labels and groups from a file of their own, joined by id or, where there is none, by row."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..._utils.errors import InputError
from ...storage.files import FilePath, naming, stem_of, suffix_of
from ...storage.numeric import load_npy
from ...tables.layout import SOURCE, Choices
from ...tables.names import hints_at, role_of, with_role
from ...tables.spelling import as_labels, counted, is_number, listed, refuse_repeats
from ...tables.table import Table
from .dataset import Dataset, SpareLabels
from .options import Options
from .tables import EXCEL, PARQUET, load_table


def _file_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def _accession(name: str) -> str:
    """Q9H0H5 in UniProt's sp|Q9H0H5|RGAP1_HUMAN."""
    return name.split("|")[1] if name.count("|") > 1 else name


def _last_folder_and_name(name: str) -> str:
    return "/".join(re.split(r"[/\\]", name)[-2:])


# An item may be listed by any of these.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    _last_folder_and_name,
    _file_name,
    lambda name: re.sub(r"(\.[A-Za-z]\w{1,6})+$", "", _last_folder_and_name(name)),
    lambda name: re.sub(r"(\.[A-Za-z]\w{1,6})(\.gz)?$", "", _file_name(name)),
    _accession,
    lambda name: _file_name(name.replace("|", "/")),
    lambda name: re.sub(r"\.\d+$", "", _accession(name)) if not is_number(name) else name,
)


def read_labelled(
    read_data: Callable[[Options], Dataset], form: str, options: Options, all_used: bool = True
) -> Dataset:
    """The data, with the labels of `options.labels` if it names a table.

    With `all_used`, a spare label is a warning.
    """
    path = options.labels
    if path is None:
        return read_data(options)
    for_data, for_labels = _divided(options, form, suffix_of(path))
    data = read_data(for_data)
    with naming(path):
        table = _load(Path(path), for_labels)
        chosen = table.resolved(for_labels.choices)
        free = [n for n in table.names if n not in chosen.names and table.kind(n) != "empty"]
        key, rows = _rows_by_id(data, table, chosen.ids, free, path if all_used else None)
        label = _label_column(table, chosen, [name for name in free if name not in key], key)
        rows = rows or _rows_by_place(data, table, label)
    data.labels = as_labels(table.text(label, rows))
    data.notes["labels"] = f"the column {label} of {Path(path).name}"
    others = [name for name in free if name != label]
    groups = with_role([*others, *key], "group") if chosen.group is None else chosen.group
    if groups:
        data.groups = table.text(groups[0], rows).astype(str)
        data.notes["groups"] = f"the column {groups[0]} of {Path(path).name}"
    facts = {name: table.text(name, rows) for name in others if name not in key}
    data.static = pd.DataFrame(facts | {name: data.static[name].to_numpy() for name in data.static})
    return data


def _load(path: Path, options: Options) -> Table:
    if suffix_of(path) != ".npy":
        return load_table(path, options, as_text=True)[0]
    labels = np.atleast_1d(load_npy(path).squeeze())
    if labels.ndim != 1:
        raise ValueError(f"the labels have shape {labels.shape}, but there is one for each item.")
    return Table(pd.DataFrame({stem_of(path): labels.astype(str)}))


def _rows_by_id(
    data: Dataset,
    table: Table,
    chosen: tuple[str, ...] | None,
    free: list[str],
    path: FilePath | None,
) -> tuple[tuple[str, ...], list[int]]:
    """The columns of ids, if any, and each item's row. With `path`, a spare row is a warning."""
    unnamed = data.ids == counted(len(data.ids)) and not data.layout.ids
    named = with_role(free, "id")
    names = named or [name for name in free if role_of(name) not in ("label", "index")]
    if not unnamed:
        names = names + [name for name in free if name not in names]
    elif not named:
        names = names[:1] if names and table.n_distinct(names[0]) == len(table) else []
    if chosen == () or len(table.names) < 2 or not (chosen or names):
        return (), []
    keys: list[tuple[str, ...]] = [chosen] if chosen else [(name,) for name in names]
    if not chosen and len(data.layout.ids) > 1 and all(map(table.get, data.layout.ids)):
        keys.insert(0, tuple(map(table.find, data.layout.ids)))
    matches = []
    for key in keys:
        matches.append(_best_match(data, table, key))
        if _n_matched(matches[-1]) == len(data.ids):
            break
    key, ours, theirs = max(matches, key=_n_matched)
    refuse_repeats(data.ids, "in the data")
    refuse_repeats(theirs, "among the labels")
    rows = {name: row for row, name in enumerate(theirs)}
    if missing := [item for item, name in zip(data.ids, ours, strict=True) if name not in rows]:
        raise ValueError(f"there is no label for the id {missing[0]!r} ({len(missing)} in all).")
    # Without a known header, a first row that matches no item is taken for one.
    extra = set(theirs if table.header else theirs[1:]) - set(ours)
    if path and extra:
        message = f"{path}: the data has no item {min(extra)!r} ({len(extra)} in all)."
        warnings.warn(message, SpareLabels, stacklevel=2)
    return key, [rows[name] for name in ours]


Match = tuple[tuple[str, ...], list[str], list[str]]


def _best_match(data: Dataset, table: Table, key: tuple[str, ...]) -> Match:
    """The items' ids and the table's, spelled so that most of them meet."""
    theirs = table.ids(key)
    best: Match = key, data.ids, theirs
    if data.groups is not None and role_of(key[0]) == "group" and len(key) == 1:
        # A table of subjects labels each one's recordings.
        return key, data.groups.tolist(), theirs
    for spell in _SPELLINGS:
        if _n_matched(best) == len(data.ids):
            break
        ours, others = list(map(spell, data.ids)), list(map(spell, theirs))
        if len(set(ours)) == len(ours) and len(set(others)) == len(set(theirs)):
            best = max(best, (key, ours, others), key=_n_matched)
    if SOURCE in data.layout.ids and len(set(theirs)) == len(theirs):
        # A table of folders labels the files in each.
        for names in zip(*(name.split("/")[:-1] for name in data.ids), strict=False):
            best = max(best, (key, list(names), theirs), key=_n_matched)
    return best


def _n_matched(match: Match) -> int:
    theirs = set(match[2])
    return sum(name in theirs for name in match[1])


def _label_column(table: Table, chosen: Choices, free: list[str], key: tuple[str, ...]) -> str:
    """The one that is named so, or else the only one that is left."""
    if chosen.label:
        return chosen.label[0]
    names = with_role(free, "label") or [name for name in free if hints_at(name, "label")]
    names = names or [name for name in free if role_of(name) not in ("index", "group")] or free
    if not names or any(table.n_distinct(name) < table.n_distinct(*names) for name in names):
        cause = f"it is unclear which of {listed(names or table.names)} is the label."
        raise InputError(cause, ways=[{"label_column": name} for name in names or key])
    return names[0]


def _rows_by_place(data: Dataset, table: Table, label: str) -> list[int]:
    n_items = len(data.ids)
    if SOURCE in data.layout.ids:
        raise ValueError(
            f"it has no ids, and the items ({listed(data.ids, 3)}) have no order of their own. "
            "Add a column of ids."
        )
    if "order" in data.notes:
        raise ValueError(
            "it has no ids, and could follow the items as they come or sorted by id "
            f"({listed(data.ids, 3)}). Add a column of ids, or sort the data."
        )
    cells = table.text(label)
    titled = not table.header and not is_number(cells[0]) and cells[0] not in cells[1:]
    first = 1 if titled and len(table) == n_items + 1 else 0
    if len(table) - first != n_items:
        raise ValueError(f"it has no ids and {len(table)} labels, but there are {n_items} items.")
    return list(range(first, len(table)))


def _divided(options: Options, form: str, labels_suffix: str) -> tuple[Options, Options]:
    """The options for data of this format, and those for its table of labels."""
    choices = options.choices
    data_ids, label_ids = (choices.ids, None) if form == "table" else (None, choices.ids)
    for_data = replace(options, choices=replace(choices, ids=data_ids, label=None, group=None))
    for_labels = Choices(ids=label_ids, label=choices.label, group=choices.group)
    if labels_suffix in (*EXCEL, *PARQUET, ".npy"):
        return for_data, Options(choices=for_labels)
    if form not in ("table", "fasta", "fastq", "ts"):
        for_data = replace(for_data, encoding=None)
    return for_data, Options(choices=for_labels, encoding=options.encoding)
