"""Training, validation and test sets, by the words in their names."""

import re

from ..._utils.errors import InputError
from ...tables.spelling import listed

SPLITS = ("train", "validation", "test")
_WORDS = {
    "train": "training|train|trn|tr",
    "validation": "validation|validate|valid|val|dev",
    "test": "testing|test|tst|te|holdout|evaluation|eval",
}
_ENDINGS = "(?:[ ._-]?(?:set|data|split))?"
# A word stands between other signs, or starts with the capital of camelCase.
_PATTERNS = {
    split: re.compile(
        rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?<=^[XYxy]))(?i:(?:{words}){_ENDINGS})"
        r"(?:(?![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    )
    for split, words in _WORDS.items()
}


def without_split(name: str) -> tuple[str | None, str]:
    """The split that a name gives, and the rest of the name: "test" and "pos" for pos.test."""
    searches = ((split, pattern.search(name)) for split, pattern in _PATTERNS.items())
    matches = [(split, match) for split, match in searches if match]
    if not matches:
        return None, name
    split, match = max(matches, key=lambda pair: (len(pair[1][0]) > 2, pair[1].start()))
    before, after = name[: match.start()].rstrip(" ._-"), name[match.end() :]
    return split, before + after if before else after.lstrip(" ._-")


def chosen_split(splits: list[str], choice: str | None) -> str:
    names = [split for split in SPLITS if split in splits]
    if choice is None and len(names) > 1:
        both = "both a training and a test set" if "validation" not in names else "several sets"
        raise InputError(f"it holds {both}.", ways=[{"split": name} for name in names])
    split = without_split(choice)[0] if choice else names[0]
    if split is None or split not in names:
        raise ValueError(f"it has no split {choice!r}, only {listed(names)}.")
    return split
