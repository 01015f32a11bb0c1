"""Output to files, and refusal of what cannot fit."""

import numpy as np
import pytest
from helpers import Lazy, series

from fisherkernel import HMM, FisherEnsemble, FisherKernel, FisherVector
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
