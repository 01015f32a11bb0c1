"""Profiles from pyhmmer: read from files, or built from sequences and alignments."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..._utils.extras import require
from ..._utils.files import open_binary
from ..._utils.types import Array
from ...data.alphabet import Alphabet, biological_kind
from ...data.collection import Listed
from ...data.containers import as_items
from ...data.symbols import count_symbols

# The file of an alignment, or its aligned strings.
Alignment = str | os.PathLike[str] | Sequence[str]

_EASEL_NAMES = {"protein": "amino", "dna": "dna", "rna": "rna"}
# Building also calibrates E-values, which are not used here, by simulation.
_BRIEF_CALIBRATION = {"EmN": 10, "EvN": 10, "EfN": 10, "EmL": 20, "EvL": 20, "EfL": 20}


@dataclass
class Profile:
    """Probabilities: match emissions (M, V), and transitions (M + 1, 7) in HMMER's order."""

    name: str
    alphabet: str
    emissions: Array
    transitions: Array
    accession: str | None = None


def _pyhmmer() -> ModuleType:
    return require("pyhmmer", "bio")


def _easel(alphabet: str) -> Any:
    return getattr(_pyhmmer().easel.Alphabet, _EASEL_NAMES[alphabet])()


def _kind(alphabet: Any) -> str:
    return "protein" if alphabet.is_amino() else "dna" if alphabet.is_dna() else "rna"


def _profile(hmm: Any) -> Profile:
    # Row 0 of the match emissions is a dummy.
    emissions = np.array(hmm.match_emissions, dtype=np.float64)[1:]
    transitions = np.array(hmm.transition_probabilities, dtype=np.float64)
    return Profile(hmm.name, _kind(hmm.alphabet), emissions, transitions, hmm.accession)


def background(alphabet: str) -> Array:
    frequencies = np.array(_pyhmmer().plan7.Background(_easel(alphabet)).residue_frequencies, float)
    return frequencies / frequencies.sum()


def read_profiles(path: str | os.PathLike[str]) -> Iterator[Profile]:
    try:
        with open_binary(path) as handle, _pyhmmer().plan7.HMMFile(handle) as profiles:
            yield from map(_profile, profiles)
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} cannot be read as HMMER3 profiles: {error}") from error


def _builder(alphabet: Any, **settings: str) -> tuple[Any, Any]:
    plan7 = _pyhmmer().plan7
    return plan7.Builder(alphabet, **_BRIEF_CALIBRATION, **settings), plan7.Background(alphabet)


def _build(msa: Any, architecture: str = "fast") -> Any:
    builder, null = _builder(msa.alphabet, architecture=architecture)
    msa.name = msa.name or "alignment"
    return builder.build_msa(msa, null)[0]


def sequence_kind(sequences: Sequence[str], setting: str) -> str:
    """The alphabet that `setting` means. What is not DNA or RNA is taken for protein."""
    if setting != "auto":
        return str(Alphabet.named(setting).name)
    counts = count_symbols(as_items(sequences))
    only_bases = set("".join(map(str, counts)).upper()) <= set("ACGTN")
    return biological_kind(counts) or ("dna" if only_bases else "protein")


def from_alignment(source: Alignment, alphabet: str, file_format: str | None) -> Profile:
    if isinstance(source, str | os.PathLike):
        name = Path(source).name
        with open_binary(source) as handle:
            text = handle.read().decode("utf-8-sig")
        if not file_format and name.lower().removesuffix(".gz").endswith(".a2m"):
            file_format = "a2m"
        file_format = file_format.lower() if file_format else None
    else:
        name, file_format = "the alignment", "afa"
        text = "".join(f">{index}\n{row}\n" for index, row in enumerate(source))
    try:
        data = io.BytesIO(text.strip().encode() + b"\n")
        with _pyhmmer().easel.MSAFile(data, file_format) as alignments:
            msa, *others = alignments
        if others:
            raise ValueError(f"it holds {1 + len(others)} alignments, and a profile needs one")
        kind = sequence_kind([sequence.sequence for sequence in msa.sequences], alphabet)
        # In A2M, upper case marks the match columns.
        architecture = "hand" if file_format == "a2m" else "fast"
        return _profile(_build(msa.digitize(_easel(kind)), architecture))
    except (ValueError, EOFError) as error:
        raise ValueError(f"{name} cannot be read as an alignment: {error}") from error


def _digital(sequences: Sequence[str], alphabet: str) -> list[Any]:
    easel, target = _pyhmmer().easel, _easel(alphabet)
    return [
        easel.TextSequence(name=str(index), sequence=text.upper()).digitize(target)
        for index, text in enumerate(sequences)
    ]


def _single(sequence: str, alphabet: str) -> Any:
    builder, null = _builder(_easel(alphabet))
    return builder.build(_digital([sequence], alphabet)[0], null)[0]


@cache
def substitutions(alphabet: str) -> Profile:
    """The profile of a sequence that holds each symbol once."""
    return _profile(_single("".join(Alphabet.named(alphabet).symbols), alphabet))


def from_sequence(sequence: str, alphabet: str) -> Profile:
    """HMMER's profile of one sequence: BLOSUM62 for protein, with fixed gap probabilities."""
    known, letters = substitutions(alphabet), Alphabet.named(alphabet)
    weights = letters.membership() * background(alphabet)
    rows = np.vstack([known.emissions, weights @ known.emissions / weights.sum(axis=1)[:, None]])
    codes = letters.pack(Listed([sequence])).values
    transitions = known.transitions[[0, *[1] * (len(codes) - 1), -1]]
    return Profile("sequence", alphabet, rows[codes], transitions)


def from_unaligned(sequences: Sequence[str], seed: str, alphabet: str, rounds: int) -> Profile:
    """Align the sequences to the seed's profile and build another, `rounds` times."""
    hmm, digital = _single(seed, alphabet), _digital(sequences, alphabet)
    for _ in range(rounds):
        hmm = _build(_pyhmmer().hmmalign(hmm, digital, digitize=True, trim=True, cpus=1))
    return _profile(hmm)
