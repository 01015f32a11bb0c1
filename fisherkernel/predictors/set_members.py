"""The default encoders for pictures and for sets of descriptors."""

from typing import Any

from sklearn.decomposition import PCA

from ..arrays import Seed
from ..image import DenseSIFT
from ..models.gmm import GMM
from ..vector import FisherVector
from ..views import RowTransformer
from .members import Member


def picture_views(seed: Seed) -> list[Any]:
    projection = RowTransformer(PCA(64), passthrough=2, random_state=seed)
    return [DenseSIFT(coordinates=True), projection]


def mixture_member(views: list[Any], n_components: int, seed: Seed) -> Member:
    """The improved Fisher vector."""
    model = GMM(n_components, max_iter=30, random_state=seed)
    encoder = FisherVector(model, information="analytic", length_norm=True, power=0.5, norm="l2")
    return Member(views, encoder)
