"""Where the time of two inner workloads goes, beside what BLAS needs for their main arithmetic."""

import cProfile
import pstats
from pathlib import Path

import chain_workloads as chain
import mixture_workloads as mixture
from common import parser, race
from threadpoolctl import threadpool_limits

ROUNDS = 50


def by_loop(function):
    """Seconds for a call: in all, and in each function by its file and name."""
    function()
    profile = cProfile.Profile()
    profile.runcall(lambda: [function() for _ in range(ROUNDS)])
    entries = pstats.Stats(profile).stats.items()
    times = {f"{Path(file).stem}.{name}": row[2] / ROUNDS for (file, _, name), row in entries}
    return sum(row[2] for _, row in entries) / ROUNDS, times


def report(title, total, phases, blas):
    print(f"{title}: {1000 * total:.1f} ms; BLAS {1000 * race({0: blas})[0]:.1f} ms")
    for name, time in (phases | {"the rest": total - sum(phases.values())}).items():
        print(f"  {name:36}{time / total:4.0%}")


def chain_phases():
    model, symbols = chain.categorical_case(16)
    total, times = by_loop(lambda: model.fisher_score(symbols))
    forward = by_loop(lambda: model.log_likelihood(symbols))[1]["scaled._run"]
    phases = {
        "emissions and the forward sweep": forward,
        "the backward sweep and transitions": times["scaled._run"] - forward,
        "counting symbols": times["counts._scatter"],
    }
    report("scores, 16 states", total, phases, chain.blas_chain(16, symbols.size))


def mixture_phases(data):
    encoder, _, item = mixture.encoding_case(data)
    total, times = by_loop(lambda: encoder.transform([item]))
    phases = {
        "distances": times["diagonal._quadratic"],
        "posteriors": times["mixture._softmax"],
        "moments": times["sparse._run"],
    }
    report("GMM encoding", total, phases, mixture.blas_mixture(len(item)))


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    with threadpool_limits(1):
        chain_phases()
        mixture_phases(options.data)
