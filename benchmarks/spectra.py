"""Near-infrared spectra, real and simulated: the default predictors and partial least squares."""

import numpy as np
import pandas as pd
from common import parser
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from threadpoolctl import threadpool_limits

from fisherkernel import FisherClassifier, FisherRegressor

N_REPEATS = 10


def real(data):
    """Each set's name, spectra and targets."""
    folder = data / "records" / "spectra"
    for name, target in [
        ("peach_spectra_brix", "Brix"),
        ("Incombustible_Material_NIR", "TIC Value"),
        ("coffee_classification", "Coffee Type"),
    ]:
        table = pd.read_csv(folder / f"{name}.csv.gz").loc[:, target:]
        yield target, table.iloc[:, 1:].to_numpy(float), table[target].to_numpy()


def simulated(count, rng):
    """Mixtures of eight substances, of which the target is weak; with scatter and a baseline."""
    axis, shape = np.linspace(0, 1, 300), (8, 5, 1)
    bands = np.exp(-0.5 * ((axis - rng.random(shape)) / rng.uniform(0.01, 0.08, shape)) ** 2)
    pure = (rng.uniform(0.3, 1, shape) * bands).sum(axis=1)
    pure[0] *= 0.15
    amounts = rng.lognormal(0, 0.25, (count, 8))
    baselines = rng.normal(0, 0.2, (count, 2)) @ [np.ones(300), axis]
    spectra = amounts @ pure * rng.normal(1, 0.08, (count, 1)) + baselines
    return spectra + rng.normal(0, 0.004, spectra.shape), amounts[:, 0]


def scores(spectra, targets, seed):
    """Ours and the peer's, from the pooled predictions of five folds."""
    folds = KFold(5, shuffle=True, random_state=seed)
    peer = GridSearchCV(
        PLSRegression(), {"n_components": range(1, 16)}, scoring="neg_mean_squared_error", cv=folds
    )
    if targets.dtype.kind == "f":
        models = FisherRegressor(random_state=seed), peer
        return [r2_score(targets, cross_val_predict(m, spectra, targets, cv=folds)) for m in models]
    classes = np.unique(targets, return_inverse=True)[1]
    ours = cross_val_predict(FisherClassifier(random_state=seed), spectra, classes, cv=folds)
    theirs = cross_val_predict(peer, spectra, np.eye(classes.max() + 1)[classes], cv=folds)
    return [accuracy_score(classes, ours), accuracy_score(classes, theirs.argmax(axis=1))]


def show(name, rows):
    ours, theirs = np.mean(rows, axis=0)
    error = np.std(np.diff(rows), ddof=1) / len(rows) ** 0.5
    print(f"{name:24}{ours:8.3f}{theirs:8.3f}   difference ± {error:.3f}", flush=True)


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    threadpool_limits(1)
    print(f"{'':24}{'ours':>8}{'PLS':>8}")
    for name, spectra, targets in real(options.data):
        show(name, [scores(spectra, targets, seed) for seed in range(N_REPEATS)])
    for count in (50, 150):
        sets = [simulated(count, np.random.default_rng(seed)) for seed in range(N_REPEATS)]
        show(f"{count} simulated", [scores(X, y, 0) for X, y in sets])
        show(f"{count}, in two classes", [scores(X, (y > 1) * 1, 0) for X, y in sets])
