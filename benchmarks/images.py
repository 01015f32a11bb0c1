"""Accuracy of the encoders on KTH-TIPS and Scene-15, with everything fitted inside each split."""

import time

import cv2
import numpy as np
import vlfeat
from common import parser, pictures
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from fisherkernel import GMM, VLAD, BagOfWords, FisherVector, RowTransformer
from fisherkernel.image import DenseSIFT

IMPROVED = {"information": "analytic", "length_norm": True, "power": 0.5, "norm": "l2"}
SPLITS = {
    "kth_tips": StratifiedShuffleSplit(3, train_size=400, random_state=0),
    "scene15": StratifiedKFold(5, shuffle=True, random_state=0),
}


def ours(encoder):
    def encode(paths, train):
        pipeline = make_pipeline(
            DenseSIFT(coordinates=True),
            RowTransformer(PCA(64), passthrough=2, random_state=0),
            encoder.set_params(random_state=0),
        )
        return pipeline.fit([paths[index] for index in train]).transform(paths)

    return encode


def vlfeat_descriptors(path):
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.float32) / 255
    scales = [vlfeat.dense_sift(cv2.GaussianBlur(grey, (0, 0), s / 6), s, 4) for s in (4, 6, 8)]
    rows, places = (np.vstack(parts) for parts in zip(*scales, strict=True))
    rows = np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-12))
    return np.hstack([rows, places / grey.shape[::-1] - 0.5], dtype=np.float32)


def vlfeat_recipe(paths, train):
    """Dense RootSIFT at three scales, PCA to 64, coordinates, K = 64, the improved vector."""
    rng = np.random.default_rng(0)
    chosen = rng.permutation(train)[:256]
    sample = np.vstack([rng.permutation(vlfeat_descriptors(paths[i]))[:1000] for i in chosen])
    pca = PCA(64).fit(sample[:, :128])

    def project(rows):
        return np.hstack([pca.transform(rows[:, :128]), rows[:, 128:]])

    mixture = vlfeat.train_gmm(project(sample), 64)
    sets = (project(vlfeat_descriptors(path)) for path in paths)
    return np.array([vlfeat.fisher_vector(rows, *mixture, improved=True) for rows in sets])


METHODS = {
    "Fisher vector, K = 64": ours(FisherVector(GMM(64), **IMPROVED)),
    "VLAD, K = 64": ours(VLAD(GMM(64))),
    "bag of words, K = 512": ours(BagOfWords(GMM(512, max_iter=20))),
    "VLFeat recipe, K = 64": vlfeat_recipe,
}


def accuracy(vectors, labels, train, test):
    gram = (vectors @ vectors[train].T).astype(np.float64)
    svm = OneVsRestClassifier(SVC(C=10, kernel="precomputed")).fit(gram[train], labels[train])
    return svm.score(gram[test], labels[test])


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", default="", help="run methods whose name contains this")
    options = arguments.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    for name, splitter in SPLITS.items():
        paths, labels = pictures(options.data, name)
        for method in (method for method in METHODS if options.only in method):
            start = time.perf_counter()
            scores = [
                accuracy(METHODS[method](paths, train), labels, train, test)
                for train, test in splitter.split(paths, labels)
            ]
            each = (time.perf_counter() - start) / len(scores)
            print(f"{name:10}{method:24}{np.mean(scores):.3f}{each:6.0f} s a split", flush=True)
