"""Classify and retrieve textures cut from the photographs that scikit-image ships."""

import numpy as np
from skimage import data
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fisherkernel import GMM, FisherVector, RowTransformer
from fisherkernel.image import DenseSIFT

SIDE = 64
PHOTOGRAPHS = {
    "brick": data.brick(),
    "grass": data.grass(),
    "gravel": data.gravel(),
    "moon": data.moon(),
}


def patches(columns):
    """Patches that do not overlap, from a range of columns of each photograph."""
    corners = [(y, x) for y in range(0, 512, SIDE) for x in columns]
    pictures = [p[y : y + SIDE, x : x + SIDE] for p in PHOTOGRAPHS.values() for y, x in corners]
    return pictures, np.repeat(list(PHOTOGRAPHS), len(corners))


train, train_labels = patches(range(0, 256, SIDE))
test, test_labels = patches(range(256, 512, SIDE))

encoder = make_pipeline(
    DenseSIFT(),
    RowTransformer(PCA(32), random_state=0),
    FisherVector(GMM(16), information="analytic", power=0.5, norm="l2", random_state=0),
)
known, new = encoder.fit_transform(train), encoder.transform(test)

accuracy = LinearSVC().fit(known, train_labels).score(new, test_labels)
print(f"{accuracy:.3f}  accuracy on patches from the other half of each photograph")

nearest = np.argsort(-new @ known.T, axis=1)[:, :10]
precision = np.mean(train_labels[nearest] == test_labels[:, None])
print(f"{precision:.3f}  fraction of the ten nearest patches that show the same texture")
