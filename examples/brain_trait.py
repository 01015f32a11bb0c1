"""Predict a continuous trait from SIMULATED brain recordings. No real data is involved.

Each subject has several sessions. The trait sets how strongly one region drives another in one
of two hidden states. Siblings have similar traits, so families are kept together in every split.
"""

import numpy as np
from sklearn.model_selection import GroupKFold

from fisherkernel import HMM, FisherRegressor, Recordings
from fisherkernel.emissions import Autoregressive

N_FAMILIES, N_REGIONS, N_STEPS = 40, 4, 200
rng = np.random.default_rng(0)


def simulate_session(trait):
    dynamics = np.array([0.3 * np.eye(N_REGIONS), 0.7 * np.eye(N_REGIONS)])
    dynamics[1, 1, 0] = 0.3 + 0.2 * trait
    states = np.cumsum(rng.random(N_STEPS) < 0.05) % 2
    signal = rng.normal(size=(N_STEPS, N_REGIONS))
    for t in range(1, N_STEPS):
        signal[t] += dynamics[states[t]] @ signal[t - 1]
    return signal


families = np.repeat(np.arange(N_FAMILIES), 2)
trait = 0.7 * rng.normal(size=N_FAMILIES)[families] + 0.7 * rng.normal(size=len(families))
sessions = [[simulate_session(value) for _ in range(3)] for value in trait]


def cross_validate(regressor, subjects):
    predicted = np.empty(len(trait))
    for train, test in GroupKFold(4).split(subjects, groups=families):
        regressor.fit([subjects[i] for i in train], trait[train], groups=families[train])
        predicted[test] = regressor.predict([subjects[i] for i in test])
    return np.corrcoef(predicted, trait)[0, 1]


print("Correlation of the predicted and the true trait, on simulated recordings")
model = HMM(2, Autoregressive(order=1), max_iter=30)
complete = [Recordings(subject) for subject in sessions]
print(f"{cross_validate(FisherRegressor(model, random_state=0), complete):.2f}  autoregressive HMM")

with_gaps = [
    Recordings(np.where(rng.random((N_STEPS, 1)) < 0.05, np.nan, signal) for signal in subject)
    for subject in sessions
]
regressor = FisherRegressor(allow_nan=True, n_members=12, random_state=0)
print(f"{cross_validate(regressor, with_gaps):.2f}  a small default ensemble, 5% of frames missing")
