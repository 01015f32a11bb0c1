"""Name the speaker of a vowel: a Fisher kernel beside the likelihoods of per-class HMMs."""

from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fisherkernel import HMM, FisherKernel, PerClass
from fisherkernel.io import read_ts

folder = Path(__file__).parent.parent / "datasets" / "JapaneseVowels"
train = read_ts(folder / "JapaneseVowels_TRAIN.ts")
test = read_ts(folder / "JapaneseVowels_TEST.ts")


def by_kernel(model, **settings):
    classifier = make_pipeline(FisherKernel(model, **settings), SVC(kernel="precomputed"))
    return classifier.fit(train.items, train.labels).predict(test.items)


def by_likelihood(model):
    models = PerClass(model).fit(train.items, train.labels)
    return models.classes_[models.class_log_likelihood(test.items).argmax(axis=1)]


methods = {
    "Fisher kernel, one HMM(8)": by_kernel,
    "Fisher kernel, power=0.5": lambda model: by_kernel(model, power=0.5),
    "likelihoods, an HMM(8) for each class": by_likelihood,
}
print("Test accuracy on Japanese Vowels, mean of five seeds")
for name, predict in methods.items():
    hits = [predict(HMM(8, random_state=seed)) == test.labels for seed in range(5)]
    print(f"{np.mean(hits):.3f}  {name}")
