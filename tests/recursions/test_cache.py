"""The cache of compiled loops, on a copy of the package; and what is said and done to compile."""

import gc
import io
import pkgutil
import shutil
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from helpers import ROOT
from numba.core.dispatcher import Dispatcher
from numba.core.errors import TypingError

import fisherkernel as fk
from fisherkernel import recursions
from fisherkernel.recursions import cache, jit
from fisherkernel.recursions.elementwise import take_columns

PROGRAM = """
import numpy as np
from fisherkernel.recursions.counts import _scatter
_scatter(np.array([0]), np.array([0, 1]), np.full((1, 8), 2.0), counts := np.zeros((1, 1, 8)))
print(counts.max(), sum(_scatter.stats.cache_hits.values()))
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
        source.write("\nfrom .jit import inlined\n\n_fetch = fetch\n")
        source.write("fetch = inlined(lambda array, index: _fetch(array, index) + 1)\n")
    assert run() == "3.0 0\n"


def new_loop():
    """A loop as a new process has it, and whether its first call found it in the cache."""
    loop, out = jit.compiled(take_columns.py_func), np.zeros((1, 1))
    loop(np.array([[1.0, 2.0]]), np.array([1]), out, 0)
    assert out[0, 0] == 2
    return bool(loop.stats.cache_hits)


def test_a_folder_that_cannot_be_written_is_passed_over_but_still_read(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    blocked, spare = tmp_path / "file" / "cache", tmp_path / "spare"
    monkeypatch.setattr(cache, "_folders", lambda: [blocked])
    assert not new_loop()
    monkeypatch.setattr(cache, "_folders", lambda: [blocked, spare])
    assert not new_loop()
    monkeypatch.setattr(cache, "draft_of", None)
    assert new_loop()


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_terminal_is_told_once_of_compiling(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(cache, "_folders", list)
    jit._announce.cache_clear()
    assert [new_loop(), new_loop()] == [False, False]
    assert stream.getvalue().count("compiling") == is_terminal


def test_compiling_leaves_the_garbage_collector_as_it_was(monkeypatch):
    monkeypatch.setattr(cache, "_folders", list)
    with pytest.raises(TypingError):
        take_columns("no", "such", "types", 0)
    assert gc.isenabled()
    gc.disable()
    try:
        new_loop()
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_precompile_calls_every_loop():
    modules = pkgutil.walk_packages(recursions.__path__, "fisherkernel.recursions.")
    values = [value for found in modules for value in vars(import_module(found.name)).values()]
    loops = {value.py_func.__code__ for value in values if isinstance(value, Dispatcher)}
    called = set()
    # numba reports each call of a loop to the profiler, under the code of its source.
    sys.setprofile(lambda frame, *_: called.add((frame.f_code.co_filename, frame.f_code.co_name)))
    try:
        fk.precompile()
    finally:
        sys.setprofile(None)
    assert len(loops) > 30
    assert {(code.co_filename, code.co_name) for code in loops} - called == set()
