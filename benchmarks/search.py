"""Compressed search: how many of the exact ten nearest it finds on Scene-15, and its speed."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import parser, pictures, race
from threadpoolctl import threadpool_limits

from fisherkernel import FisherNeighbors, save
from fisherkernel.predictors.compression import Compressor

N_QUERIES, MILLION = 200, 1_000_000
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=-3); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def peak_megabytes(*arguments):
    """Of a whole command, which is started from a small process so that it inherits nothing."""
    command = [sys.executable, "-c", PEAK, sys.executable, "-m", "fisherkernel", *arguments]
    return float(subprocess.check_output(list(map(str, command))))


def recall(similarities, exact):
    found = np.argsort(-similarities, axis=1)[:, :10]
    return np.mean([np.isin(own, best) for own, best in zip(found, exact, strict=True)])


if __name__ == "__main__":
    import faiss

    paths, labels = pictures(parser(__doc__).parse_args().data, "scene15")
    threadpool_limits(1)
    asked, kept = np.split(np.random.default_rng(0).permutation(len(paths)), [N_QUERIES])
    index = FisherNeighbors(random_state=0).fit([paths[n] for n in kept])
    stored, queries = index.embed(), index.embed([paths[n] for n in asked])
    exact = np.argsort(-queries @ stored.T, axis=1)[:, :10]
    same = np.mean(labels[kept][exact] == labels[asked, None])
    print(f"exact: {stored[0].nbytes} bytes; {same:.3f} of the ten nearest show the same scene")
    for n_bytes in (64, 128, 512, 256):
        for sample in (stored[: len(stored) // 2], stored):
            own = Compressor.learn(sample, n_bytes)
            codes = own.codes(stored @ own.axes.T)
            found = np.array([own.products(codes, point) for point in queries @ own.axes.T])
            print(f"{n_bytes} bytes, axes from {len(sample)}: recall {recall(found, exact):.3f}")

    index.compressor_, index.stored_ = own, np.resize(codes, (MILLION, own.n_bytes))
    index.ids_ = np.char.add("picture", np.arange(MILLION).astype("U7"))
    peer = faiss.IndexScalarQuantizer(
        len(own.axes), faiss.ScalarQuantizer.QT_4bit, faiss.METRIC_INNER_PRODUCT
    )
    peer.train(points := own.points(codes))
    while peer.ntotal < MILLION:
        peer.add(points[: MILLION - peer.ntotal])
    query = [paths[asked[0]]]
    contenders = {
        "a search among a million, with encoding the query": partial(index.kneighbors, query),
        "encoding alone": partial(index.embed, query),
        "FAISS in 4 bits, without encoding": partial(peer.search, index.embed(query), 10),
    }
    for name, seconds in race(contenders).items():
        print(f"{name}: {seconds:.3f} s")
    with tempfile.TemporaryDirectory() as folder:
        save(index, path := Path(folder, "index.fk"))
        print(f"the command's peak: {peak_megabytes('search', path, *query):.0f} MB")
