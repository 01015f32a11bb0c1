"""The command that scores variants."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator

from .._utils.errors import InputError
from .._utils.threads import workers
from .._utils.types import Array
from ..data.chunks import runs
from ..data.collection import ItemError
from ..evaluation.tasks import require_method, task_of
from ..io import load
from ..io.readers.variants import Variants, is_vcf, read_pairs, read_vcf
from ..kinds.base import kind_named
from ..storage.files import suffix_of
from .destinations import require_writable
from .indels import Comparison, at_one_length, compared
from .messages import tell
from .options import Running
from .output import write_tsv

# Variants are scored this many at a time, since an indel has several windows.
_BLOCK = 10_000


def variants(
    model: Path, reference: Path, changes: Path, destination: Path | None, flank: int | None,
    encoding: str | None, running: Running,
) -> None:  # fmt: skip
    require_writable([destination], [model, reference, changes])
    estimator = load(model)
    require_method(estimator, "mutagenesis", "is not a classifier or regressor of sequences")
    if not kind_named(estimator.kind_).symbolic:
        raise ValueError("The model is not a classifier or regressor of DNA, RNA or proteins.")
    calls = _read(estimator, reference, changes, flank, encoding)
    with workers(running.jobs, running.shows_progress):
        blocks = [_decisions(estimator, calls, rows) for rows in runs(len(calls.names), _BLOCK)]
    before, after = np.concatenate(blocks, axis=1)
    n_outputs = before.shape[1]
    # Two classes have one decision, which is for the second.
    labels = task_of(estimator).classes(estimator)[-n_outputs:] or [""] * n_outputs

    def rows() -> Iterator[list[str]]:
        yield [*calls.header, "label", "reference", "alternative", "effect"]
        for fields, olds, news in zip(calls.fields, before, after, strict=True):
            for label, old, new in zip(labels, olds, news, strict=True):
                yield [*fields, str(label), *(f"{value:.6g}" for value in (old, new, new - old))]

    write_tsv(destination, rows())


def _read(
    estimator: BaseEstimator,
    reference: Path,
    changes: Path,
    flank: int | None,
    encoding: str | None,
) -> Variants:
    if suffix_of(reference) == ".vcf":
        raise ValueError("Give the FASTA file first, and the VCF after it.")
    reads_bases = estimator.alphabet_ is not None and estimator.alphabet_.name != "protein"
    if not is_vcf(changes, encoding):
        if flank is not None:
            raise ValueError("--flank applies to a VCF; pairs of sequences are scored whole.")
        pairs = read_pairs(reference, changes, encoding)
        if reads_bases and list(map(len, pairs.references)) != list(map(len, pairs.alternatives)):
            tell(
                "warning: some pairs differ in length, which alone changes a decision. "
                "Indels that are given as a VCF are compared at one length."
            )
        return pairs
    if not reads_bases:
        raise ValueError("A VCF needs a model that was fitted to DNA or RNA, in format 2 or later.")
    if estimator.strands_ != "both":
        tell("warning: the model reads one strand, and is given the FASTA file's own.")
    flank = flank or max(estimator.length_ // 2, 1)
    calls = read_vcf(changes, reference, flank, encoding)
    tell(f"Read {changes}: {len(calls.names):,} alleles, with {flank} bases on each side.")
    if calls.skipped:
        tell(
            f"warning: left out {len(calls.skipped):,} whose ALT is no sequence; "
            f"the first is {calls.skipped[0]}."
        )
    return calls


def _comparison(calls: Variants, index: int, width: int) -> Comparison:
    reference, alternative = calls.references[index], calls.alternatives[index]
    if index in calls.surroundings:
        return at_one_length(reference, alternative, calls.surroundings[index], width)
    return Comparison([[reference]], [[alternative]])


def _decisions(estimator: BaseEstimator, calls: Variants, indices: Array) -> Array:
    """(2, variants, outputs), for the reference and the alternative."""
    comparisons = [_comparison(calls, index, estimator.length_) for index in indices.tolist()]
    # The alleles of one site share their reference, which is scored once.
    sources: dict[str, str] = {}
    for index, comparison in zip(indices, comparisons, strict=True):
        for side, draws in zip(Comparison._fields, comparison, strict=True):
            for window in chain.from_iterable(draws):
                sources.setdefault(window, f"The {side} of {calls.names[index]}")
    try:
        decisions = task_of(estimator).decisions(estimator, list(sources))
    except ItemError as error:
        raise InputError(f"{list(sources.values())[error.index]} ", *error.problem) from error
    by_window = dict(zip(sources, decisions, strict=True))

    def decided(draws: list[list[str]]) -> Array:
        return np.array([[by_window[window] for window in parts] for parts in draws])

    pairs = [compared(decided(before), decided(after)) for before, after in comparisons]
    return np.stack(pairs, axis=1)
