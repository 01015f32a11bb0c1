"""Scores by finite differences, with a step and an error estimate for each item and parameter.

The central difference D(h) = (ℓ(θ + h) − ℓ(θ − h)) / 2h has an error in even powers of h. Steps
shrink until Richardson's extrapolation of the last three agrees with that of the last two. A
parameter's units are not known, so a step that barely moves ℓ is first made larger.
"""

from collections.abc import Callable

import numpy as np

from .._utils.types import Array

# The log-likelihoods of some of the items, with the parameter set to a value.
Profile = Callable[[float, Array], Array]

_FIRST_STEP = 2.0**-7
_GROWTH, _MOST_GROWTHS = 64.0, 8
# Not a ratio of small integers, so that coarsely rounded values cannot agree by chance.
_SHRINKAGE, _MOST_SHRINKAGES = np.e, 60
# Fractions of the slope's natural size: the error aimed for, and the most that is accepted.
_WANTED, _TOLERATED = 1e-9, 1e-6
# Fractions of |ℓ|: its rounding error, and the least change that a first step should make.
_ROUNDING, _FAINT = 8e-15, 1e-7
# In nats. A step with a larger second difference has left the neighbourhood of θ.
_LARGEST_BEND = 0.1


def slopes(profile: Profile, value: float, base: Array) -> Array:
    """The derivative at `value` for each item, or NaN where it cannot be found.

    `base` holds the log-likelihoods there.
    """
    derivatives = np.zeros(len(base))
    rows = np.arange(len(base))
    step = max(_FIRST_STEP, 2.0**-30 * abs(value))
    with np.errstate(all="ignore"):
        for growths_left in range(_MOST_GROWTHS, -1, -1):
            step = (value + step) - value
            sides = np.array([profile(value + step, rows), profile(value - step, rows)])
            change = np.abs(sides - base[rows]).max(axis=0)
            faint = (change > 0) & (change < _FAINT * (1 + np.abs(base[rows]))) & (growths_left > 0)
            # An item that does not depend on the parameter keeps its 0.
            ready = ~faint & (change != 0)
            if ready.any():
                chosen = rows[ready]
                derivatives[chosen] = _extrapolated(
                    profile, value, step, chosen, base[chosen], sides[:, ready]
                )
            rows = rows[faint]
            if not len(rows):
                break
            step *= _GROWTH
    return derivatives


def _extrapolated(
    profile: Profile, value: float, step: float, rows: Array, base: Array, sides: Array
) -> Array:
    """Shrink the step, from one whose two `sides` are known."""
    best, least = np.full(len(rows), np.nan), np.full(len(rows), _TOLERATED)
    rounding = _ROUNDING * (1 + np.abs(base))
    pending = np.ones(len(rows), bool)
    step_before = step_first = np.nan
    slope_before = fourth_before = bend_before = bend_first = rough = np.full(len(rows), np.nan)
    for _ in range(_MOST_SHRINKAGES):
        slope = (sides[0] - sides[1]) / (2 * step)
        bend = np.abs(sides.sum(axis=0) - 2 * base)
        fourth = slope + (slope - slope_before) / ((step_before / step) ** 2 - 1)
        correction = (fourth - fourth_before) / ((step_first / step) ** 2 - 1)
        change = np.abs(sides - base).max(axis=0)
        near = pending & _is_near((bend_first, bend_before, bend), rounding + _FAINT * change)
        # The root of the curvature is the typical size of a score, also where this one is 0.
        error = np.abs(correction) / (np.abs(fourth) + np.sqrt(bend) / step)
        # A smaller step cannot help once the error is rounding. But if a slope that was taking
        # shape has vanished instead, ℓ is a staircase.
        rough = np.where(np.abs(slope - slope_before) < 0.1 * np.abs(slope), slope, rough)
        vanished = (change == 0) & (np.abs(rough) * step > rounding)
        resolved = near & (np.abs(correction) * step <= rounding) & ~vanished
        better = resolved | (near & (error < least))
        best[better], least[better] = (fourth + correction)[better], error[better]
        pending &= ~(resolved | vanished | (least < _WANTED))
        step_first, step_before, step = step_before, step, (value + step / _SHRINKAGE) - value
        if not (pending.any() and step):
            break
        slope_before, fourth_before, bend_first, bend_before = slope, fourth, bend_before, bend
        sides = np.full((2, len(rows)), np.nan)
        sides[:, pending] = [profile(value + h, rows[pending]) for h in (step, -step)]
    return best


def in_single_precision(values: Array) -> bool:
    """Whether all are float32 numbers. Round ones, such as 2.5, are that without any rounding."""
    with np.errstate(over="ignore"):
        return bool((values == values.astype(np.float32)).all() and (values * 64 % 1).any())


def _is_near(bends: tuple[Array, Array, Array], noise: Array) -> Array:
    """Whether second differences shrink as a power of the step: h² if ℓ is smooth, h at a kink.

    Slopes alone can also agree far from θ, such as where a state has been moved out of use.
    """
    first, middle, last = bends
    steady = np.abs(first * last - middle**2) <= 0.05 * middle**2 + 3 * noise * (first + noise)
    return steady & (last <= 0.6 * middle + noise) & (last < _LARGEST_BEND + noise)
