"""A mutational scan of TEM-1 β-lactamase: Spearman's correlation on 400 random mutants."""

import numpy as np
import pandas as pd
from common import parser
from scipy.stats import spearmanr
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits

from fisherkernel import FisherRegressor, ProfileHMM, evaluate

N_DRAWS, N_TESTED = 10, 400

if __name__ == "__main__":
    folder = parser(__doc__).parse_args().data / "protein" / "tem1"
    threadpool_limits(1)
    table = pd.read_csv(folder / "dms.csv.gz")
    mutants, fitness = table["seq"].to_numpy(object), table["log_fitness"].to_numpy()
    profile = ProfileHMM.from_alignment(folder / "family.a2m.gz")
    odds = profile.log_likelihood(mutants)
    positions, letters = map(pd.get_dummies, (table["mutant"].str[1:-1], table["mutant"].str[-1]))
    plain = np.c_[positions, letters, (odds - odds.mean()) / odds.std()]
    methods = {
        "with the profile": (FisherRegressor(profile, random_state=0), mutants),
        "without": (FisherRegressor(random_state=0), mutants),
        "ridge": (RidgeCV(np.logspace(-2, 3, 16)), plain),
    }
    print(f"log-odds, no labels: {spearmanr(odds, fitness).statistic:.3f}")
    orders = [np.random.default_rng(seed).permutation(len(table)) for seed in range(N_DRAWS)]
    for count in (48, 240, 1000):
        splits = [(order[:count], order[-N_TESTED:]) for order in orders]
        for name, (model, X) in methods.items():
            correlations = [
                spearmanr(model.fit(X[train], fitness[train]).predict(X[test]), fitness[test])[0]
                for train, test in splits
            ]
            print(f"{count:5} labels, {name:18}{np.mean(correlations):.3f}", flush=True)
    rows = orders[0][:240]
    print(evaluate(mutants[rows], fitness[rows], estimator=FisherRegressor(profile)))
