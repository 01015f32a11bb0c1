"""Remote homology on SCOP 1.53: FisherClassifier beside pyhmmer's best hit to a positive."""

import time
from functools import cache

import numpy as np
import pyhmmer
from common import parser, scop, tuning_superfamilies
from joblib import Parallel, delayed
from profile_workloads import digital
from sklearn.metrics import roc_auc_score

from fisherkernel import FisherClassifier, roc50


def measures(roles, scores):
    truth = roles[roles >= 3] == 3
    return roc_auc_score(truth, scores), roc50(truth, scores)


def ours(domains, roles):
    train = (roles == 1) | (roles == 2)
    classifier = FisherClassifier(random_state=0).fit(domains[train], roles[train] == 1)
    return measures(roles, classifier.decision_function(domains[roles >= 3]))


def best_hits(domains, families):
    """phmmer from each training positive, with filters that pass a tenth of unrelated targets."""
    alphabet = pyhmmer.easel.Alphabet.amino()
    targets = digital(domains, alphabet)

    @cache
    def bits(query):
        settings = {"F1": 0.1, "F2": 0.1, "F3": 1, "E": 1e9, "domE": 1e9}
        pipeline = pyhmmer.plan7.Pipeline(alphabet, **settings)
        scores = np.full(len(domains), -1e3)
        for hit in pipeline.search_seq(digital([query], alphabet)[0], targets):
            scores[int(hit.name)] = hit.score
        return scores

    best = (np.max([bits(query) for query in domains[roles == 1]], axis=0) for roles in families)
    return [measures(roles, top[roles >= 3]) for roles, top in zip(families, best, strict=True)]


if __name__ == "__main__":
    domains, families = scop(parser(__doc__).parse_args().data)
    start = time.perf_counter()
    tasks = [delayed(ours)(domains, roles) for roles in families.values()]
    peer, *own = Parallel(-1)([delayed(best_hits)(domains, list(families.values())), *tasks])
    results = np.hstack([own, peer])
    row = "{:28}{:8.3f}{:8.3f}{:14.3f}{:8.3f}".format
    print(f"{'':28}{'ROC':>8}{'ROC50':>8}{'pyhmmer ROC':>14}{'ROC50':>8}")
    for family, result in zip(families, results, strict=True):
        print(row(family, *result))
    tuned = np.isin([f.rpartition(".")[0] for f in families], tuning_superfamilies(families))
    for name, chosen in {"all": tuned | ~tuned, "tuned on": tuned, "held apart": ~tuned}.items():
        print(row(f"{name}, {chosen.sum()} families", *results[chosen].mean(axis=0)))
    print(f"{(time.perf_counter() - start) / 60:.1f} minutes")
