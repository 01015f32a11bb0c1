"""Profile HMMs beside pyhmmer with its filters off."""

import numpy as np
import pyhmmer
from common import race, scop

from fisherkernel import ProfileHMM

UNFILTERED = {"F1": 1, "F2": 1, "F3": 1, "bias_filter": False, "E": 1e9, "domE": 1e9}


def digital(sequences, alphabet):
    easel = pyhmmer.easel
    named = (easel.TextSequence(name=str(n), sequence=text) for n, text in enumerate(sequences))
    return easel.TextSequenceBlock(named).digitize(alphabet)


def read_hmm(path):
    with pyhmmer.plan7.HMMFile(path) as profiles:
        return profiles.read()


def pkinase_scores(data):
    path, domains = data / "protein" / "hmmer_tutorial" / "Pkinase.hmm", list(scop(data)[0])
    model, hmm = ProfileHMM.from_hmmer(path), read_hmm(path)
    targets = digital(domains, hmm.alphabet)
    pipeline = pyhmmer.plan7.Pipeline(hmm.alphabet, null2=False, **UNFILTERED)
    return race(
        {
            "fisherkernel": lambda: model.fisher_score(domains),
            "pyhmmer": lambda: pipeline.search_hmm(hmm, targets),
            "our log-odds alone": lambda: model.log_likelihood(domains),
        },
        rounds=3,
    )


def largest_difference(data):
    """From HMMER's Forward log-odds, in bits, over the tutorial profiles and their alignments."""
    worst, domains = 0.0, [d for d in scop(data)[0][::10] if "X" not in d]
    for path in sorted((data / "protein" / "hmmer_tutorial").glob("*.hmm")):
        hmm = read_hmm(path)
        with pyhmmer.easel.MSAFile(path.with_suffix(".sto")) as alignments:
            items = [row.sequence.upper() for row in alignments.read().sequences]
        items = [item for item in items if set(item) <= set(hmm.alphabet.symbols[: hmm.alphabet.K])]
        items += domains * hmm.alphabet.is_amino()
        ours = ProfileHMM.from_hmmer(path).log_likelihood(items) / np.log(2)
        pipeline = pyhmmer.plan7.Pipeline(hmm.alphabet, null2=False, **UNFILTERED)
        hits = pipeline.search_hmm(hmm, digital(items, hmm.alphabet))
        # HMMER reports the sum of a hit's domains in place of Forward where that is larger.
        hits = [hit for hit in hits if len(hit.domains) == 1 or hit.pre_score > hit.sum_score]
        worst = max(worst, *(abs(hit.pre_score - ours[int(hit.name)]) for hit in hits))
    return worst
