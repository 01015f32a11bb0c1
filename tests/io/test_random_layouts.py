"""A random table is read rightly, or the reader stops and prints options that read it rightly."""

import numpy as np
from helpers import offered
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from studies import Study

from fisherkernel.data.episode import values_of
from fisherkernel.io import read


def is_true(data, sample):
    def listed(items, labels):
        labels = [""] * len(items) if labels is None else labels.tolist()
        return [
            (np.ravel(values_of(item)).tolist(), len(item), y)
            for item, y in zip(items, labels, strict=True)
        ]

    found, expected = listed(data.items, data.labels), listed(sample.items, sample.labels)
    if sorted(found) != sorted(expected):
        return False
    if sample.sources is None:
        return True
    sources = sample.sources[[expected.index(item) for item in found]]
    return data.groups is not None and len(set(zip(sources, data.groups, strict=True))) == len(
        set(sources)
    )


def stops(seed, folder):
    path = folder / "a.csv"
    sample = Study(seed).write(path)
    try:
        data = read(path, **sample.options)
    except ValueError as error:
        assert any(is_true(read(path, **options), sample) for options in offered(error)), error
        return True
    assert is_true(data, sample), data.layout
    return False


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 2**32))
@example(4297).via("shuffled trials that are numbered within subjects of any name")
def test_noise_comes_back_exactly(tmp_path, seed):
    stops(seed, tmp_path)


def test_a_stop_is_the_exception(tmp_path):
    assert np.mean([stops(seed, tmp_path) for seed in range(300)]) <= 0.15
