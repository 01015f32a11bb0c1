"""The channels that a small chain observes: which, how they are derived, and their scales."""

from functools import cache, partial

import numpy as np
from scipy.special import ndtr, ndtri

from ..._utils.declared import Declared, declared, require_match, shaped
from ..._utils.rules import Counts, Finite, Natural
from ..._utils.types import Array
from ...recursions.differences import plan_differences
from ...recursions.small_chain.quantiles import medians_and_factors, quantile_transforms
from ...recursions.small_chain.rows import Derivation, Rows, Sequences, derive

_KNOTS, _QUANTILE_POINTS = 24, 2048
# A derived row that varies by less than this, in its channel's deviations, holds only rounding.
_CONSTANT = 1e-6


@declared("Derived")
class Derived(Declared):
    """The settings, in the order in which they apply.

    `differences` are pairs of an order and a dilation, as in `views.Differences`. Ranking is as in
    `views.RankNormalizer`, and `timed` as `views.TimeChannel`.
    """

    channels: list[Natural]
    standardised: bool = False
    ranked_before: bool = False
    differences: list[Counts] | None = None
    keep_values: bool = True
    ranked_after: bool = False
    timed: bool = False

    def sources(self) -> list[int]:
        """The channel from which each row comes, but for the time."""
        repeats = len(self.differences or [])
        return self.channels * (repeats + 1 if self.keep_values else repeats)


@declared("Scales")
class Scales(Declared):
    """What is learned of the rows before and after the differences, as `Derivation` holds it.

    `inputs` and `outputs` are centres and factors, and the knots are those of quantile transforms.
    """

    inputs: Finite = shaped(2, "channels")
    input_knots: Finite = shaped("channels", "input knots", 2)
    output_knots: Finite = shaped("rows", "output knots", 2)
    outputs: Finite = shaped(2, "rows")

    def compiled(self, derived: Derived) -> Derivation:
        count, size = len(derived.channels), len(derived.sources())
        sized = (len(self.input_knots), len(self.output_knots)) == (count, size)
        require_match(sized, f"its scales are not those of {count} channels and {size} rows")
        single = partial(np.ascontiguousarray, dtype=np.float32)
        pairs = tuple(map(tuple, derived.differences or []))
        differences, rows = plan_differences(count, pairs, derived.keep_values)
        return Derivation(
            np.array(derived.channels, np.int64), np.ascontiguousarray(self.inputs, np.float64),
            bool(derived.standardised), single(self.input_knots), differences, rows,
            single(self.output_knots), single(self.outputs), bool(derived.timed),
            int(differences[:, 1:].max(initial=0)),
        )  # fmt: skip


def learn_scales(
    derived: Derived, values: Array, firsts: Array, lengths: Array, rng: np.random.Generator
) -> tuple[Scales, Rows]:
    """The scales from a sample of these sequences' steps, and their rows end to end."""
    count, size = len(derived.channels), len(derived.sources())
    sequences, ends = Sequences.of(firsts, lengths), lengths.cumsum()
    steps = np.sort(rng.integers(ends[-1], size=min(_QUANTILE_POINTS, 4 * ends[-1])))
    places = steps + (firsts + lengths - ends)[ends.searchsorted(steps, "right")]
    inputs = medians_and_factors(np.sort(values[places[:, None], derived.channels].T.copy()), 0.0)
    before, after = np.zeros((count, 0, 2)), np.zeros((size, 0, 2))
    plan = Scales(inputs, before, after, np.array([[0.0] * size, [1.0] * size])).compiled(derived)
    grid = _gaussian_grid(len(steps))

    def sample(rows: Array) -> Array:
        return np.sort(rows.take(steps, axis=1))

    if derived.ranked_before:
        unscaled = plan.output_scales[:, :count].copy()
        bare = plan._replace(outputs=np.arange(count), output_scales=unscaled, timed=False)
        channels = sample(derive(bare, values, sequences).values)
        plan = plan._replace(input_knots=quantile_transforms(channels, *grid))
    rows = derive(plan, values, sequences)
    if derived.ranked_after:
        plan = plan._replace(output_knots=quantile_transforms(sample(rows.values[:size]), *grid))
        rows = derive(plan, values, sequences)
    untimed = rows.values[:size]
    outputs = medians_and_factors(sample(untimed).astype(np.float64), _CONSTANT).astype(np.float32)
    untimed -= outputs[0, :, None]
    untimed *= outputs[1, :, None]
    return Scales(inputs, plan.input_knots, plan.output_knots, outputs), rows


@cache
def _gaussian_grid(count: int) -> tuple[Array, Array]:
    """Knots are even on the Gaussian's axis, so that the tails are followed too."""
    scores = np.linspace(1, -1, _KNOTS) * ndtri(0.5 / count)
    return ndtr(scores), scores
