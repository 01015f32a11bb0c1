"""Weigh an ensemble's members, and single columns that stand out, by what the targets show.

Let K = Σ w_m K_m be the kernel of a Gaussian process with noise α, and A = (K + α)⁻¹ Y. The
evidence is stationary in w_m where tr(Aᵀ K_m A) = tr((K + α)⁻¹ K_m), and the ratio of the two says
how far w_m should move. It is small for a member that only repeats the others. Two steps are
taken, not all: further ones fit the training set's noise.
"""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from ..._utils.threads import ordered_map
from ..._utils.types import Array
from ...duplicates.graphs import renumbered
from ...kinds.members import Trial
from .trials import trial_gains

_MOST_ITEMS, _KERNEL_VALUES = 1000, 4e7
_STEPS, _STRIDE, _LARGEST_RATIO = 2, 2, 30.0
_NOISES = np.logspace(-3, 3, 19)
# In standard deviations of chance: one member's agreement, and the range of the best of all.
_CHANCE_LEVEL, _CHANCE_OF_THE_BEST, _CERTAIN = 2.0, 4.0, 7.0
# Noise makes a column stand out in fewer than one in this many fits.
_FALSE_ALARMS = 200
# The part of the kernel that the columns which stand out begin with.
_STANDOUT_FRACTION = 0.05


def column_gains(
    features: Array,
    columns: list[slice],
    sparse: Array,
    targets: Array,
    cells: Array,
    trials: list[Trial | None],
    groups: Array,
) -> Array:
    """A factor for each column's part of the kernel, which leaves the kernel's size as it is.

    The features are centred. `sparse` marks the columns that may stand out. Rows of one
    cell are not independent. `trials` has an entry for each member.
    """
    targets = targets - targets.mean(axis=0)
    standouts = _standouts(features, np.flatnonzero(sparse), targets, cells)
    if not targets.any() or (len(columns) == 1 and not standouts.any()):
        return np.ones(features.shape[1])
    # Rows with unusual targets say the most, so that a rare class is not sampled away.
    keys = np.random.default_rng(0).exponential(size=len(features))
    most = min(_MOST_ITEMS, int(np.sqrt(_KERNEL_VALUES / len(columns))))
    rows = np.sort(np.argsort(keys / (np.linalg.norm(targets, axis=1) + 1e-12))[:most])

    def sampled(block: Array) -> Array:
        if len(rows) == len(block):
            return block
        block = block.T.take(rows, axis=1).T
        return block - block.mean(axis=0)

    chosen, targets, cells = np.flatnonzero(standouts), targets[rows], renumbered(cells[rows])
    targets -= targets.mean(axis=0)
    blocks = [features[:, span] for span in columns]
    blocks.append(features[:, chosen] * np.sqrt(standouts[chosen]).astype(np.float32))
    kernels = np.empty((len(blocks), len(rows), len(rows)), np.float32)
    ideal, totals = (targets @ targets.T).astype(np.float32), _totals_by(cells)

    def fill_kernel(index: int) -> float:
        block = sampled(blocks[index])
        return _agreement(np.matmul(block, block.T, out=kernels[index]), ideal, totals)

    scores = np.array(list(ordered_map(fill_kernel, range(len(blocks)), eager=True)))
    weighed = np.array([trial is None for trial in [*trials, None]])
    gains = _kernel_gains(kernels, scores, targets, cells, weighed)
    if any(trials):
        gains = _after_trials(kernels, gains, trials, scores, targets, groups[rows], cells)
    sizes = [span.stop - span.start for span in columns]
    return np.repeat(gains[:-1], sizes) + gains[-1] * standouts


def _after_trials(
    kernels: Array, gains: Array, trials: list[Trial | None], scores: Array, targets: Array,
    groups: Array, cells: Array,
) -> Array:  # fmt: skip
    """The gains with those of the families on trial, of which the most promising goes first."""
    by_name = {trial.name: trial for trial in trials if trial}
    families = np.array([trial and trial.name for trial in [*trials, None]], object)
    names = [name for name in dict.fromkeys(families[np.argsort(-scores)]) if name]
    kernel = np.tensordot(gains.astype(np.float32), kernels, 1)
    candidates = [(by_name[name], kernels[families == name].sum(axis=0)) for name in names]
    sizes = np.trace(kernels, axis1=1, axis2=2, dtype=np.float64)
    tried = gains.copy()
    if len(np.unique(groups)) > 1:
        by_family = trial_gains(kernel, candidates, targets, renumbered(groups), cells)
        for name, gain in zip(names, by_family, strict=True):
            tried[families == name] = gain
    return tried * (gains @ sizes or sizes.sum()) / (tried @ sizes or 1)


def z_squares(table: Array, targets: Array, cells: Array) -> Array:
    """For each column x, the larger z² of its tie to a target y, and of that of x².

    z = Σ_c s_c / √(Σ_c s_c²) for the cells' sums s of x·y. What the choice among several targets
    gives by chance is taken off. Rows past the targets have no label.
    """
    targets, totals = targets - targets.mean(axis=0), _totals_by(cells)
    centred = table[: len(targets)] - table[: len(targets)].mean(axis=0)
    largest = np.zeros(table.shape[1])
    for terms in (centred, centred**2 - centred.var(axis=0)):
        for target in targets.T:
            sums = totals @ (terms * target[:, None])
            squares = sums.sum(axis=0) ** 2 / (np.einsum("ij,ij->j", sums, sums) + 1e-12)
            largest = np.maximum(largest, squares)
    # Two classes have one target between them.
    return np.maximum(largest - 2 * np.log(max(targets.shape[1] - 1, 1)), 0)


def _standouts(features: Array, candidates: Array, targets: Array, cells: Array) -> Array:
    """Gains for the columns whose tie to a target is beyond what the best one gets by chance."""
    gains = np.zeros(features.shape[1])
    threshold = 2 * np.log(_FALSE_ALARMS * max(len(candidates), 1) * targets.shape[1])
    # z = Σ_c s_c / √(Σ_c s_c²) for the cells' sums s of x·y, which holds for heavy tails too.
    totals = _totals_by(cells)
    typical = (totals @ targets / np.maximum(np.bincount(cells), 1)[:, None]).astype(np.float32)
    for columns in np.array_split(candidates, len(candidates) // 1024 + 1):
        block = features[:, columns]
        sums = totals @ block
        variances = np.einsum("ij,ij->j", block, block) / len(block)
        squares = ((typical.T @ sums) ** 2 / ((typical**2).T @ sums**2 + 1e-30)).max(axis=0)
        gains[columns] = np.maximum(squares - threshold, 0) / (variances + 1e-30)
    chosen = np.flatnonzero(gains)
    return gains * _STANDOUT_FRACTION / (gains[chosen] @ features[:, chosen].var(axis=0) or 1)


def _kernel_gains(
    kernels: Array, scores: Array, targets: Array, cells: Array, weighed: Array
) -> Array:
    """The kernels that are not `weighed` get 0."""
    sizes = np.trace(kernels, axis1=1, axis2=2, dtype=np.float64) / len(targets)
    # Where nothing is beyond chance the labels do not shape the kernel, so noise stays noise.
    trust = np.interp(scores[weighed].max(), [_CHANCE_OF_THE_BEST, _CERTAIN], [0, 1])
    gains = weighed * (1 + np.maximum(scores - _CHANCE_LEVEL, 0)) ** (trust / 2)
    flat = kernels.reshape(len(kernels), -1)
    n_cells = cells.max() + 1
    # What the rows of a cell share is one more kernel, which is weighed but not used.
    alike = np.equal.outer(cells, cells).astype(float) if n_cells < len(cells) else None
    nuisance = 1.0
    # In large cells the evidence rewards what tells one cell from another, such as the subject.
    stride = _STRIDE * trust * min(2 * n_cells / len(cells), 1)
    for _ in range(_STEPS if trust else 0):
        gains /= gains @ sizes
        kernel = (gains.astype(np.float32) @ flat).reshape(kernels.shape[1:]).astype(np.float64)
        if alike is not None:
            kernel += nuisance * alike
        explained, expected = _evidence(kernel, targets)
        ratios = (flat @ explained.ravel() + 1e-30) / (flat @ expected.ravel() + 1e-30)
        gains *= np.clip(ratios, 1 / _LARGEST_RATIO, _LARGEST_RATIO) ** stride
        if alike is not None:
            nuisance *= (alike * explained).sum() / (alike * expected).sum()
    return gains * sizes[:-1].sum() / (gains @ sizes or 1)


def _agreement(kernel: Array, ideal: Array, totals: csr_array) -> float:
    """How far a kernel agrees with the targets' own, Y Yᵀ, in standard deviations of chance.

    Let S_gh be the sum of K ⊙ Y Yᵀ between cells g and h. If K says nothing about Y,
    z = Σ S_gh / √(2 Σ S_gh²) over g ≠ h is about standard normal.
    """
    agreement = kernel * ideal
    if totals.shape[0] < len(kernel):
        agreement = totals @ (totals @ agreement).T
    np.fill_diagonal(agreement, 0)
    flat = agreement.ravel()
    return float(flat.sum() / (np.sqrt(2 * (flat @ flat)) or 1))


def _totals_by(cells: Array) -> csr_array:
    """The matrix that adds up the rows of each cell."""
    return csr_array((np.ones(len(cells), np.float32), (cells, np.arange(len(cells)))))


def _evidence(kernel: Array, targets: Array) -> tuple[Array, Array]:
    """A Aᵀ and (K + α)⁻¹, at the α and the scale of the targets that the evidence prefers."""
    # A huge constant takes the mean out of the model; it becomes the last eigenvalue.
    values, vectors = eigh(kernel + 10.0 + np.abs(kernel).max(), overwrite_a=True, driver="evd")
    values, vectors = np.maximum(values[:-1], 0), vectors[:, :-1]
    projected = vectors.T @ targets
    variances = values + _NOISES[:, None]
    scales = (projected**2).sum(axis=1) @ (1 / variances.T) / len(values)
    best = (np.log(variances).mean(axis=1) + np.log(scales + 1e-300)).argmin()
    solved = vectors @ (projected / variances[best, :, None]) / np.sqrt(scales[best] or 1)
    half = (vectors / np.sqrt(variances[best])).astype(np.float32)
    return (solved @ solved.T).astype(np.float32), half @ half.T
