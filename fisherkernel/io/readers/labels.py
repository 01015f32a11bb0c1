"""Labels and groups from a table of their own, joined by id."""

import warnings
from dataclasses import replace
from pathlib import PurePosixPath

from ..files import FilePath, naming, stem_of
from .dataset import Dataset, as_text, refuse_repeats
from .grid import read_grid


def join_labels(
    data: Dataset,
    path: FilePath,
    *,
    id_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
) -> Dataset:
    """Give each item the label of its id. Two columns with no known names are id and label."""
    chosen = {"id": id_column, "label": label_column, "group": group_column}
    with naming(path):
        grid = read_grid(path, tuple(chosen.values()))
        roles, width = grid.roles(chosen, set()), len(grid.rows[0])
        free = [index for index in range(width) if index not in roles.values()]
        for role in ("id", "label"):
            if role not in roles and free and (role == "id" or len(free) == 1):
                roles[role] = free.pop(0)
            if role not in roles:
                raise ValueError(f"it is unclear which column is the {role}; name it {role!r}.")
        refuse_repeats(data.ids, "in the data")
        refuse_repeats(grid.column(roles["id"]), "among the labels")
        rows = {row[roles["id"]]: row for row in grid.rows}
        # A file may be listed by its path, its name or its name without the suffix.
        spellings = [
            data.ids,
            [PurePosixPath(i).name for i in data.ids],
            list(map(stem_of, data.ids)),
        ]
        unique = [ids for ids in spellings if len(set(ids)) == len(ids)]
        ids = max(unique, key=lambda ids: sum(name in rows for name in ids))
        if missing := [own for own, name in zip(data.ids, ids, strict=True) if name not in rows]:
            raise ValueError(
                f"there is no label for the id {missing[0]!r} ({len(missing)} in all)."
            )
        # Without a known header, a first row that matches no item is taken for one.
        if extra := sorted(set(list(rows)[grid.header is None :]) - set(ids)):
            warnings.warn(
                f"{path}: the data has no item {extra[0]!r} ({len(extra)} in all).", stacklevel=2
            )
    labels = as_text(rows[name][roles["label"]] for name in ids)
    groups = (
        as_text(rows[name][roles["group"]] for name in ids) if "group" in roles else data.groups
    )
    return replace(data, labels=labels, groups=groups)
