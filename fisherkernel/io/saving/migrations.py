"""Upgrades of a saved file's JSON, which run before any object exists.

Values here are those of the release that wrote the file, and never follow the code.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

State = dict[str, Any]


def _as_node(state: State) -> State:
    return {"dict": list(map(list, state.items()))}


def _rewritten(node: Any, change: Callable[[str, State], State]) -> Any:
    """The JSON, with `change(tag, state)` in place of the state of each object of ours."""
    if isinstance(node, list):
        return [_rewritten(element, change) for element in node]
    if not isinstance(node, dict):
        return node
    ((key, content),) = node.items()
    content = _rewritten(content, change)
    if key == "object" and content[0].startswith("fisherkernel:"):
        state = change(content[0].partition(":")[2], dict(content[1]["dict"]))
        content = [content[0], _as_node(state)]
    return {key: content}


_ADDED_IN_2: dict[str, State] = {
    "Autoregressive": {"allow_nan": False},
    "GMM": {"emission": "gaussian"},
    "Member": {"sparse": False, "shared": 0, "least_gain": 0.0, "most_gain": None},
    "HMM": {"allow_nan": False},
    "LengthBins": {"width": 0.2, "n_jobs": None, "verbose": False},
    "ProfileOdds": {"n_jobs": None, "verbose": False},
    "TiltedProfile": {"gaps_": {"floats": [[0.96, 0.02, 0.02], [0.4, 0.6, 0], [0.4, 0, 0.6]]}},
}
_DROPPED_IN_2 = {"AdaptedVector": ("length_norm", "n_draws"), "MotifHMM": ("n_states",)}
_WITH_TIME_AXIS_IN_2 = {
    "AdaptedVector", "BagOfWords", "ChannelSubset", "DelayEmbedding", "Differences",
    "FisherClassifier", "FisherEnsemble", "FisherKernel", "FisherRegressor", "FisherVector", "GMM",
    "HMM", "LengthBins", "LikelihoodRatios", "MotifHMM", "PerClass", "ProfileHMM", "ProfileOdds",
    "RankNormalizer", "RowTransformer", "SpatialPyramid", "Standardizer", "TiltedProfile",
    "TimeChannel", "VLAD",
}  # fmt: skip


def _from_1(tag: str, state: State) -> State:
    kept = {name: value for name, value in state.items() if name not in _DROPPED_IN_2.get(tag, ())}
    if tag in _WITH_TIME_AXIS_IN_2:
        kept["time_axis"] = "auto"
    if "table_" in kept or (tag in ("FisherClassifier", "FisherRegressor") and "coef_" in kept):
        kept["layout_"] = _layout_from_1(dict(kept.pop("table_", {}).get("dict", ())))
    if tag in ("FisherClassifier", "FisherEnsemble", "FisherRegressor"):
        kept["strands"] = "auto"
    return kept | _ADDED_IN_2.get(tag, {})


def _layout_from_1(table: State) -> State:
    """Version 1 recorded only the columns of values, and the options that named others."""
    names = {"ids": table.get("id_column"), "time": table.get("time_column")}
    layout = {"form": "unrecorded", "values": table.get("columns", [])}
    layout |= {role: [name] for role, name in names.items() if name}
    return _as_node(layout)


_WITH_ALLOW_NAN_IN_3 = (
    "Bernoulli", "Categorical", "GMM", "Multinomial", "NegativeBinomial", "Poisson", "StudentT",
    "VonMises",
)  # fmt: skip
_PREDICTORS = ("FisherClassifier", "FisherNeighbors", "FisherNoveltyDetector", "FisherRegressor")
_ADDED_IN_3: dict[str, State] = {
    "ChainVector": {
        "keep_long": False,
        "blocks": None,
        "length_norm": True,
        "power": 0.5,
        "norm": "l2",
    },
    "DenseSIFT": {"clip_hot_pixels": False},
    "LocalColours": {"clip_hot_pixels": False},
    "Member": {"trial": None, "cross_fitted": False, "features": None},
    "MFCC": {"band_edges": None, "clip_clicks": False},
    "NoveltyEnsemble": {"despiker": None, "given_kind": None},
    **{tag: {"allow_nan": False} for tag in _WITH_ALLOW_NAN_IN_3},
    **{tag: {"max_length": None} for tag in _PREDICTORS},
}
_RENAMED_IN_3 = {
    "Multinomial": {"trial_shares_": "trial_fractions_"},
    "Scales": {"input_ramps": "input_knots", "output_ramps": "output_knots"},
    "SmallChain": {"shares": "probabilities"},
}


def _from_2(tag: str, state: State) -> State:
    state = {_RENAMED_IN_3.get(tag, {}).get(name, name): value for name, value in state.items()}
    if tag in ("GMM", "HMM", "MotifHMM") and "theta_" in state:
        state = state | {"length_counts_missing_": True}
    if "layout_" in state:
        state = state | {"layout_": _layout_from_2(dict(state["layout_"]["dict"]))}
    if tag == "MFCC" and "max_frequency_" in state:
        state = state | {"band_edges_": {"mel_edges": [state["max_frequency_"], state["n_bands"]]}}
    return state | _ADDED_IN_3.get(tag, {})


def _layout_from_2(layout: State) -> State:
    """A layout from version 1 has no form. There, time came first and counters were steps."""
    if layout.get("form") == "unrecorded":
        layout |= {"form": None, "time_axis": "first"}
        if layout.get("values"):
            layout["completer"] = {"object": ["fisherkernel:UsualNames", _as_node({})]}
        else:
            layout["keeps_counters"] = True
    if layout.get("window"):
        layout["strict_gaps"] = True
    return _as_node(layout)


# The first takes version 1 to version 2.
MIGRATIONS = [partial(_rewritten, change=change) for change in (_from_1, _from_2)]
