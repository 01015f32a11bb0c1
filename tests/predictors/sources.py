"""Items that come from one source, and items that only look as if they did."""

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

PROTEIN = "ACDEFGHIKLMNPQRSTVWY"
HIS_TAG = "MGSSHHHHHHSSGLVPRGSH"
ADAPTER, PRIMER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCA", "GTGCCAGCAGCCGCGGTAAT"


def letters(rng, length, alphabet="ACGT"):
    return "".join(rng.choice(list(alphabet), length))


def reverse_complement(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def mutated(rng, sequence, rate, indels=0.0, alphabet="ACGT"):
    """Each letter is replaced by another at `rate`, and dropped or doubled at `indels`."""
    result = list(sequence)
    for at in np.flatnonzero(rng.random(len(result)) < rate):
        others = alphabet.replace(result[at], "")
        result[at] = others[rng.integers(len(others))]
    for at in np.flatnonzero(rng.random(len(result)) < indels):
        result[at] = "" if rng.random() < 0.5 else result[at] + letters(rng, 2, alphabet)
    return "".join(result)


def windows(sequence, width, stride):
    return [sequence[at : at + width] for at in range(0, len(sequence) - width + 1, stride)]


def smooth(rng, shape, width):
    return gaussian_filter1d(rng.normal(size=shape), width, axis=0, mode="wrap")


def binary(rng, shape, rate):
    return (rng.random(shape) < rate) * 1.0


def standardised(values):
    return ((values - values.mean(axis=0)) / values.std(axis=0)).astype(np.float32)


def with_gaps(rng, values, rate):
    return np.where(rng.random(values.shape) < rate, np.nan, values)


def jittered(rng, values, size=0.01):
    return values + size * values.std() * rng.normal(size=values.shape)


def tone(rng, length, period, noise):
    phases = 2 * np.pi * (np.arange(length) / period + rng.random())
    return np.sin(phases) + noise * rng.normal(size=length)


def crops(picture):
    return [picture[:48, :48, None], picture[8:, 6:, None]]


def either_strand(rng, sequence):
    return reverse_complement(sequence) if rng.random() < 0.5 else sequence


def copies(item, copy, count):
    return [copy(item) for _ in range(count)]


# Each gives the items of one source, which are told in any order.
RELATED = {
    "smooth": lambda rng: windows(smooth(rng, 200, 3), 80, 20),
    "very smooth": lambda rng: windows(smooth(rng, 400, 25), 100, 50),
    "short": lambda rng: windows(rng.normal(size=48), 12, 6),
    "small overlap": lambda rng: windows(rng.normal(size=340), 100, 80),
    "stride one": lambda rng: windows(smooth(rng, 60, 2), 40, 1),
    "long": lambda rng: windows(smooth(rng, 4000, 4), 2000, 1000),
    "binary": lambda rng: windows(binary(rng, 200, 0.5), 80, 40),
    "sparse": lambda rng: windows(binary(rng, 800, 0.05), 400, 100),
    "spike trains": lambda rng: windows(binary(rng, (60, 40), 0.03), 20, 10),
    "counts": lambda rng: windows(rng.poisson(2, 150), 50, 25),
    "rounded": lambda rng: windows(np.round(smooth(rng, 300, 4), 2), 100, 50),
    "gaps": lambda rng: windows(with_gaps(rng, smooth(rng, (160, 3), 3), 0.1), 64, 32),
    "standardised": lambda rng: list(map(standardised, windows(smooth(rng, (160, 3), 4), 64, 32))),
    "standardised binary": lambda rng: list(
        map(standardised, windows(binary(rng, 200, 0.5), 100, 25))
    ),
    "padded": lambda rng: [np.pad(x, (0, 70)) for x in windows(smooth(rng, 100, 2), 40, 20)],
    "many copies": lambda rng: copies(rng.normal(size=60), lambda x: jittered(rng, x, 0.1), 50),
    "many smooth copies": lambda rng: copies(
        smooth(rng, 90, 3), lambda x: jittered(rng, x, 0.05), 40
    ),
    "states": lambda rng: windows(letters(rng, 240, "01"), 96, 48),
    "mutants": lambda rng: copies(letters(rng, 150), lambda s: mutated(rng, s, 0.05), 4),
    "many mutants": lambda rng: copies(letters(rng, 100), lambda s: mutated(rng, s, 0.05), 40),
    "long mutants": lambda rng: copies(
        letters(rng, 2000), lambda s: mutated(rng, s, 0.04, 0.005), 3
    ),
    "indels on either strand": lambda rng: copies(
        letters(rng, 200), lambda s: either_strand(rng, mutated(rng, s, 0.03, 0.015)), 3
    ),
    "mutants with adapters": lambda rng: copies(
        letters(rng, 100), lambda s: PRIMER + mutated(rng, s, 0.03) + ADAPTER, 3
    ),
    "tagged proteins": lambda rng: copies(
        letters(rng, 90, PROTEIN), lambda s: HIS_TAG + mutated(rng, s, 0.2, 0, PROTEIN), 2
    ),
    "images: smooth crops": lambda rng: crops(
        0.5 + gaussian_filter(rng.normal(size=(56, 56)), 2) / 2
    ),
    "descriptors: many copies": lambda rng: copies(
        rng.normal(size=(30, 4)), lambda x: jittered(rng, rng.permutation(x)), 40
    ),
    "descriptors: subsets": lambda rng: copies(
        rng.normal(size=(60, 4)), lambda x: rng.permutation(x)[:45], 6
    ),
}

# One overlap of these could be chance, so they are told only in the order in which they were cut.
SLIDING = {
    "short binary": lambda rng: windows(binary(rng, 120, 0.5), 24, 12),
    "short sparse": lambda rng: windows(binary(rng, 300, 0.08), 100, 50),
    "smooth with jitter": lambda rng: [
        jittered(rng, x, 0.03) for x in windows(smooth(rng, 300, 3), 100, 25)
    ],
    "standardised and rounded": lambda rng: [
        standardised(x).round(2) for x in windows(smooth(rng, 200, 3), 80, 40)
    ],
    "short reads": lambda rng: windows(letters(rng, 80), 16, 8),
}

# Each gives one item, which is independent of the others.
UNRELATED = {
    "noise": lambda rng: rng.normal(size=20),
    "smooth": lambda rng: smooth(rng, 100, 4),
    "very smooth": lambda rng: smooth(rng, 400, 30)[:100],
    "walks": lambda rng: rng.choice([-1.0, 0, 1], 100, p=[0.1, 0.8, 0.1]).cumsum(),
    "binary": lambda rng: binary(rng, 50, 0.5),
    "sparse": lambda rng: binary(rng, 200, 0.04),
    "long sparse": lambda rng: binary(rng, 2000, 0.005),
    "switches": lambda rng: binary(rng, 200, 0.05).cumsum() % 2,
    "pulses": lambda rng: np.convolve(binary(rng, 300, 0.03), np.ones(6)),
    "rounded": lambda rng: np.round(smooth(rng, 150, 6) * 15),
    "tones": lambda rng: tone(rng, 100, 7.3, 0.05),
    "clean tones": lambda rng: tone(rng, 200, 9.1, 0.005),
    "long tones": lambda rng: np.round(3000 * tone(rng, 3000, 18.2, 0.01)),
    "one shape": lambda rng: np.sin(np.arange(80) ** 1.5 / 30) + 0.02 * rng.normal(size=80),
    "padded": lambda rng: np.pad(rng.normal(size=(n := rng.integers(10, 40))), (0, 200 - n)),
    "shared start": lambda rng: np.r_[np.cos(np.arange(40.0) ** 2), rng.normal(size=60)],
    "states": lambda rng: "".join(c * rng.integers(1, 12) for c in letters(rng, 20, "xyz")),
    "amplicons": lambda rng: PRIMER + letters(rng, 25) + ADAPTER,
    "some adapters": lambda rng: letters(rng, 50) + (ADAPTER if rng.random() < 0.4 else ""),
    "adapters at either end": lambda rng: "".join(rng.permutation([ADAPTER, letters(rng, 60)])),
    "poly-A": lambda rng: letters(rng, 40) + "A" * 60,
    "masked": lambda rng: letters(rng, 20) + "N" * 60 + letters(rng, 20),
    "tagged proteins": lambda rng: HIS_TAG + letters(rng, 60, PROTEIN),
    "some tagged proteins": lambda rng: (
        letters(rng, 70, PROTEIN) + ("ENLYFQGLEHHHHHHHH" if rng.random() < 0.2 else "")
    ),
    "images: smooth": lambda rng: 0.5 + gaussian_filter(rng.normal(size=(40, 40, 1)), 2) / 2,
    "descriptors: padded": lambda rng: np.pad(rng.normal(size=(10, 4)), [(0, 30), (0, 0)]),
}


def kind_of(name):
    return name.partition(":")[0] if ":" in name else "auto"


def drawn(make, count, seed, shuffle=True):
    """The items of `count` sources, and the source of each."""
    rng = np.random.default_rng(seed)
    made = [make(rng) for _ in range(count)]
    items = [item for source in made for item in source]
    sources = np.repeat(np.arange(count), list(map(len, made)))
    order = rng.permutation(len(items)) if shuffle else np.arange(len(items))
    return [items[index] for index in order], sources[order]
