"""Fit a saved layout to a new table. No column gets a role that it did not have in training."""

import warnings
from dataclasses import replace

from .._utils.errors import InputError, Part, Setting, Way, input_error
from .column import is_whole
from .inference import infer_layout
from .items import step_columns
from .layout import NONE, REST, SOURCE, Choices, Layout
from .names import numbered_families, plain_name, step_number, with_role
from .spacing import bin_width, warn_of_other_spacing
from .spelling import as_labels, listed
from .table import MissingColumnError, Table

_TRAINED = " The model was trained with it"


def layout_for(table: Table, choices: Choices, trained: Layout | None = None) -> Layout:
    """The layout of a table: the one from training if there is one, or else what it suggests."""
    if trained is not None:
        missing = tuple(dict.fromkeys([*trained.missing, *(choices.missing or ())]))
        choices = replace(choices, missing=missing or None)
    table.blank(choices.missing or ())
    if trained is not None and trained.form is None and trained.completer:
        trained = trained.completer.complete_layout(trained, table, table.resolved(choices))
    if trained is None or trained.form is None or not (trained.values or trained.patterns):
        return infer_layout(table, choices, trained)
    if trained.form == "columns":
        # Every table has series of its own.
        time = choices.time or tuple(trained.time) or (NONE,)
        others = (*(choices.skipped or ()), *filter(table.get, trained.skipped))
        return infer_layout(
            table, replace(choices, series_in_columns=True, time=time, skipped=others)
        )
    if trained.header != table.header and (trained.form != "long" or table.header):
        expected = replace(trained, n_channels=len(trained.channels) or None)
        return infer_layout(table, choices, expected)
    # A covariate may be a stacked variable, and no column.
    chosen = table.resolved(replace(choices, covariates=None))
    _require_as_trained(table, choices, trained)
    if not table.header and not trained.header and SOURCE not in table.names:
        trained = _by_position(table, chosen, trained)
    layout = _by_name(table, chosen, trained)
    used = {*layout.ids, *layout.time, layout.label, layout.group, layout.stacked_by, SOURCE, REST}
    used.update([layout.events], map(table.get, layout.covariates), *step_columns(table, layout))
    skipped = {name: "not in the model" for name in table.names if name not in used}
    if layout.stacked_by:
        skipped = trained.skipped | skipped | _new_variables(table, layout)
    if not layout.window:
        warn_of_other_spacing(table, layout)
    return replace(layout, skipped=skipped)


def _require_as_trained(table: Table, choices: Choices, trained: Layout) -> None:
    advice = " is not as in training. Leave it out: the model has it."
    named = {plain_name(c) for n in choices.covariates or () for c in table.matching([n]) or [n]}
    if named and named != set(map(plain_name, trained.covariates)):
        raise InputError(Setting("covariates"), advice)
    if choices.resample is not None:
        width = trained.resample and bin_width(choices.resample, trained.dated)
        if width is None or width != trained.resample:
            raise InputError(Setting("resample"), advice)
    if choices.window_label not in (None, trained.window_label or "whole"):
        raise InputError(Setting("window_label"), advice)
    for name, unit in trained.units.items():
        other = table.units.get(table.get(name) or "", unit)
        if other != unit:
            raise ValueError(f"the channel {name!r} is in {other!r}, but was in {unit!r} before.")


def _new_variables(table: Table, layout: Layout) -> dict[str, str]:
    """Among episodes, a rare test may well be absent from all the training items."""
    known = set(map(plain_name, [*layout.stacked, *layout.covariates, *layout.skipped, ""]))
    variables = table.distinct(layout.stacked_by or "")
    new = [name for name in variables if plain_name(name) not in known]
    if not (new and layout.gives_episodes):
        return {}
    warnings.warn(f"no training item had {listed(new)}, so it is left out.", stacklevel=2)
    return dict.fromkeys(new, "not in the model")


def _needed(table: Table, names: list[str], setting: str, spare: list[str]) -> list[str]:
    """The columns of training. In place of one that is absent, a `spare` one or none may do."""
    ways: list[Way] = [{setting: name} for name in [*spare[:2], NONE]]
    return [table.find(name, f"{_TRAINED}.", ways=ways) for name in names]


def _by_name(table: Table, chosen: Choices, trained: Layout) -> Layout:
    def optional(choice: tuple[str, ...] | None, name: str | None) -> str | None:
        return next(iter(choice), None) if choice is not None else name and table.get(name)

    patterns = [] if chosen.values else trained.patterns
    families = numbered_families(table.names) if patterns else {}
    for pattern in patterns:
        if pattern not in families:
            raise input_error(
                f"there are no columns {pattern.replace('#', '1')}, {pattern.replace('#', '2')}, "
                "..., which held the steps in training.",
                "Name the steps with {columns}, or give {header} or {separator} as in training.",
            )
    if patterns and trained.end_steps:
        _warn_of_other_steps(families[patterns[0]], trained.end_steps)
    others: list[Part] = [
        Setting("columns"),
        f" names others in place of {listed(trained.values)}.",
    ]
    if trained.header and not table.header:
        others += [" Give ", Setting("header"), " or ", Setting("separator"), " as in training."]
    named = [name for name in chosen.values or () if name != table.get(trained.events or "")]
    values = named or [table.find(n, f"{_TRAINED}; ", *others) for n in trained.values]
    if skipped := set(chosen.skipped or ()) & set(values):
        raise MissingColumnError(f"the column {min(skipped)!r} cannot be skipped.", f"{_TRAINED}.")
    time = chosen.time
    if time is None and trained.timed and not trained.time:
        # The training items had their times from no column.
        time = tuple(with_role(table.names, "time")[:1])
    elif time is None:
        time = tuple(_needed(table, trained.time, "time_column", with_role(table.names, "time")))
    elif time and trained.form != "long":
        raise InputError(Setting("time_column"), " does not apply, since each row is a whole item.")
    stacked_by = next(iter(chosen.stacked_by or ()), trained.stacked_by)
    return replace(
        trained,
        ids=_ids(table, chosen, trained),
        time=list(time),
        label=optional(chosen.label, trained.label),
        group=optional(chosen.group, trained.group),
        values=list(values),
        patterns=patterns,
        stacked_by=stacked_by and table.find(stacked_by, f"{_TRAINED}."),
        events=trained.events and table.find(trained.events, f"{_TRAINED}."),
        missing=list(chosen.missing or ()),
        date_format=chosen.date_format or trained.date_format,
        window=chosen.window,
        max_gap=chosen.max_gap or trained.max_gap,
    )


def _warn_of_other_steps(steps: list[str], trained_ends: list[str]) -> None:
    """Times may start anywhere and wavelengths may not, but the names do not say which."""
    ends = [steps[0], steps[-1]]
    if list(map(step_number, ends)) != list(map(step_number, trained_ends)):
        warnings.warn(
            f"the steps run from {ends[0]} to {ends[1]}, but from {trained_ends[0]} to "
            f"{trained_ends[1]} in training. They are matched by their order, not by their names: "
            "spectra must be on the wavelengths of training.",
            stacklevel=2,
        )


def _ids(table: Table, chosen: Choices, trained: Layout) -> list[str]:
    if SOURCE in table.names:
        return [SOURCE]
    if chosen.ids is not None:
        return list(chosen.ids)
    if trained.form != "long":
        # Here ids only name the rows of the output.
        ids = [name for name in map(table.get, trained.ids) if name is not None]
        spare = [name for name in with_role(table.names, "id") if name not in trained.values]
        unique = [name for name in spare if table.n_distinct(name) == len(table)]
        return ids if ids and len(ids) == len(trained.ids) else unique[:1]
    if chosen.window and not any(map(table.get, trained.ids)):
        # A new recording need not say whose it is; times that start again are refused later.
        trained = replace(trained, ids=[SOURCE], skipped={})
    spare = with_role(table.names, "id") + with_role(table.names, "group")
    if trained.ids[:1] != [SOURCE]:
        return _needed(table, trained.ids, "id_column", spare)
    for name in spare:
        if name not in (*trained.values, *trained.skipped) and table.n_distinct(name) > 1:
            cause = f"the model takes a table for one item, but {name!r} has several values."
            raise InputError(cause, ways=[{"id_column": name}, {"id_column": NONE}])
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
    label_is_gone = bool(label) and not labelled

    def moved(names: list[str]) -> list[str]:
        numbers = [int(name) for name in names if name != SOURCE]
        return [str(n - 1 if label_is_gone and n > label else n) for n in numbers]

    ids = [SOURCE] if trained.ids == [SOURCE] else moved(trained.ids)
    group = moved([trained.group] if trained.group else [])
    values, covariates = moved(trained.values), moved(trained.covariates)
    if trained.form in ("wide", "letters") and "not chosen" not in trained.skipped.values():
        skipped = moved([name for name, why in trained.skipped.items() if why != "empty"])
        taken = {*ids, *group, *skipped, *covariates, *chosen.names, REST}
        if labelled:
            taken.add(place)
        values = [name for name in table.names if name not in taken]
    elif width != (before - 1 if label_is_gone else before) and not chosen.values:
        raise input_error(
            _other_width(width, before), "Give the numbers of the values with {columns}."
        )
    return replace(
        trained,
        ids=ids,
        time=moved(trained.time),
        label=place if labelled else None,
        group=next(iter(group), None),
        values=values,
        events=trained.events and moved([trained.events])[0],
        covariates=covariates,
        categories=moved(trained.categories),
    )


def _has_label(table: Table, trained: Layout, place: str) -> bool:
    width, before = len(table.names), trained.n_columns or 0
    if table.get(place) is None:
        return False
    labels = set(as_labels(set(table.text(place))).tolist())
    known = labels <= set(trained.classes)
    if trained.form not in ("wide", "letters"):
        return width >= before
    if table.kind(place) != "number":
        return known or trained.form == "wide" or width == before
    fractions = not is_whole(table.numbers(place))
    if fractions and trained.classes and not any("." in label for label in trained.classes):
        return False
    if width == before or (known and width != before - 1):
        return True
    if width == before - 1 and not (
        known and len(labels) > 1 and _rest_has_fractions(table, place)
    ):
        return False
    ways: list[Way] = [{"label_column": place}, {"label_column": NONE}]
    raise InputError(_other_width(width, before), ways=ways)


def _other_width(width: int, before: int) -> str:
    return (
        f"there is no header, and there are {width} columns where the training data had {before}."
    )


def _rest_has_fractions(table: Table, place: str) -> bool:
    names = [n for n in table.names if n != place and table.kind(n) == "number"][:20]
    return not all(is_whole(table.numbers(name)) for name in names)
