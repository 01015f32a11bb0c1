"""An outsider's package, which a test builds and installs."""

import numpy as np

from fisherkernel import GenerativeModel
from fisherkernel.emissions import Emission


class Waits(GenerativeModel):
    def _fit(self, items, y):
        return {"log_rate": -np.log(np.concatenate(items).mean(axis=0))}

    def _log_likelihood(self, item):
        return np.sum(self.theta_["log_rate"] - np.exp(self.theta_["log_rate"]) * item)


class Exponential(Emission):
    support = "A wait is not negative."

    def __init__(self, prior=0.1):
        self.prior = prior

    def outside_support(self, values):
        return values < 0

    def learn_priors(self, values):
        self.mean_ = values.mean(axis=0)

    def initial(self, n_states):
        return {"log_rates": np.tile(-np.log(self.mean_), (n_states, 1))}

    def log_probability(self, theta, values):
        return theta["log_rates"].sum(axis=1) - values @ np.exp(theta["log_rates"]).T

    def statistics(self, theta, values, posteriors):
        return {"n": posteriors.sum(axis=0)[:, None], "sum": posteriors.T @ values}

    def gradient(self, theta, statistics):
        return {"log_rates": statistics["n"] - np.exp(theta["log_rates"]) * statistics["sum"]}

    def maximize(self, theta, statistics):
        total = statistics["sum"] + self.prior * self.mean_
        return {"log_rates": np.log((statistics["n"] + self.prior) / total)}

    def draw(self, theta, states, rng):
        return rng.exponential(np.exp(-theta["log_rates"])[states])

    def information(self, theta):
        return {"log_rates": np.ones(theta["log_rates"].shape)}
