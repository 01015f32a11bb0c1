"""A file's format, from its name."""

import re
from pathlib import Path

from ...audio.sounds import SUFFIXES as SOUNDS
from ...image.pictures import SUFFIXES as PICTURES
from ...storage.bundles import HDF5, PICKLE_REFUSAL, PICKLES
from ...storage.files import suffix_of
from ...storage.streams import open_text
from .edf import SUFFIXES as SIGNALS

# Where data comes in several formats, the earliest here is read.
_SUFFIXES = {
    "ts": ".ts",
    "fasta": ".fasta .fa .faa .fas .ffn .fna .fsa .mfa .afa .pep",
    "fastq": ".fastq .fq",
    "npz": ".npz",
    "mat": ".mat",
    "table": ".tsv .csv .psv .tab .data .dat .parquet .pq .xlsx .xlsm",
    "text": ".txt",
    "npy": ".npy",
    "fvecs": ".fvecs",
    "tensors": " ".join([*HDF5, ".safetensors"]),
    "edf": " ".join(SIGNALS),
    "picture": " ".join(PICTURES),
    "sound": " ".join(SOUNDS),
    # What lies beside data, and is not data.
    "note": ".db .html .ini .json .md .names .pdf .xml .rst .yaml .yml .log .py .ipynb .r .sh "
    ".docx .md5 .fai .gzi .dict .arff .zip .tar .fk .part",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_NOTE_NAMES = re.compile(
    r"(read_?me|licen[cs]e|copying|notice|citation|authors|changelog|makefile|source|notes?|"
    r"_success|_(common_)?metadata|_(committed|started)_\d+|(md5|sha\d+)sums?|icon\r?)(\.txt)?",
    re.IGNORECASE,
)
ONE_ITEM = ("picture", "npy", "fvecs", "tensors", "sound", "edf")
TABLES = ("table", "text")
# Only its content says what such a file holds.
VAGUE = ("text", "bare")


def format_of(path: Path) -> str:
    """A key of `_SUFFIXES`, "bare" if there is no suffix, or else "unknown"."""
    if _NOTE_NAMES.fullmatch(path.name) or path.name.startswith("~$"):
        return "note"
    suffix = suffix_of(path)
    return _FORMATS.get(suffix, "unknown") if suffix.strip(".0123456789") else "bare"


def preference(path: Path) -> int:
    return list(_FORMATS).index(suffix_of(path)) if suffix_of(path) in _FORMATS else len(_FORMATS)


def format_of_text(path: Path, encoding: str | None) -> str:
    """The format of a file whose suffix, such as `.txt`, does not give it."""
    with open_text(path, encoding) as file:
        lines = [line.strip() for line in file.read(1 << 14).splitlines() if line.strip()]
    if any(re.match(r"@(data|problemname|classlabel)\b", line.lower()) for line in lines):
        return "ts"
    if lines and lines[0].startswith("@") and any(line.startswith("+") for line in lines):
        return "fastq"
    return "fasta" if any(line.startswith(">") for line in lines[:10]) else "table"


def refusal(path: Path) -> ValueError:
    if suffix_of(path) in PICKLES:
        return ValueError(f"{path.name}: {PICKLE_REFUSAL}")
    known = " ".join(suffixes.split()[0] for suffixes in list(_SUFFIXES.values())[:11])
    return ValueError(
        f"the suffix of {path.name} is not one of {known} .xlsx .safetensors, a picture's or a "
        "sound's. If it is a table of text, rename it to end in .csv."
    )
