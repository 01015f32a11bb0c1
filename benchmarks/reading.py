"""Time and peak memory of reading a long table, beside `pandas.read_csv`.

Run: python benchmarks/reading.py [--megabytes 500]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

STEPS, CHANNELS, ITEMS_AT_ONCE = 200, 6, 1000
# A process each, so that the peak is the reader's own. Imports are not counted.
MEASURE = """
import resource, sys, time
import pandas
from fisherkernel.io import read

def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000

before, start = peak(), time.process_time()
{call}(sys.argv[1])
print(time.process_time() - start, peak() - before)
"""


def write_table(path: Path, megabytes: int, shuffled: bool) -> None:
    rng, first = np.random.default_rng(0), 0
    while not path.exists() or path.stat().st_size < megabytes * 1e6:
        item = np.repeat(np.arange(first, first + ITEMS_AT_ONCE), STEPS)
        frame = pd.DataFrame(
            {
                "id": np.char.add("r", item.astype(str)),
                "patient_id": item // 10,
                "time_ms": np.tile(np.arange(STEPS) * 20, ITEMS_AT_ONCE),
                **{f"ch{n}": rng.normal(size=len(item)).round(5) for n in range(CHANNELS)},
                "label": np.where(item % 2, "walk", "run"),
            }
        )
        frame = frame.sample(frac=1, random_state=0) if shuffled else frame
        frame.to_csv(path, mode="a", header=not first, index=False)
        first += ITEMS_AT_ONCE


def measure(call: str, path: Path) -> tuple[float, float]:
    command = [sys.executable, "-c", MEASURE.format(call=call), str(path)]
    seconds, megabytes = subprocess.run(command, capture_output=True, check=True).stdout.split()
    return float(seconds), float(megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--shuffled", action="store_true", help="write the rows out of order")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.csv"
        write_table(path, arguments.megabytes, arguments.shuffled)
        for call in ("pandas.read_csv", "read"):
            seconds, megabytes = measure(call, path)
            print(f"{call:16}{seconds:6.1f} s of CPU {megabytes:7.0f} MB")


if __name__ == "__main__":
    main()
