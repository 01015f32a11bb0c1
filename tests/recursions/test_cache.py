"""The cache of compiled loops, on a copy of the package."""

import shutil
import subprocess
import sys

from helpers import ROOT

PROGRAM = """
import numpy as np
from fisherkernel.recursions.tables import fill
fill(values := np.zeros(8), 2.0)
print(values[0], sum(fill.stats.cache_hits.values()))
"""


def test_stale_and_damaged_loops_are_compiled_again(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    skipped = shutil.ignore_patterns("__pycache__")
    folder = shutil.copytree(ROOT / "fisherkernel", tmp_path / "fisherkernel", ignore=skipped)

    def run():
        return subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, text=True)

    assert [run(), run()] == ["2.0 0\n", "2.0 1\n"]
    (cached,) = folder.rglob("*.nbc")
    cached.write_bytes(cached.read_bytes()[:-50])
    assert run() == "2.0 0\n"
    with (folder / "recursions" / "simd.py").open("a") as source:
        source.write("\nfrom .jit import inlined\n\n_splat = splat\n")
        source.write("splat = inlined(lambda value, like: _splat(value + 1, like))\n")
    assert run() == "3.0 0\n"
