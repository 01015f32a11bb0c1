"""Decoding, the likelihood alone, a JaxModel, and the closed form with many channels."""

import numpy as np
from chain_workloads import LENGTH, N_ITEMS, categorical_case
from common import race, spoken_digits

from fisherkernel import HMM, FisherVector
from fisherkernel.autodiff import JaxModel
from fisherkernel.emissions import Gaussian


def decoding(data, n_states):
    items, _ = spoken_digits(data)
    model = HMM(n_states, max_iter=5, random_state=0).fit(items)
    peer, stacked, lengths = model.to_hmmlearn(), np.vstack(items), list(map(len, items))
    assert (np.concatenate(model.decode(items)) == peer.predict(stacked, lengths)).all()
    return race(
        {
            "fisherkernel": lambda: model.decode(items),
            "hmmlearn": lambda: peer.predict(stacked, lengths),
        }
    )


def symbol_decoding(n_states):
    model, symbols = categorical_case(n_states)
    peer, stacked = model.to_hmmlearn(), (symbols.reshape(-1, 1), [LENGTH] * N_ITEMS)
    return race(
        {"fisherkernel": lambda: model.decode(symbols), "hmmlearn": lambda: peer.predict(*stacked)}
    )


def likelihoods(topology):
    model, symbols = categorical_case(16, topology=topology)
    return race(
        {
            "fisherkernel": lambda: model.log_likelihood(symbols),
            "scores": lambda: model.fisher_score(symbols),
        },
        rounds=15,
    )


def jax_model(shortest):
    """Beside a hand-written jit(vmap(grad)) on items that are already padded and on the device."""
    import jax

    ours, _ = categorical_case(16)
    rng, longest = np.random.default_rng(1), 2 * LENGTH - shortest
    lengths = rng.integers(shortest, longest + 1, N_ITEMS)
    symbols = rng.integers(20, size=(N_ITEMS, longest))
    items = [row[:length] for row, length in zip(symbols, lengths, strict=True)]

    class Chain(JaxModel):
        def _start(self, items):
            return ours.theta_

        def _log_density(self, params, item):
            own = jax.tree.map(jax.nn.softmax, params)

            def step(predicted, likelihoods):
                joint = predicted * likelihoods
                return (joint / joint.sum()) @ own["transitions"], jax.numpy.log(joint.sum())

            return jax.lax.scan(step, own["start"], own["emissions"].T[item])[1]

    def masked(params, item, length):
        return (model._log_density(params, item) * (np.arange(longest) < length)).sum()

    model, columns = Chain(max_iter=0).fit(items), np.argsort([1, 2, 0])
    blocks = np.split(ours.fisher_score(items), [16, 16 + 16**2], axis=1)
    np.testing.assert_allclose(
        model.fisher_score(items), np.hstack([blocks[c] for c in columns]), atol=1e-9
    )
    with jax.enable_x64(True):
        gradient = jax.jit(jax.vmap(jax.grad(masked), (None, 0, 0)))
        given = jax.device_put((ours.theta_, symbols, lengths))
        return race(
            {
                "fisherkernel": lambda: model.fisher_score(items),
                "by hand": lambda: jax.block_until_ready(gradient(*given)),
            }
        )


def wide_subject():
    """One subject of 1200 steps and 400 channels."""
    subjects = np.random.default_rng(0).normal(size=(4, 1200, 400))
    encoder = FisherVector(HMM(1, Gaussian("full")), information="analytic").fit(subjects)
    return race({"fisherkernel": lambda: encoder.transform(subjects[:1])})
