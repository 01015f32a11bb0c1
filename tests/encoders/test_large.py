"""Output to files, and refusal of what cannot fit."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import Lazy, series

from fisherkernel import HMM, FisherEnsemble, FisherKernel, FisherVector
from fisherkernel._utils.outputs import memory_limit
from fisherkernel.encoders import kernel

ITEMS = series(50)[0]


@pytest.mark.parametrize(
    "encoder",
    [FisherVector(HMM(2)), FisherKernel(HMM(2)), FisherEnsemble(output="gram", n_members=3)],
)
def test_output_goes_to_a_memory_map(tmp_path, encoder):
    expected = encoder.fit_transform(ITEMS)
    assert isinstance(encoder.transform(Lazy(ITEMS), out=tmp_path / "a.npy"), np.memmap)
    np.testing.assert_allclose(np.load(tmp_path / "a.npy"), expected, atol=1e-10)
    single = np.empty(expected.shape, np.float32)
    assert encoder.transform(ITEMS, out=single) is single
    np.testing.assert_allclose(single, expected, atol=1e-5)
    with pytest.raises(ValueError, match="out must be floats of shape"):
        encoder.transform(ITEMS[:3], out=single)


def test_a_failure_leaves_an_earlier_file_whole(tmp_path):
    encoder = FisherVector(HMM(2)).fit(ITEMS)
    expected = np.array(encoder.transform(ITEMS, out=tmp_path / "a.npy"))
    with pytest.raises(ValueError, match="item 1 is empty"):
        encoder.transform([ITEMS[0], []], out=tmp_path / "a.npy")
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), expected)


def test_the_training_gram_is_built_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel, "_BLOCK", 16)
    fitted = FisherKernel(HMM(2))
    gram = fitted.fit_transform(ITEMS, out=tmp_path / "gram.npy")
    np.testing.assert_allclose(gram, fitted.vectors_ @ fitted.vectors_.T)
    np.testing.assert_array_equal(gram, gram.T)


@pytest.mark.parametrize("encoder", [FisherKernel(HMM(2)), FisherEnsemble(output="gram")])
def test_a_gram_matrix_that_cannot_fit_is_refused_before_any_work(encoder):
    class Endless(Lazy):
        def __len__(self):
            return 10**7

    items = Endless(ITEMS)
    with pytest.raises(MemoryError, match=r"800,000\.0 GB.*FisherVector"):
        encoder.fit_transform(items)
    assert len(items.reads) <= 1


@pytest.mark.parametrize("fails", [False, True])
def test_no_file_is_renamed_or_deleted_while_it_is_mapped(tmp_path, monkeypatch, fails):
    """Windows refuses both."""
    touched = []
    for name, call in {"replace": Path.replace, "unlink": Path.unlink}.items():

        def checked(path, *arguments, call=call, **options):
            assert str(path) not in {own.path for own in psutil.Process().memory_maps()}
            touched.append(path)
            return call(path, *arguments, **options)

        monkeypatch.setattr(Path, name, checked)
    encoder = FisherVector(HMM(2)).fit(ITEMS)
    with pytest.raises(ValueError, match="is empty") if fails else nullcontext():
        encoder.transform(Lazy(ITEMS + [[]] * fails), out=tmp_path / "a.npy")
    assert touched


@pytest.mark.parametrize(
    ("listing", "files"),
    [
        ("0::/", {"memory.max": "5000"}),
        ("0::/job/step", {"job/memory.max": "5000", "job/step/memory.max": "max"}),
        ("4:memory:/docker/1f\n3:cpu:/", {"memory/memory.limit_in_bytes": "5000"}),
    ],
)
def test_the_memory_is_the_containers(tmp_path, listing, files):
    paths = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": listing, **paths}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory_limit(tmp_path) == 5000
    assert memory_limit(tmp_path / "elsewhere") == psutil.virtual_memory().total
