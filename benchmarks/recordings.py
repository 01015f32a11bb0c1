"""Recordings as they come: accuracy across subjects, and the memory for a day's timeline."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser
from search import peak_megabytes

DAY = 24 * 3600 * 50


def run(*arguments):
    command = [sys.executable, "-m", "fisherkernel", *map(str, arguments), "--jobs", "1"]
    return subprocess.check_output(command, stderr=subprocess.DEVNULL)


def write_day(watch, path):
    """The watch's rows over and over, as one subject's day."""
    rows = pd.read_csv(watch).drop(columns="activity").assign(subject=1)
    for first in range(0, DAY, len(rows)):
        part = rows[: DAY - first]
        part = part.assign(timestamp=np.arange(first, first + len(part)) / 50)
        part.to_csv(path, mode="a", header=not first, index=False)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    folder = options.data / "recordings"
    jobs = {
        "watch": [watch := folder / "watch" / "watch.csv.gz", "--window", 100, "--stride", 200],
        "digits": [folder / "digits", "--labels", folder / "digits_speakers.csv"],
    }
    for name, given in jobs.items():
        for seed in range(options.seeds):
            found = json.loads(run("evaluate", *given, "--folds", 3, "--json", "--seed", seed))
            print(f"{name}, seed {seed}: {found['accuracy']:.3f}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        write_day(watch, day := Path(scratch, "day.csv"))
        run("fit", *jobs["watch"], "-o", model := Path(scratch, "watch.fk"))
        start = time.perf_counter()
        peak = peak_megabytes("predict", model, day, "--stride", 100, "--jobs", 1)
        print(f"a day's timeline: {peak:.0f} MB, {time.perf_counter() - start:.0f} s")
