"""Profile HMMs on the sequences and the profile that pyhmmer ships with its tests."""

from importlib.resources import files

import numpy as np
from sklearn.metrics import roc_auc_score

from fisherkernel import FisherClassifier, ProfileHMM, roc50
from fisherkernel.io import read_fasta

data = files("pyhmmer") / "tests" / "data"
family = read_fasta(data / "seqs" / "LuxC.faa").items
# A bacterial proteome serves as the background.
background = read_fasta(data / "seqs" / "938293.PRJEB85.HG003687.faa").items[:240]

profile = ProfileHMM.from_hmmer(data / "hmms" / "txt" / "LuxC.hmm")
bits = profile.log_likelihood(family + background) / np.log(2)
labels = np.arange(len(bits)) < len(family)
print(f"{roc_auc_score(labels, bits):.3f}  ROC of the LuxC profile's log-odds")

# Without the profile: learn the family from half of its members.
sequences = family + background
train = np.arange(len(sequences)) % 2 == 0
classifier = FisherClassifier(n_members=10, random_state=0)
classifier.fit(np.array(sequences, object)[train], labels[train])

decisions = classifier.decision_function(sequences[1::2])
print(f"{roc50(labels[1::2], decisions):.3f}  ROC50 of FisherClassifier on the other half")

explanation = classifier.explain([family[1]])[0]
window = np.convolve(explanation.steps, np.ones(12), "valid").argmax()
print(f"Most telling: residues {window + 1}-{window + 12}, {family[1][window : window + 12]}")
print(f"In the first profile, column {explanation.states[0].argmax() + 1} adds the most")
