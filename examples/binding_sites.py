"""Learn a binding site that is planted in random DNA, then see its motif and score its mutants."""

import numpy as np

from fisherkernel import FisherClassifier

SITE = "TGACCTCAGGTA"
COMPLEMENT = str.maketrans("ACGT", "TGCA")
rng = np.random.default_rng(0)


def read(bound):
    bases = rng.choice(list("ACGT"), 60)
    if bound:
        start = rng.integers(60 - len(SITE))
        kept = np.flatnonzero(rng.random(len(SITE)) < 0.9)
        bases[start + kept] = np.array(list(SITE))[kept]
    text = "".join(bases)
    return text if rng.random() < 0.5 else text[::-1].translate(COMPLEMENT)


bound = np.arange(500) % 2 == 0
reads = [read(is_bound) for is_bound in bound]
classifier = FisherClassifier(random_state=0).fit(reads[:400], bound[:400])
accuracy = classifier.score(reads[400:], bound[400:])
print(f"{accuracy:.3f}  accuracy, reading {classifier.strands_} strands")
for motif in classifier.motifs():
    print(f"{motif.weight:.2f}  log-odds from {motif.consensus}, in {motif.n_sites} reads")

effects = classifier.mutagenesis(reads[400:401])[0]
place, letter = np.unravel_index(effects.argmin(), effects.shape)
change = f"{reads[400][place]}{place + 1}{classifier.alphabet_.symbols[letter]}"
print(f"{-effects.min():.2f}  log-odds are lost by the worst substitution, {change}")
