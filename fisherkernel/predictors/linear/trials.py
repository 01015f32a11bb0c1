"""Members that suit only some data are kept as far as they lower the held-out error."""

import numpy as np

from ..._utils.types import Array
from ...kinds.members import Trial
from .ridge import held_out_errors

# A family's kernel is tried at these multiples of the size of all the rest.
_SIZES = 0.04, 0.2, 1.0, 5.0, 25.0
# At this multiple the rest no longer hides a weak signal among the family's own features.
_ALONE = 1000.0


def trial_gains(
    kernel: Array,
    candidates: list[tuple[Trial, Array]],
    targets: Array,
    groups: Array,
    cells: Array,
) -> list[float]:
    """The factor with which each candidate joins the kernel, in turn; 0 if it does not."""
    errors, gains = held_out_errors(kernel, targets, groups), []
    for trial, candidate in candidates:
        best_gain, least = 0.0, errors
        # The sizes of a run rise for as long as the error falls.
        for run in [_SIZES, [_ALONE]] if trial.alone else [_SIZES]:
            for size in run if candidate.any() else ():
                gain = size * (np.trace(kernel) or 1) / np.trace(candidate)
                tried = held_out_errors(kernel + gain * candidate, targets, groups)
                if tried.sum() >= least.sum():
                    break
                best_gain, least = gain, tried
        falls = np.bincount(cells, errors - least)
        if falls.sum() <= trial.standard_errors * np.sqrt(falls @ falls):
            best_gain, least = 0.0, errors
        kernel, errors = kernel + best_gain * candidate, least
        gains.append(best_gain)
    return gains
