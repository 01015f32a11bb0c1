"""Fit a saved layout to a new table. No column gets a role that it did not have in training."""

from dataclasses import replace

import numpy as np

from . import structure
from .draft import resolve
from .inference import infer_layout
from .layout import REST, SOURCE, Choices, Layout
from .names import numbered_families, plain_name, with_role
from .spelling import as_labels, listed
from .table import Table

_TRAINED = " The model was trained with it"
# Format 1 saved only the value columns, and found the others by these names at each reading.
_UNRECORDED = {
    "id": "id,item id,series id,sequence id,seq id,sample id,case id,instance id,item,series,"
    "instance,name,file,filename,path,accession",
    "time": "time,timestamp,time step,timestep,step,t,frame,date,datetime",
    "label": "label,class,target,class label,category",
    "group": "group,subject,subject id,participant,patient",
}


def layout_for(table: Table, choices: Choices, trained: Layout | None = None) -> Layout:
    """The layout of a table: the one from training if there is one, or else what it suggests."""
    if trained is None or trained.form is None or not (trained.values or trained.patterns):
        return infer_layout(table, choices, trained)
    if trained.form == "unrecorded":
        trained = _completed(table, resolve(table, choices), trained)
    if trained.header != table.header and (trained.form != "long" or table.header):
        return infer_layout(
            table, choices, replace(trained, n_channels=len(trained.channels) or None)
        )
    chosen = resolve(table, choices)
    if not table.header and not trained.header and SOURCE not in table.names:
        trained = _by_position(table, chosen, trained)
    layout = _by_name(table, chosen, trained)
    used = {*layout.ids, *layout.time, layout.label, layout.group, layout.stacked_by, SOURCE, REST}
    families = numbered_families(table.names) if layout.patterns else {}
    used |= {*layout.values, *(name for own in layout.patterns for name in families[own])}
    return replace(layout, skipped={n: "not in the model" for n in table.names if n not in used})


def _by_name(table: Table, chosen: Choices, trained: Layout) -> Layout:
    def optional(choice: tuple[str, ...] | None, name: str | None) -> str | None:
        return next(iter(choice), None) if choice is not None else name and table.get(name)

    families = numbered_families(table.names) if trained.patterns and not chosen.values else {}
    for pattern in trained.patterns if not chosen.values else ():
        if pattern not in families:
            raise ValueError(
                f"there are no columns {pattern.replace('#', '1')}, {pattern.replace('#', '2')}, "
                "..., which held the steps in training. Name the steps with --column."
            )
    advice = f"{_TRAINED}; --column names others in place of {listed(trained.values)}."
    values = chosen.values or [table.find(name, advice) for name in trained.values]
    for name in set(chosen.skipped or ()) & set(values):
        raise ValueError(f"the column {name!r} cannot be skipped.{_TRAINED}.")
    advice = f"{_TRAINED}; name another with --time-column, or give --time-column none."
    time = [table.find(name, advice) for name in trained.time] if chosen.time is None else []
    if chosen.time and trained.form != "long":
        raise ValueError("--time-column does not apply, since each row is a whole item.")
    return replace(
        trained,
        ids=_ids(table, chosen, trained),
        time=time or list(chosen.time or ()),
        label=optional(chosen.label, trained.label),
        group=optional(chosen.group, trained.group),
        values=list(values),
        patterns=[] if chosen.values else trained.patterns,
        stacked_by=trained.stacked_by and table.find(trained.stacked_by, f"{_TRAINED}."),
        date_format=chosen.date_format or trained.date_format,
        window=chosen.window,
    )


def _ids(table: Table, chosen: Choices, trained: Layout) -> list[str]:
    if SOURCE in table.names:
        return [SOURCE]
    if chosen.ids is not None:
        return list(chosen.ids)
    if trained.form != "long":
        # Here ids only name the rows of the output.
        own = [name for name in map(table.get, trained.ids) if name is not None]
        spare = [name for name in with_role(table.names, "id") if name not in trained.values]
        unique = [name for name in spare if table.n_distinct(name) == len(table)]
        return own if own and len(own) == len(trained.ids) else unique[:1]
    if chosen.window and not any(map(table.get, trained.ids)):
        # A new recording need not say whose it is; times that start again are refused later.
        trained = replace(trained, ids=[SOURCE], skipped={})
    if trained.ids[:1] != [SOURCE]:
        advice = (
            f"{_TRAINED}; name another with --id-column, or give --id-column none for one item."
        )
        return [table.find(name, advice) for name in trained.ids]
    for name in with_role(table.names, "id") + with_role(table.names, "group"):
        if name not in (*trained.values, *trained.skipped) and table.n_distinct(name) > 1:
            raise ValueError(
                f"the model takes a table for one item, but {name!r} has several values. "
                f"Give --id-column {name}, or --id-column none if this is one item."
            )
    return []


def _by_position(table: Table, chosen: Choices, trained: Layout) -> Layout:
    """Number the columns anew, since the label may be absent and the series longer or shorter."""
    width, before = len(table.names), trained.n_columns or 0
    label = int(trained.label or 0)
    at_end = label == before and trained.form != "long"
    place = str(width if at_end else label)
    if chosen.label is not None:
        labelled = bool(chosen.label)
    else:
        labelled = bool(label) and _has_label(table, trained, place)

    def moved(names: list[str]) -> list[str]:
        return [str(int(n) - (0 < label < int(n) and not labelled)) for n in names if n != SOURCE]

    ids = [SOURCE] if trained.ids == [SOURCE] else moved(trained.ids)
    group = moved([trained.group] if trained.group else [])
    values = moved(trained.values)
    if trained.form in ("wide", "letters") and "not chosen" not in trained.skipped.values():
        skipped = moved([name for name, why in trained.skipped.items() if why != "empty"])
        taken = {*ids, *group, *skipped, *chosen.names, REST, *[place] * labelled}
        values = [name for name in table.names if name not in taken]
    elif width != before - (bool(label) and not labelled) and not chosen.values:
        raise ValueError(
            f"there is no header, and there are {width} columns where the training data had "
            f"{before}. Give the numbers of the values with --column."
        )
    return replace(
        trained,
        ids=ids,
        time=moved(trained.time),
        label=place if labelled else None,
        group=next(iter(group), None),
        values=values,
    )


def _has_label(table: Table, trained: Layout, place: str) -> bool:
    width, before = len(table.names), trained.n_columns or 0
    if table.get(place) is None:
        return False
    found = set(as_labels(set(table.text(place))).tolist())
    known = found <= set(trained.classes)
    if trained.form not in ("wide", "letters"):
        return width >= before
    if table.kind(place) != "number":
        return known or trained.form == "wide" or width == before
    fractions = not structure.is_whole(table.numbers(place))
    if fractions and trained.classes and not any("." in label for label in trained.classes):
        return False
    if width == before or (known and width != before - 1):
        return True
    if width == before - 1 and not (known and len(found) > 1 and _rest_has_fractions(table, place)):
        return False
    raise ValueError(
        f"there is no header, and there are {width} columns where the training data had {before}. "
        f"Say whether one is the label: --label-column {place}, or --label-column none."
    )


def _rest_has_fractions(table: Table, place: str) -> bool:
    names = [n for n in table.names if n != place and table.kind(n) == "number"][:20]
    return any((own > np.floor(own)).any() for own in map(table.numbers, names))


def _completed(table: Table, chosen: Choices, trained: Layout) -> Layout:
    """The whole layout of a model of format 1."""
    taken = set(map(plain_name, [*trained.values, *trained.ids, *trained.time, *chosen.names]))
    bare = {
        plain_name(name.partition("(")[0].partition("[")[0]): name
        for name in reversed(table.names)
        if plain_name(name) not in taken
    }
    found = {
        role: [bare[name] for name in names.split(",") if name in bare][:1]
        for role, names in _UNRECORDED.items()
    }
    time = list(chosen.time or ()) or trained.time or found["time"]
    ids = list(chosen.ids or ()) or trained.ids or found["id"] or found["group"] * bool(time)
    ids = ids or [name for name in table.names[:1] if not name]
    repeated = bool(ids) and structure.repeats(table, table.find(ids[0]))
    long = bool(time) or repeated or SOURCE in table.names
    if long and not ids and SOURCE not in table.names:
        raise ValueError("no column tells the items apart; name it with --id-column.")
    symbolic = len(trained.values) == 1 and table.kind(table.find(trained.values[0])) == "text"
    return replace(
        trained,
        form="long" if long else "sequence" if symbolic else "wide",
        ids=ids,
        time=time,
        label=next(iter(found["label"]), None),
        group=next(iter(found["group"]), None),
        symbolic=symbolic,
    )
