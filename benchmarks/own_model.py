"""The default members for series, rebuilt from views and `FisherVector(HMM)` as a user would."""

import numpy as np
from archive import has_gaps, read_split, timed
from common import parser, race
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from fisherkernel import HMM, FisherClassifier, FisherEnsemble, FisherVector, views
from fisherkernel.emissions import Gaussian
from fisherkernel.encoders.chain_vector.vector import ChainVector


def rebuilt(member):
    """Without the view that replaces wild values, which is not public."""
    steps = [clone(view) for view in member.views if type(view).__name__ in views.__all__]
    fused = member.encoder
    if not isinstance(fused, ChainVector):
        return make_pipeline(*steps, clone(fused))
    derived = fused.derived
    if len(derived.channels) < fused.n_channels_:
        steps.append(views.ChannelSubset(derived.channels))
    if derived.standardised:
        steps.append(views.Standardizer())
    if derived.ranked_before:
        steps.append(views.RankNormalizer())
    if derived.differences:
        orders, dilations = map(list, zip(*derived.differences, strict=True))
        steps.append(views.Differences(orders, dilations, keep_values=derived.keep_values))
    if derived.ranked_after:
        steps.append(views.RankNormalizer())
    if derived.timed:
        steps.append(views.TimeChannel())
    emission = Gaussian("full" if fused.full else "diag")
    topology = "left-right" if fused.left_right else "ergodic"
    model = HMM(fused.n_states, emission, topology, max_iter=4, max_steps=4000)
    return make_pipeline(*steps, FisherVector(model, length_norm=True, power=0.5, norm="l2"))


def compare(split):
    """For the fused members and then the rebuilt: seconds, seconds for one item, and accuracy."""
    fused = FisherClassifier(random_state=0).fit(*split[:2])
    members = list(map(rebuilt, fused.ensemble_.members_))
    own = FisherClassifier(FisherEnsemble(members), random_state=0)
    classifiers = {"fused": fused, "own": own}
    whole = race({k: lambda c=c: timed(c, *split[:3]) for k, c in classifiers.items()}, rounds=1)
    single = race({k: lambda c=c: c.predict(split[2][:1]) for k, c in classifiers.items()})
    return [[whole[k], single[k], c.score(*split[2:])] for k, c in classifiers.items()]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--every", type=int, default=4, help="take every so many tune sets")
    options = arguments.parse_args()
    results = []
    for path in sorted((options.data / "archive" / "tune").glob("*.npz"))[:: options.every]:
        split = read_split(path)
        if not has_gaps(split):
            with threadpool_limits(1):
                fused, own = compare(split)
            results.append([fused, own])
            times = f"{own[0]:.2f} s, {own[0] / fused[0]:.1f} times; {1000 * own[1]:.0f} ms"
            print(f"{path.stem:32}{times}; accuracy {own[2]:.3f} and {fused[2]:.3f}", flush=True)
    fused, own = np.mean(results, axis=0)
    print(f"{len(results)} sets: {own[0] / fused[0]:.2f} times the fused engine's {fused[0]:.2f} s")
    print(f"one item: {1000 * own[1]:.1f} ms, against {1000 * fused[1]:.1f} ms")
    print(f"mean accuracy: {own[2]:.3f}, against {fused[2]:.3f}")
