"""Fisher kernels and Fisher vectors for sequences, descriptor sets and your own models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that importing the package loads neither numba nor scikit-learn.
_HOMES = {
    "BagOfWords": "codebooks",
    "FisherKernel": "kernel",
    "FisherVector": "vector",
    "GMM": "models.gmm",
    "GenerativeModel": "models.base",
    "HMM": "models.hmm",
    "PerClass": "models.per_class",
    "Recordings": "data.batch",
    "RowTransformer": "views.rows",
    "VLAD": "codebooks",
    "as_model": "models.adapters",
    "split_lengths": "data.collection",
}
_SUBMODULES = ("emissions", "image", "io", "testing")
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from .codebooks import VLAD as VLAD
    from .codebooks import BagOfWords as BagOfWords
    from .data.batch import Recordings as Recordings
    from .data.collection import split_lengths as split_lengths
    from .kernel import FisherKernel as FisherKernel
    from .models.adapters import as_model as as_model
    from .models.base import GenerativeModel as GenerativeModel
    from .models.gmm import GMM as GMM
    from .models.hmm import HMM as HMM
    from .models.per_class import PerClass as PerClass
    from .vector import FisherVector as FisherVector
    from .views.rows import RowTransformer as RowTransformer


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
