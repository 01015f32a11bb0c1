"""HMM workloads, each beside its peers and the time that BLAS needs for the same arithmetic."""

import numpy as np
from common import race, spoken_digits
from hmmlearn.hmm import GaussianHMM

from fisherkernel import HMM

N_ITEMS, LENGTH, N_SYMBOLS = 1024, 200, 20


def categorical_case(n_states, **settings):
    symbols = np.random.default_rng(0).integers(N_SYMBOLS, size=(N_ITEMS, LENGTH))
    model = HMM(n_states, "categorical", max_iter=3, random_state=0, **settings)
    return model.fit(symbols), symbols


def jax_scores(model, symbols):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def log_likelihood(theta, item):
        start, transitions, emissions = (
            jax.nn.softmax(theta[name]) for name in ("start", "transitions", "emissions")
        )

        def step(predicted, likelihoods):
            joint = predicted * likelihoods
            return (joint / joint.sum()) @ transitions, jnp.log(joint.sum())

        return jax.lax.scan(step, start, emissions.T[item])[1].sum()

    gradient = jax.jit(jax.vmap(jax.grad(log_likelihood), in_axes=(None, 0)))
    theta, items = jax.device_put((model.theta_, symbols))
    theirs = gradient(theta, items)
    flat = np.hstack([np.reshape(theirs[name], (len(symbols), -1)) for name in model.theta_])
    np.testing.assert_allclose(model.fisher_score(symbols), flat, atol=1e-9)
    return lambda: jax.block_until_ready(gradient(theta, items))


def blas_chain(n_states, n_steps):
    """6 K² operations a step, as three cache-sized matrix products."""
    rows, matrix = np.ones((512, n_states)), np.ones((n_states, n_states))
    out = np.empty_like(rows)
    return lambda: [np.dot(rows, matrix, out) for _ in range(3 * n_steps // len(rows))]


def categorical_scores(n_states):
    model, symbols = categorical_case(n_states)
    peer = model.to_hmmlearn().set_params(implementation="scaling")
    stacked, lengths = symbols.reshape(-1, 1), [LENGTH] * N_ITEMS
    return race(
        {
            "fisherkernel": lambda: model.fisher_score(symbols),
            "JAX": jax_scores(model, symbols),
            "hmmlearn": lambda: peer._do_estep(stacked, lengths),
            "BLAS": blas_chain(n_states, symbols.size),
        }
    )


def ragged_scores(n_states):
    """The same steps in all, in lengths from 20 to 380."""
    model, symbols = categorical_case(n_states)
    spread = np.random.default_rng(1).integers(181, size=N_ITEMS // 2)
    lengths = np.concatenate([LENGTH + spread, LENGTH - spread])
    ragged, even = np.split(symbols.ravel(), lengths.cumsum()[:-1]), list(symbols)
    return race(
        {
            "fisherkernel": lambda: model.fisher_score(ragged),
            "equal lengths": lambda: model.fisher_score(even),
        },
        rounds=15,
    )


def gaussian_training(data):
    """Ten iterations. Ours includes its k-means start; hmmlearn is handed a start."""
    items, _ = spoken_digits(data)
    stacked, lengths = np.vstack(items), [len(item) for item in items]
    start = HMM(16, max_iter=0, random_state=0).fit(items)

    def peer():
        settings = start.to_hmmlearn().get_params()
        model = GaussianHMM(
            **settings | {"n_iter": 10, "tol": -np.inf, "implementation": "scaling"}
        )
        model.startprob_, model.transmat_ = start.startprob_.copy(), start.transmat_.copy()
        model.means_, model.covars_ = start.means_.copy(), start.covariances_
        assert model.fit(stacked, lengths).monitor_.iter == 10

    return race(
        {
            "fisherkernel": lambda: HMM(16, max_iter=10, tol=0, random_state=0).fit(items),
            "hmmlearn": peer,
            "BLAS": blas_chain(16, 10 * len(stacked)),
        },
        rounds=3,
    )
