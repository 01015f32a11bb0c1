"""How time and memory grow: with threads, items, length, pictures and Dask workers."""

import multiprocessing
import pickle
import resource
import tempfile
from pathlib import Path

import numpy as np
from chain_workloads import categorical_case
from common import parser, pictures, race, seconds, spoken_digits
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from fisherkernel import GMM, HMM, FisherVector, RowTransformer
from fisherkernel.image import DenseSIFT


def ratio(slow, fast, rounds=7):
    times = race({"slow": slow, "fast": fast}, rounds)
    return f"{times['slow'] / times['fast']:.2f}x"


def threads(data):
    from mixture_workloads import encoding_case

    model, symbols = categorical_case(16)
    symbols, digits = np.tile(symbols, (4, 1)), spoken_digits(data)[0]
    encoder, _, item = encoding_case(data)
    jobs = {
        "HMM scores": lambda n: model.set_params(n_jobs=n).fisher_score(symbols),
        "HMM training": lambda n: HMM(16, max_iter=10, tol=0, n_jobs=n).fit(digits * 4),
        "GMM encoding": lambda n: encoder.set_params(n_jobs=n).transform([item] * 16),
    }
    return "; ".join(f"{k} {ratio(lambda f=f: f(1), lambda f=f: f(2))}" for k, f in jobs.items())


def tenfold(_):
    model, symbols = categorical_case(16)
    more, longer = np.tile(symbols, (10, 1)), np.tile(symbols, 10)

    def cost(items):
        return ratio(lambda: model.fisher_score(items), lambda: model.fisher_score(symbols))

    return f"items {cost(more)}; length {cost(longer)}"


def long_sequence(_):
    rng = np.random.default_rng(0)
    item = rng.normal(size=10**7) + np.repeat(rng.integers(8, size=10**5), 100)
    model = HMM(8, max_iter=5, random_state=0).fit([item[:20_000]])
    model.fisher_score([item[:9]])
    took = seconds(lambda: model.fisher_score([item]))
    peak = peak_memory()
    ours = model.log_likelihood([item])[0]
    theirs = model.to_hmmlearn().set_params(implementation="scaling").score(item[:, None])
    return f"{took:.1f} s, {peak}; log-likelihood within {abs(ours / theirs - 1):.0e} of hmmlearn's"


def million_sequences(_):
    items = np.random.default_rng(0).integers(4, size=(10**6, 30), dtype=np.uint8)
    encoder = FisherVector(HMM(16, "categorical", max_iter=5, max_steps=10**5), random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "vectors.npy"
        took = seconds(lambda: encoder.fit(items).transform(items, out=path))
        return f"{took:.0f} s, {peak_memory()}, for a file of {path.stat().st_size / 1e9:.1f} GB"


def scene_pictures(data, copies=1):
    pipeline = make_pipeline(
        DenseSIFT(coordinates=True),
        RowTransformer(PCA(64), passthrough=2, random_state=0),
        FisherVector(
            GMM(64), information="analytic", power=0.5, norm="l2", random_state=0, n_jobs=-1
        ),
    )
    vectors = pipeline.fit_transform(pictures(data, "scene15")[0] * copies)
    return f"{peak_memory()}, with an output of {vectors.nbytes / 1e9:.2f} GB"


def scene_pictures_tenfold(data):
    return scene_pictures(data, 10)


def dask_iteration(data):
    """The messages of one EM iteration, and its time on two workers."""
    import dask.bag
    from distributed import Client, LocalCluster

    items = spoken_digits(data)[0]
    model = HMM(16, max_iter=1, random_state=0).fit(items)
    sent, returned = model, model._totals(model.theta_, model._prepare(items))
    sizes = (
        f"{len(pickle.dumps(sent))} bytes out and {len(pickle.dumps(returned))} back a partition"
    )
    bag = dask.bag.range(8, npartitions=8).map(lambda _: spoken_digits(data)[0] * 10).flatten()
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster):
        few, many = (HMM(16, max_iter=n, tol=0, random_state=0) for n in (1, 11))
        times = race({"few": lambda: few.fit(bag), "many": lambda: many.fit(bag)}, rounds=1)
    return f"{sizes}; {(times['many'] - times['few']) / 10:.2f} s for {80 * len(items):,} items"


def peak_memory():
    return f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB"


def report(measure, data):
    with threadpool_limits(1):
        print(f"{measure.__name__:24}{measure(data)}", flush=True)


MEASURES = [
    threads, tenfold, long_sequence, million_sequences, dask_iteration,
    scene_pictures, scene_pictures_tenfold,
]  # fmt: skip

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="*", help="the names of the measures to run")
    options = arguments.parse_args()
    for measure in MEASURES:
        if not options.only or measure.__name__ in options.only:
            # A process of its own, so that its peak memory is its own.
            process = multiprocessing.get_context("spawn").Process(
                target=report, args=(measure, options.data)
            )
            process.start()
            process.join()
