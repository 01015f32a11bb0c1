"""The command that scores variants."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.threads import workers
from .._utils.types import Array
from ..data.collection import ItemError
from ..io import load
from ..io.files import suffix_of
from ..io.readers.variants import Variants, read_pairs, read_vcf
from .destinations import require_writable
from .messages import tell
from .options import Running
from .output import write_tsv


def variants(
    model: Path, reference: Path, changes: Path, destination: Path | None, flank: int | None,
    encoding: str | None, running: Running,
) -> None:  # fmt: skip
    require_writable([destination], [model, reference, changes])
    estimator = load(model)
    if not hasattr(estimator, "mutagenesis") or estimator.kind_ not in ("symbols", "protein"):
        raise ValueError("The model is not a classifier or regressor of DNA, RNA or proteins.")
    found = _read(estimator, reference, changes, flank, encoding)
    with workers(running.jobs, running.shows_progress):
        before, after = (
            _decisions(estimator, own, found.names, side)
            for own, side in [(found.references, "reference"), (found.alternatives, "alternative")]
        )
    labels = list(getattr(estimator, "classes_", [""] * before.shape[1]))[-before.shape[1] :]

    def rows() -> Iterator[list[Any]]:
        yield [*found.header, "label", "reference", "alternative", "effect"]
        for fields, olds, news in zip(found.fields, before, after, strict=True):
            for label, old, new in zip(labels, olds, news, strict=True):
                yield [*fields, str(label), *(f"{value:.6g}" for value in (old, new, new - old))]

    write_tsv(destination, rows())


def _read(
    estimator: Any, reference: Path, changes: Path, flank: int | None, encoding: str | None
) -> Variants:
    if suffix_of(reference) == ".vcf":
        raise ValueError("Give the FASTA file first, and the VCF after it.")
    if suffix_of(changes) != ".vcf":
        if flank is not None:
            raise ValueError("--flank applies to a VCF; pairs of sequences are scored whole.")
        return read_pairs(reference, changes, encoding)
    if estimator.alphabet_ is None or estimator.alphabet_.name == "protein":
        raise ValueError("A VCF needs a model that was fitted to DNA or RNA, in format 2 or later.")
    if estimator.strands_ != "both":
        tell("warning: the model reads one strand, and is given the FASTA file's own.")
    flank = flank or max(estimator.length_ // 2, 1)
    found = read_vcf(changes, reference, flank, encoding)
    tell(f"Read {changes}: {len(found.names):,} alleles, with {flank} bases on each side.")
    if found.skipped:
        count, first = len(found.skipped), found.skipped[0]
        tell(f"warning: left out {count:,} whose ALT is no sequence; the first is {first}.")
    return found


def _decisions(estimator: Any, sequences: list[str], names: list[str], side: str) -> Array:
    """(variants, outputs). The alleles of one site share their reference, which is scored once."""
    places = {sequence: index for index, sequence in enumerate(dict.fromkeys(sequences))}
    decide = getattr(estimator, "decision_function", estimator.predict)
    try:
        decisions = np.reshape(decide(list(places)), (len(places), -1))
    except ItemError as error:
        name = names[sequences.index(list(places)[error.index])]
        raise ValueError(f"The {side} of {name} {error.problem}") from error
    return decisions[[places[sequence] for sequence in sequences]]
