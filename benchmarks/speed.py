"""Time each workload beside its peers, on one thread."""

import os
from functools import partial

import chain_workloads as chain
import mixture_workloads as mixture
import profile_workloads as profile
from common import parser
from threadpoolctl import threadpool_limits


def workloads(data):
    for size in (4, 16, 64):
        yield f"categorical scores, {size} states", partial(chain.categorical_scores, size)
    for size in (4, 16, 64):
        yield f"ragged scores, {size} states", partial(chain.ragged_scores, size)
    yield "Gaussian HMM training", partial(chain.gaussian_training, data)
    yield "GMM encoding", partial(mixture.encoding, data)
    yield "GMM training", partial(mixture.training, data)
    yield "Pkinase scores", partial(profile.pkinase_scores, data)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", default="", help="run workloads whose name contains this")
    options = arguments.parse_args()
    # JAX has no reliable setting for its threads, so the process gets one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for name, measure in workloads(options.data):
        if options.only in name:
            with threadpool_limits(1):
                times = measure()
            ours = times.pop("fisherkernel")
            others = "  ".join(f"{peer} {time / ours:.2f}x" for peer, time in times.items())
            print(f"{name:34}{1000 * ours:8.1f} ms   {others}", flush=True)
