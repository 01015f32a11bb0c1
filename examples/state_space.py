"""A Kalman filter, written in JAX, as a Fisher kernel for an SVM. It needs the `jax` extra.

The SIMULATED items are noisy views of a damped oscillator, whose frequency differs by class.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import norm
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fisherkernel import FisherKernel
from fisherkernel.autodiff import JaxModel


class StateSpace(JaxModel):
    """z_t = A z_{t-1} + noise in two dimensions, of which x_t is the first, plus noise."""

    def _start(self, items):
        spread = np.log(np.concatenate(items).var() / 2)
        noise = {"state": [spread, spread], "observation": spread}
        return {"dynamics": [[0.5, -0.3], [0.3, 0.5]], "log_variance": noise}

    def _log_density(self, params, item):
        dynamics = params["dynamics"]
        noise = jax.tree.map(jnp.exp, params["log_variance"])

        def step(belief, x):
            mean, covariance = belief
            variance = covariance[0, 0] + noise["observation"]
            log_density = norm.logpdf(x, mean[0], jnp.sqrt(variance))
            gain = covariance[0] / variance
            mean = mean + gain * (x - mean[0])
            covariance = covariance - jnp.outer(gain, covariance[0])
            covariance = dynamics @ covariance @ dynamics.T + jnp.diag(noise["state"])
            return (dynamics @ mean, covariance), log_density

        return jax.lax.scan(step, (jnp.zeros(2), jnp.diag(noise["state"])), item)[1]


def simulate(frequency, rng):
    state, signal = 0j, []
    for _ in range(rng.integers(70, 128)):
        state = 0.95 * np.exp(1j * frequency) * state + complex(*rng.normal(size=2))
        signal.append(state.real + rng.normal())
    return np.array(signal)


rng = np.random.default_rng(0)
labels = np.arange(160) % 2
items = [simulate(0.5 + 0.15 * label, rng) for label in labels]

print("Accuracy on simulated oscillators")
for name, y in [
    ("state-space Fisher kernel", labels),
    ("shuffled labels", rng.permutation(labels)),
]:
    train, test, y_train, y_test = train_test_split(items, y, test_size=0.5, random_state=0)
    svm = make_pipeline(FisherKernel(StateSpace(), length_norm=True), SVC(kernel="precomputed"))
    print(f"{svm.fit(train, y_train).score(test, y_test):.2f}  {name}")
