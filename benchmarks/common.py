"""What the benchmarks share: arguments, timing and data."""

import argparse
import gzip
import os
import time
from pathlib import Path

import numpy as np

from fisherkernel import split_lengths
from fisherkernel.io import read_ts


def parser(description):
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        if name in os.environ:
            raise SystemExit(f"Unset {name}: it slows the peers down.")
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=True, help="see docs/benchmarks.md")
    return arguments


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def race(contenders, rounds=5):
    """The best time of each, after a warm-up. They take turns, so that drift hits all alike."""
    for function in contenders.values():
        function()
    times = [{name: seconds(f) for name, f in contenders.items()} for _ in range(rounds)]
    return {name: min(round_[name] for round_ in times) for name in contenders}


def spoken_digits(data):
    archive = np.load(data / "series" / "fsdd_mfcc" / "digits.npz")
    return split_lengths(archive["X"].astype(np.float64), archive["lengths"]), archive["y"]


def pictures(data, name):
    """Paths, and the names of their folders."""
    paths = sorted((data / "images" / name).glob("*/*"))
    return paths, np.array([path.parent.name for path in paths])


def series_split(data, name):
    """Training items and labels, then test items and labels."""
    if name == "fsdd_mfcc":
        items, labels = spoken_digits(data)
        return items[::2], labels[::2], items[1::2], labels[1::2]
    folder = data / "series" / name
    train, test = (read_ts(next(folder.glob(f"*_{part}.ts*"))) for part in ("TRAIN", "TEST"))
    return train.items, train.labels, test.items, test.labels


def binding_sites(data, name, part):
    with gzip.open(data / "dna" / "binding" / f"{name}.{part}.fasta.gz", "rt") as lines:
        words = lines.read().split()
    return words[1::2], np.array([int(header[1:]) for header in words[::2]])


def splice_junctions(data):
    """Distinct windows, and their classes."""
    rows = [line.split(",") for line in (data / "dna" / "splice" / "splice.data").open()]
    labels = {window.strip(): label for label, _, window in rows}
    return list(labels), np.array(list(labels.values()))


def scop(data):
    """The domains, and for each family their roles: 1 and 2 train, 3 and 4 test, odd positive."""
    folder = data / "protein" / "scop153"
    records = (folder / "scop.1.53.1e-25.fasta").read_text().split("\n>")
    domains = np.array(["".join(record.splitlines()[1:]).upper() for record in records], object)
    header, *rows = (line.split() for line in (folder / "all_seq_fam_membership.txt").open())
    return domains, dict(zip(header[1:], np.array([row[1:] for row in rows], int).T, strict=True))


def tuning_superfamilies(families):
    """Every third, in sorted order. The defaults were chosen on these and on no others."""
    return sorted({family.rpartition(".")[0] for family in families})[2::3]
