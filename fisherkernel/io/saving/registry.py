"""The classes that a saved file may hold. A file chooses among them, and can name nothing else."""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from sklearn.base import BaseEstimator

PLUGIN_GROUP = "fisherkernel.models"

# Saved files use these class names and the classes' attribute names, so renaming either needs a
# migration in `saving`. Modules may move freely.
_OURS = {
    "encoders.codebooks": "BagOfWords VLAD",
    "data.alphabet": "Alphabet",
    "emissions": "Autoregressive Categorical Gaussian GaussianMixture Multinomial Poisson",
    "image": "DenseSIFT SpatialPyramid",
    "information": "BlockDiagonal Diagonal Shrunk Spectral",
    "encoders.kernel": "FisherKernel",
    "encoders.adapted": "AdaptedVector LikelihoodRatios",
    "models.columns": "Columns",
    "models.gmm": "GMM",
    "models.hmm": "HMM",
    "models.motif": "MotifHMM",
    "models.per_class": "PerClass",
    "models.profile.model": "ProfileHMM",
    "models.profile.tilted": "TiltedProfile",
    "encoders.proteins": "LengthBins ProfileOdds",
    "predictors.classifier": "FisherClassifier",
    "predictors.ensemble": "FisherEnsemble",
    "predictors.members": "Member",
    "predictors.regressor": "FisherRegressor",
    "encoders.vector": "FisherVector",
    "views": (
        "BothStrands ChannelSubset DelayEmbedding Differences RankNormalizer RowTransformer "
        "Standardizer TimeChannel"
    ),
}
# Every estimator of these modules whose state is plain data. Trees are compiled objects that
# trust their own arrays, so they are not here.
_FOREIGN = {
    "sklearn": (
        "calibration cluster cross_decomposition decomposition discriminant_analysis frozen "
        "isotonic kernel_ridge linear_model mixture multiclass multioutput naive_bayes neighbors "
        "pipeline preprocessing random_projection svm"
    ),
    "hmmlearn": "base hmm vhmm",
}
_HELPERS = ("_CalibratedClassifier", "ConvergenceMonitor")


@cache
def _classes(package: str) -> dict[str, type]:
    if package == "fisherkernel":
        homes = {name: module for module, names in _OURS.items() for name in names.split()}
        return {
            name: getattr(import_module(f"{package}.{home}"), name) for name, home in homes.items()
        }
    return {
        name: value
        for module in _FOREIGN.get(package, "").split()
        for name, value in vars(import_module(f"{package}.{module}")).items()
        if isinstance(value, type) and (issubclass(value, BaseEstimator) or name in _HELPERS)
    }


def plugin_names() -> list[str]:
    return sorted(entry_points(group=PLUGIN_GROUP).names)


def plugin(name: str) -> type:
    """The model class that an installed package registers under this name."""
    for entry in entry_points(group=PLUGIN_GROUP, name=name):
        return entry.load()
    raise ValueError(f"no installed package registers a model plugin named {name!r}.")


def name_of(kind: type) -> str:
    package = kind.__module__.partition(".")[0]
    if _classes(package).get(kind.__name__) is kind:
        return f"{package}:{kind.__name__}"
    for entry in entry_points(group=PLUGIN_GROUP):
        if entry.module.partition(".")[0] == package and entry.load() is kind:
            return f"plugin:{entry.name}"
    raise TypeError(
        f"{kind.__module__}.{kind.__qualname__} cannot be saved safely. For a search, save its "
        f"best_estimator_; register a model of your own in the entry-point group {PLUGIN_GROUP}."
    )


def class_named(name: str) -> type:
    package, _, own = name.partition(":")
    if package == "plugin":
        return plugin(own)
    if package not in ("fisherkernel", *_FOREIGN) or own not in _classes(package):
        raise ValueError(f"it names the class {name!r}, which is not on the trusted list.")
    return _classes(package)[own]
