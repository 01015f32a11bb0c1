"""EDF and BDF recordings, as tables with a row for each sample."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._utils.extras import require
from ..._utils.outputs import require_memory
from ...storage.files import FilePath, suffix_of
from ...storage.streams import open_bytes
from ...tables.layout import TRIGGERS
from ...tables.table import Table
from .options import Options

SUFFIXES = (".edf", ".bdf")
_TIME = "time"


def edf_table(path: FilePath, options: Options) -> Table:
    """At the highest rate among the channels in use. A slower one holds each of its values."""
    signals = _signals(path)
    fastest = max(len(signals[name].digital) for name in _in_use(list(signals), options))
    require_memory(8 * fastest * (len(signals) + 1), f"A recording of {fastest:,} samples")
    samples, first = np.arange(fastest), next(iter(signals.values()))
    columns = {_TIME: samples / (first.sampling_frequency * fastest / len(first.digital))}
    for name, signal in signals.items():
        columns[name] = signal.data[samples * len(signal.digital) // fastest]
    table = Table(pd.DataFrame(columns))
    table.units = {name: _unit(signal) for name, signal in signals.items()}
    return table


def rates_in(path: FilePath, channels: list[str]) -> str:
    """Such as "256 Hz; 1 Hz (SpO2)", for a summary."""
    rates = {name: signal.sampling_frequency for name, signal in _signals(path).items()}
    highest, *slower = sorted({rates[name] for name in channels if name in rates}, reverse=True)
    held = (", ".join(n for n in channels if rates.get(n) == rate) for rate in slower)
    notes = (f"; held from {rate:g} Hz: {names}" for rate, names in zip(slower, held, strict=True))
    return f"{highest:g} Hz{''.join(notes)}"


def _signals(path: FilePath) -> dict[str, Any]:
    """By their labels, without the annotations."""
    edfio, is_bdf = require("edfio", "edf"), suffix_of(path) == ".bdf"
    with open_bytes(Path(path)) as stream:
        content = stream.read()
    # The two formats differ in the width of a sample, so the wrong one would read noise.
    if content[:1] != (b"\xff" if is_bdf else b"0"):
        raise ValueError(f"it does not start as {'a BDF' if is_bdf else 'an EDF'} file does.")
    try:
        with warnings.catch_warnings(record=True, action="always") as faults:
            read = edfio.read_bdf if is_bdf else edfio.read_edf
            recording = read(content, header_encoding="latin-1")
            is_continuous = recording.is_continuous
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise ValueError(f"the file is truncated or damaged ({error}).") from error
    # A recorder that never closed the file leaves −1 for the number of records.
    if faults and content[236:244].strip() != b"-1":
        raise ValueError(f"the file is truncated or damaged ({faults[0].message})")
    if not is_continuous:
        raise ValueError("it is a discontinuous recording (EDF+D); save each part as a file.")
    signals: dict[str, Any] = {}
    for signal in (signal for signal in recording.signals if len(signal.digital)):
        name = TRIGGERS if is_bdf and signal.label == "Status" else signal.label.strip()
        while name in (*signals, _TIME):
            name += "'"
        signals[name] = signal
    if not signals:
        raise ValueError("it holds no signals.")
    return signals


def _in_use(names: list[str], options: Options) -> list[str]:
    header = Table(pd.DataFrame(columns=[_TIME, *names]))
    chosen = options.choices
    wanted = header.matching(chosen.values or options.trained.values) or names
    skipped = header.matching(chosen.skipped or ())
    return [name for name in wanted if name in names and name not in skipped] or names


def _unit(signal: Any) -> str:
    return str(signal.physical_dimension).strip().replace("µ", "u").lower()
