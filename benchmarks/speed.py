"""Time each workload beside its peers, on one thread."""

import os
from functools import partial

import chain_workloads as chain
import mixture_workloads as mixture
import plugin_workloads as plugin
import profile_workloads as profile
from common import parser
from threadpoolctl import threadpool_limits

PEERS = ("JAX", "hmmlearn", "scikit-image", "scikit-learn", "VLFeat", "pyhmmer")


def workloads(data):
    for size in (4, 16, 64):
        yield f"categorical scores, {size} states", partial(chain.categorical_scores, size)
    for size in (4, 16, 64):
        yield f"ragged scores, {size} states", partial(chain.ragged_scores, size)
    yield "Gaussian HMM training", partial(chain.gaussian_training, data)
    for size in (4, 16, 64):
        yield f"decoding digits, {size} states", partial(plugin.decoding, data, size)
        yield f"decoding symbols, {size} states", partial(plugin.symbol_decoding, size)
    for topology in ("ergodic", "left-right"):
        yield f"likelihoods, {topology}", partial(plugin.likelihoods, topology)
    yield "JaxModel, ragged", partial(plugin.jax_model, 20)
    yield "JaxModel, equal lengths", partial(plugin.jax_model, chain.LENGTH)
    yield "closed form, 400 channels", plugin.wide_subject
    yield "GMM encoding", partial(mixture.encoding, data)
    yield "GMM training", partial(mixture.training, data)
    yield "Pkinase scores", partial(profile.pkinase_scores, data)


def plot(ratios, path):
    """A bar for each workload and peer."""
    from matplotlib.figure import Figure

    bars = {f"{name}: {peer}": ratio for (name, peer), ratio in ratios.items() if peer in PEERS}
    axes = Figure((8, 0.9 + 0.3 * len(bars)), layout="constrained").subplots()
    axes.bar_label(axes.barh(list(bars), list(bars.values())), fmt="%.1f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("the peer's time over fisherkernel's, on one thread")
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(path, dpi=90)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", default="", help="run workloads whose name contains this")
    arguments.add_argument("--plot", help="also draw the ratios in this file")
    options = arguments.parse_args()
    # JAX has no reliable setting for its threads, so the process gets one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    ratios = {}
    for name, measure in workloads(options.data):
        if options.only in name:
            with threadpool_limits(1):
                times = measure()
            ours = times.pop("fisherkernel")
            ratios |= {(name, peer): time / ours for peer, time in times.items()}
            others = "  ".join(f"{peer} {time / ours:.2f}x" for peer, time in times.items())
            print(f"{name:34}{1000 * ours:8.1f} ms   {others}", flush=True)
    print(
        f"Profile log-odds are within {profile.largest_difference(options.data):.4f} bit of HMMER's"
    )
    if options.plot:
        plot(ratios, options.plot)
