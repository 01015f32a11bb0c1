"""The compiled loops against plain arithmetic."""

from unittest import mock

import numpy as np
import pytest
from helpers import enumerate_paths
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from fisherkernel.data.batch import running_total
from fisherkernel.recursions.chain import posterior
from fisherkernel.recursions.chain import scaled as chain_scaled
from fisherkernel.recursions.chain.posterior import forward_backward
from fisherkernel.recursions.counts import logits_of
from fisherkernel.recursions.mixture import mixture_posteriors
from fisherkernel.recursions.tables import LogTable, pad


def random_chain(seed, size, lengths, spread, density):
    rng = np.random.default_rng(seed)
    weights = rng.random((size + 1, size)) * (rng.random((size + 1, size)) < density)
    weights[np.arange(size + 1), rng.integers(size, size=size + 1)] += 0.1
    logits, offsets = logits_of(weights), running_total(lengths)
    logs = spread * rng.normal(size=(offsets[-1], size))
    table = LogTable(pad(logs, -np.inf), np.arange(len(logs)))
    return logits[-1], logits[:-1], table, offsets, offsets


def assert_paths_agree(arguments):
    fast, plain = forward_backward(*arguments), forward_backward(*arguments, log_space=True)
    for ours, reference in zip(fast, plain, strict=True):
        np.testing.assert_allclose(ours, reference, rtol=1e-9, atol=1e-10)


@given(
    st.integers(0, 10**6),
    st.integers(1, 19),
    st.lists(st.integers(1, 60), min_size=1, max_size=20),
    st.sampled_from([0.1, 3, 60, 300, 5000]),
    st.sampled_from([0.05, 0.3, 1]),
)
def test_scaled_and_log_space_agree(seed, size, lengths, spread, density):
    assert_paths_agree(random_chain(seed, size, lengths, spread, density))


@given(st.integers(0, 10**6), st.integers(1, 19), st.lists(st.integers(1, 60), min_size=1))
def test_the_scaled_pass_alone_does_ordinary_sequences(seed, size, lengths):
    arguments = random_chain(seed, size, lengths, spread=3, density=1)
    plain = forward_backward(*arguments, log_space=True)
    with mock.patch.object(posterior, "log_space_pass", side_effect=AssertionError("fell back")):
        for ours, reference in zip(forward_backward(*arguments), plain, strict=True):
            np.testing.assert_allclose(ours, reference, rtol=1e-9, atol=1e-10)


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 6), st.sampled_from([1, 200, 3000]))
def test_likelihood_is_the_sum_over_paths(seed, size, length, spread):
    start, transitions, table, *rest = random_chain(seed, size, [length], spread, 0.4)
    expected = enumerate_paths(np.exp(start), np.exp(transitions), table.values[:, :size])
    result = forward_backward(start, transitions, table, *rest)
    assert result.log_likelihood[0] == pytest.approx(expected, rel=1e-11)


@given(st.integers(0, 10**6), st.integers(1, 9), st.sampled_from([1, 200, 3000]))
def test_steps_may_share_rows_of_the_table(seed, size, spread):
    start, transitions, table, *rest = random_chain(seed, size, [50, 3, 41], spread, 0.5)
    assert_paths_agree(
        (start, transitions, LogTable(table.values[:4], table.rows**3 % 7 % 4), *rest)
    )


@given(
    st.integers(0, 10**6),
    st.integers(9, 34),
    st.lists(st.integers(-33, 33), max_size=4),
    st.sampled_from([1, 1 << 17]),
)
def test_a_chain_of_a_few_diagonals_agrees_with_log_space(seed, size, shifts, cells):
    start, transitions, *rest = random_chain(seed, size, [1, 70, 2, 150], spread=1, density=1)
    allowed = sum(np.eye(size, k=shift) for shift in [0, *shifts]) > 0
    arguments = start, logits_of(np.exp(transitions) * allowed), *rest
    plain = forward_backward(*arguments, log_space=True)
    with (
        mock.patch.object(posterior, "log_space_pass", side_effect=AssertionError("fell back")),
        mock.patch.object(chain_scaled, "_SPAN_CELLS", cells),
    ):
        for ours, reference in zip(forward_backward(*arguments), plain, strict=True):
            np.testing.assert_allclose(ours, reference, rtol=1e-9, atol=1e-10)
        likelihoods = posterior.forward(*arguments[:-1])
    np.testing.assert_allclose(likelihoods, plain.log_likelihood, rtol=1e-11)


def test_checkpoints_change_nothing(monkeypatch):
    monkeypatch.setattr(chain_scaled, "_SPAN_CELLS", 1)
    assert_paths_agree(random_chain(0, 5, [1, 63, 64, 65, 128, 129, 200, 97, 400], 2, 1))


def test_a_path_that_underflows_twice_and_then_wins_is_found():
    logs = np.array([[0, -800], [0, -800], *[[-100, 0]] * 30], dtype=float)
    offsets = np.array([0, len(logs)])
    table = LogTable(pad(logs, -np.inf), np.arange(len(logs)))
    result = forward_backward(np.log([0.5, 0.5]), logits_of(np.eye(2)), table, offsets, offsets)
    assert result.log_likelihood[0] == pytest.approx(np.log(0.5) - 1600)
    np.testing.assert_allclose(result.states[:, 1], 1)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-13), (np.float32, 1e-5)])
def test_softmax_is_right_to_rounding(rng, dtype, tolerance):
    logs = rng.uniform(-50, 0, (500, 21)).astype(dtype)
    table = pad(logs, -np.inf, dtype)
    totals = mixture_posteriors(table, np.zeros(21))
    np.testing.assert_allclose(table[:, :21], softmax(logs.astype(float), axis=1), rtol=tolerance)
    np.testing.assert_allclose(totals, logsumexp(logs.astype(float), axis=1), atol=tolerance)
