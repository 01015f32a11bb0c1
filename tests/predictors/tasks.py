"""An easy task for every kind of item, and ways to corrupt an item."""

import itertools
from dataclasses import replace

import numpy as np
import soundfile

from fisherkernel import Episode

AMINO_ACIDS = list("ACDEFGHIKLMNPQRSTVWY")
_FILE_NUMBERS = itertools.count()


def _mutated(prototype, letters, noise, rng):
    changed = rng.random(len(prototype)) < 0.4 * noise
    return np.where(changed, rng.choice(letters, len(prototype)), prototype).tolist()


class Task:
    """Items are one of some prototypes plus noise, which is 1 where the task is still easy."""

    def __init__(self, kind, seed, folder):
        self.kind, self.seed, self.folder = kind, seed, folder
        self.rng = np.random.default_rng(seed)
        setting = {"dna": "symbols", "tokens": "symbols"}.get(kind, kind)
        self.settings = {"kind": setting, "n_members": 9, "random_state": 0}

    def items(self, prototypes, noise=1.0):
        return [self._item(prototype, noise) for prototype in prototypes]

    def _item(self, prototype, noise):
        fixed, rng = np.random.default_rng([self.seed, prototype]), self.rng
        match self.kind:
            case "series":
                return fixed.normal(size=(40, 2)) + 0.3 * noise * rng.normal(size=(40, 2))
            case "episodes":
                values = fixed.normal(size=(40, 2)) + 0.3 * noise * rng.normal(size=(40, 2))
                times = rng.uniform(1, 1 + noise, 40)
                return Episode(
                    values, times.cumsum(), {"age": fixed.normal() + noise * rng.normal()}
                )
            case "descriptors":
                centres = np.repeat(fixed.normal(size=(5, 8)), 10, axis=0)
                return centres + 0.2 * noise * rng.normal(size=centres.shape)
            case "dna" | "protein":
                letters = list("ACGT") if self.kind == "dna" else AMINO_ACIDS
                return "".join(_mutated(fixed.choice(letters, 80), letters, noise / 2, rng))
            case "tokens":
                words = [f"word{n}" for n in range(12)]
                return _mutated(fixed.choice(words, 60), words, noise / 2, rng)
            case "images":
                pixels = fixed.normal(size=(6, 6)).repeat(4, 0).repeat(4, 1)
                pixels = pixels + 0.2 * noise * rng.normal(size=pixels.shape)
                return np.clip(128 + 40 * pixels, 0, 255).astype(np.uint8)
        pitches = fixed.uniform(0.2, 2.5, 6).repeat(400)
        samples = np.sin(pitches.cumsum()) + 0.1 * noise * rng.normal(size=len(pitches))
        path = self.folder / f"{next(_FILE_NUMBERS)}.wav"
        soundfile.write(path, samples / 40, 8000)
        return path

    def corrupted(self, item, fraction):
        """The item with this fraction of it, from its start, unlike anything in training."""
        if self.kind == "sound":
            samples, rate = soundfile.read(item)
            samples[: int(fraction * len(samples))] *= 20
            path = self.folder / f"{next(_FILE_NUMBERS)}.wav"
            soundfile.write(path, samples, rate)
            return path
        count = int(fraction * len(item))
        if self.kind in ("dna", "protein"):
            return ("N" if self.kind == "dna" else "X") * count + item[count:]
        if self.kind == "tokens":
            return ["unseen"] * count + item[count:]
        if self.kind == "episodes":
            return replace(item, values=np.r_[20 * item.values[:count], item.values[count:]])
        item = item.copy()
        item[:count] = 255 if self.kind == "images" else 20 * item[:count]
        return item


KINDS = ["series", "descriptors", "dna", "tokens", "protein", "images", "sound", "episodes"]
