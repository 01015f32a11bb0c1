"""Fisher kernels and Fisher vectors for sequences, descriptor sets and your own models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that importing the package loads neither numba nor scikit-learn.
_HOMES = {
    "AdaptedVector": "encoders.adapted",
    "FisherClassifier": "predictors.classifier",
    "FisherEnsemble": "predictors.ensemble",
    "FisherRegressor": "predictors.regressor",
    "LikelihoodRatios": "encoders.adapted",
    "MotifHMM": "models.motif",
    "BagOfWords": "encoders.codebooks",
    "FisherKernel": "encoders.kernel",
    "FisherVector": "encoders.vector",
    "GMM": "models.gmm",
    "GenerativeModel": "models.base",
    "HMM": "models.hmm",
    "PerClass": "models.per_class",
    "ProfileHMM": "models.profile.model",
    "roc50": "metrics",
    "roc50_scorer": "metrics",
    "Recordings": "data.batch",
    "RowTransformer": "views.rows",
    "VLAD": "encoders.codebooks",
    "as_model": "models.adapters.conversion",
    "load": "io.saving.archive",
    "save": "io.saving.archive",
    "split_lengths": "data.collection",
}
_SUBMODULES = ("emissions", "image", "io", "metrics", "plotting", "testing", "views")
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from .data.batch import Recordings as Recordings
    from .data.collection import split_lengths as split_lengths
    from .encoders.adapted import AdaptedVector as AdaptedVector
    from .encoders.adapted import LikelihoodRatios as LikelihoodRatios
    from .encoders.codebooks import VLAD as VLAD
    from .encoders.codebooks import BagOfWords as BagOfWords
    from .encoders.kernel import FisherKernel as FisherKernel
    from .encoders.vector import FisherVector as FisherVector
    from .io.saving.archive import load as load
    from .io.saving.archive import save as save
    from .metrics import roc50 as roc50
    from .metrics import roc50_scorer as roc50_scorer
    from .models.adapters.conversion import as_model as as_model
    from .models.base import GenerativeModel as GenerativeModel
    from .models.gmm import GMM as GMM
    from .models.hmm import HMM as HMM
    from .models.motif import MotifHMM as MotifHMM
    from .models.per_class import PerClass as PerClass
    from .models.profile.model import ProfileHMM as ProfileHMM
    from .predictors.classifier import FisherClassifier as FisherClassifier
    from .predictors.ensemble import FisherEnsemble as FisherEnsemble
    from .predictors.regressor import FisherRegressor as FisherRegressor
    from .views.rows import RowTransformer as RowTransformer


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
