"""The members that read single positions: of aligned series, and of mutational scans."""

from typing import Any

import numpy as np

from ..data.collection import Items
from ..data.numeric import count_channels
from ..data.scans import Scan
from ..encoders.positions import PositionalVector
from ..views import Averaged
from ..views.positions import Derivatives, Substitutions
from .members import Member, Trial

# Over all the channels, and for one.
_MOST_VALUES, _MOST_POSITIONS = 2048, 512
# If this fraction of the series have one length, none is stretched.
_OF_ONE_LENGTH = 0.8
# Spectra come in small sets, where no gain is certain. And the other members may be only noise.
_TRIAL = Trial("positions", standard_errors=0.5, alone=True)
# Most positions of a scan have few mutants, whose number should not set their weight.
_SCAN_VARIANCE_FLOOR = 10.0


def of_series(items: Items, allow_nan: bool) -> list[Member]:
    """It is on trial, since most series are not aligned."""
    length = int(np.median(items.lengths))
    n_positions = min(length, _MOST_POSITIONS, _MOST_VALUES // count_channels(items))
    if n_positions < 2:
        return []
    is_fixed = np.mean(items.lengths == length) >= _OF_ONE_LENGTH
    view = Derivatives(n_positions, length if is_fixed else None, allow_nan)
    return [Member([view], PositionalVector(), trial=_TRIAL)]


def of_scan(scan: Scan) -> list[Member]:
    """Where a sequence has changed, to which letter there, and to and from which anywhere."""

    def member(part: Any, weight: float, *views: Any) -> Member:
        name: Any = scan.alphabet.name
        substitutions = Substitutions(name, scan.text, part)
        return Member([substitutions, *views], PositionalVector(_SCAN_VARIANCE_FLOOR), weight)

    return [
        member("positions", 2.0),
        member("regions", 2.0),
        member("new letters", 1.0),
        member("new letters", 0.7, Averaged(len(scan.consensus))),
        member("old letters", 0.5, Averaged(len(scan.consensus))),
    ]
