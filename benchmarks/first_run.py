"""What a user waits for in a new environment: each job with an empty cache, and then again."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import seconds

VOWELS = str(Path(__file__).parents[1] / "datasets" / "JapaneseVowels")
KERNEL = f"""
from fisherkernel import HMM, FisherKernel, io
FisherKernel(HMM(8, random_state=0)).fit_transform(io.read({VOWELS!r}, split="train").items)
"""
JOBS = {
    "fisherkernel evaluate": ["-m", "fisherkernel", "evaluate", VOWELS],
    "fisherkernel predict": [
        "-m",
        "fisherkernel",
        "predict",
        "model.fk",
        VOWELS,
        "--split",
        "test",
    ],
    "FisherKernel(HMM(8))": ["-c", KERNEL],
    "precompile()": ["-c", "import fisherkernel; fisherkernel.precompile()"],
}


def run(arguments, folder, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder) / cache)}
    command = [sys.executable, *arguments]
    return seconds(
        lambda: subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, check=True
        )
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run(["-m", "fisherkernel", "fit", VOWELS, "-o", "model.fk"], folder, "fit")
        for index, (name, arguments) in enumerate(JOBS.items()):
            first, later = (run(arguments, folder, str(index)) for _ in range(2))
            print(f"{name:24}{first:5.1f} s, then {later:.1f} s", flush=True)
