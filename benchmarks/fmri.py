"""Age, sex and identity from resting-state fMRI."""

import time

import numpy as np
from common import parser
from sklearn.covariance import ledoit_wolf
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import normalize, scale

from fisherkernel import HMM, FisherEnsemble, FisherVector, split_lengths
from fisherkernel.emissions import Gaussian


def spectral(function, matrices):
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


def tangent_space(items):
    """The field's standard: the logarithms of Ledoit-Wolf covariances, about their mean."""
    covariances = np.array([ledoit_wolf(item)[0] for item in items])
    root = spectral(lambda values: values**-0.5, covariances.mean(axis=0))
    return spectral(np.log, root @ covariances @ root).reshape(len(items), -1)


def fisher_vectors(information, **settings):
    model = HMM(1, Gaussian("full", **settings))
    return FisherVector(model, information=information, length_norm=True).fit_transform


def held_out(features, target):
    """The mean prediction over ten repeats of five folds."""
    centred = features - features.mean(axis=0)
    gram = centred @ centred.T
    gram /= gram.diagonal().mean()
    ridge, target = KernelRidge(alpha=1, kernel="precomputed"), target - target.mean()
    splits = (KFold(5, shuffle=True, random_state=seed) for seed in range(10))
    return np.mean([cross_val_predict(ridge, gram, target, cv=split) for split in splits], axis=0)


def identification(encode, items):
    halves = [item[: len(item) // 2] for item in items] + [item[len(item) // 2 :] for item in items]
    first, second = np.split(normalize(encode(halves)), 2)
    return np.mean((first @ second.T).argmax(axis=1) == np.arange(len(items)))


if __name__ == "__main__":
    archive = np.load(parser(__doc__).parse_args().data / "recordings" / "fmri" / "fmri.npz")
    items = list(map(scale, split_lengths(archive["X"].astype(np.float64), archive["lengths"])))
    age, sex = archive["age"], np.unique(archive["sex"], return_inverse=True)[1]
    methods = {
        "default ensemble": FisherEnsemble(random_state=0).fit_transform,
        "closed form": fisher_vectors("analytic"),
        "with variance_floor=0.1": fisher_vectors("analytic", variance_floor=0.1),
        "diagonal information": fisher_vectors("diagonal"),
        "tangent space": tangent_space,
    }
    print(f"{'':24} age r  sex AUC  identification  seconds")
    for name, encode in methods.items():
        start = time.process_time()
        features = encode(items)
        seconds = time.process_time() - start
        r = np.corrcoef(held_out(features, age), age)[0, 1]
        auc = roc_auc_score(sex, held_out(features, sex))
        print(f"{name:24}{r:6.2f}{auc:9.2f}{identification(encode, items):16.2f}{seconds:9.1f}")
