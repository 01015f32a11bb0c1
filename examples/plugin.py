"""A complete model plugin: x[t] = a x[t-1] + noise."""

import numpy as np
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fisherkernel import FisherKernel, GenerativeModel
from fisherkernel.testing import check_model


class FirstOrderProcess(GenerativeModel):
    def _fit(self, items, y):
        before = np.concatenate([x[:-1] for x in items])
        after = np.concatenate([x[1:] for x in items])
        slope = before @ after / (before @ before)
        return {"slope": slope, "log_scale": np.log(np.std(after - slope * before))}

    def _residuals(self, x):
        return (x[1:] - self.theta_["slope"] * x[:-1]) / np.exp(self.theta_["log_scale"])

    def _log_likelihood(self, x):
        z = self._residuals(x)
        return np.sum(-0.5 * z**2 - self.theta_["log_scale"] - 0.5 * np.log(2 * np.pi))

    def _score(self, x):
        z = self._residuals(x)
        return {
            "slope": z @ x[:-1] / np.exp(self.theta_["log_scale"]),
            "log_scale": np.sum(z**2 - 1),
        }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    noise = [rng.normal(size=rng.integers(100, 200)) for _ in y]
    X = [np.convolve(x, [1, 0.5 * label]) for x, label in zip(noise, y, strict=True)]

    check_model(FirstOrderProcess(), X)
    classifier = make_pipeline(FisherKernel(FirstOrderProcess()), SVC(kernel="precomputed"))
    print(f"{cross_val_score(classifier, X, y).mean():.3f}  cross-validated accuracy")
