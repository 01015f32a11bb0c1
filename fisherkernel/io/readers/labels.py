"""Labels and groups from a file of their own, joined by id or, where there is none, by row."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...tables.draft import Draft
from ...tables.layout import SOURCE, Choices, Layout
from ...tables.names import role_of
from ...tables.spelling import as_labels, counted, is_number, listed, refuse_repeats
from ...tables.table import Table
from ..files import FilePath, naming, stem_of, suffix_of
from .dataset import Dataset, Options, SpareLabels
from .numeric import load_npy
from .tables import load_table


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


def join_labels(data: Dataset, path: FilePath, options: Options, all_used: bool = True) -> Dataset:
    """`options` hold the file's own columns. With `all_used`, a spare label is a warning."""
    with naming(path):
        table = _load(Path(path), options)
        draft = Draft(table, options.choices, Layout())
        rows = _rows_by_id(data, draft, path, all_used)
        label = _label_column(draft)
        if rows is None:
            rows = _rows_by_place(data, table, label)
        draft.settle_group()
    data = replace(data, labels=as_labels(table.text(label, rows)))
    data.notes = data.notes | {"labels": f"the column {label} of {Path(path).name}"}
    for name in draft.choices.group or ():
        data.groups = table.text(name, rows).astype(str)
        data.notes["groups"] = f"the column {name} of {Path(path).name}"
    return data


def _load(path: Path, options: Options) -> Table:
    if suffix_of(path) != ".npy":
        return load_table(path, options, as_text=True)[0]
    labels = np.atleast_1d(load_npy(path).squeeze())
    if labels.ndim != 1:
        raise ValueError(f"the labels have shape {labels.shape}, but there is one for each item.")
    return Table(pd.DataFrame({stem_of(path): labels.astype(str)}))


def _rows_by_id(data: Dataset, draft: Draft, path: FilePath, all_used: bool) -> list[int] | None:
    """Each item's row, or None if the table has no ids."""
    table, chosen = draft.table, draft.choices.ids
    unnamed = data.ids == counted(len(data.ids)) and not data.layout.ids
    names = draft.named("id") or [n for n in draft.free if role_of(n) not in ("label", "index")]
    if unnamed and not draft.named("id"):
        names = [name for name in names[:1] if table.n_distinct(name) == len(table)]
    if not unnamed:
        names = names + [name for name in draft.free if name not in names]
    if chosen == () or len(table.names) < 2 or not (chosen or names):
        return None
    keys: list[tuple[str, ...]] = [chosen] if chosen else [(name,) for name in names]
    if not chosen and len(data.layout.ids) > 1 and all(map(table.get, data.layout.ids)):
        keys.insert(0, tuple(map(table.find, data.layout.ids)))
    key, own, theirs = max((_best_match(data, table, key) for key in keys), key=_n_matched)
    draft.choose(ids=key)
    refuse_repeats(data.ids, "in the data")
    refuse_repeats(theirs, "among the labels")
    rows = {name: row for row, name in enumerate(theirs)}
    if missing := [item for item, name in zip(data.ids, own, strict=True) if name not in rows]:
        raise ValueError(f"there is no label for the id {missing[0]!r} ({len(missing)} in all).")
    # Without a known header, a first row that matches no item is taken for one.
    if all_used and (extra := sorted(set(theirs[not table.header :]) - set(own))):
        message = f"{path}: the data has no item {extra[0]!r} ({len(extra)} in all)."
        warnings.warn(message, SpareLabels, stacklevel=2)
    return [rows[name] for name in own]


Match = tuple[tuple[str, ...], list[str], list[str]]


def _best_match(data: Dataset, table: Table, key: tuple[str, ...]) -> Match:
    """The items' ids and the table's, spelled so that most of them meet."""
    theirs = ["/".join(parts) for parts in zip(*map(table.text, key), strict=True)]
    best: Match = key, data.ids, theirs
    if data.groups is not None and role_of(key[0]) == "group" and len(key) == 1:
        # A table of subjects labels each one's recordings.
        return key, data.groups.tolist(), theirs
    for spell in _SPELLINGS:
        if _n_matched(best) == len(data.ids):
            break
        own, others = list(map(spell, data.ids)), list(map(spell, theirs))
        if len(set(own)) == len(own) and len(set(others)) == len(set(theirs)):
            best = max(best, (key, own, others), key=_n_matched)
    return best


def _n_matched(match: Match) -> int:
    theirs = set(match[2])
    return sum(name in theirs for name in match[1])


def _label_column(draft: Draft) -> str:
    draft.settle_label(None)
    if draft.choices.label:
        return draft.choices.label[0]
    names = [name for name in draft.free if role_of(name) not in ("index", "group")] or draft.free
    if len(names) != 1:
        raise ValueError(
            f"it is unclear which of {listed(draft.table.names)} is the label; name it with "
            "--label-column."
        )
    draft.choose(label=(names[0],))
    return names[0]


def _rows_by_place(data: Dataset, table: Table, label: str) -> list[int]:
    n_items = len(data.ids)
    if data.layout.form == "long" or SOURCE in data.layout.ids:
        raise ValueError(
            "it has no ids, and the items have no order of their own. Add a column of ids."
        )
    cells = table.text(label)
    titled = not table.header and not is_number(cells[0]) and cells[0] not in cells[1:]
    first = int(titled and len(table) == n_items + 1)
    if len(table) - first != n_items:
        raise ValueError(f"it has no ids and {len(table)} labels, but there are {n_items} items.")
    return list(range(first, len(table)))


def own_options(options: Options, data_is_table: bool) -> tuple[Options, Options]:
    """The options for the data, and those for its table of labels."""
    choices = options.choices
    ids = None if data_is_table else choices.ids
    theirs = Choices(ids=ids, label=choices.label, group=choices.group)
    own = replace(choices, ids=choices.ids if data_is_table else None, label=None, group=None)
    text = suffix_of(options.labels or "") not in (".xlsx", ".xlsm", ".parquet", ".pq", ".npy")
    return replace(options, choices=own), Options(
        choices=theirs, encoding=options.encoding if text else None
    )
