"""What a column's name says of its role. Names are matched by their words."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from .spelling import is_number, plain_number

# A name made of these nouns and of fillers has the last noun's role. The most telling come first.
_NOUNS = {
    "id": "id uid uuid series instance case trial recording record episode trace segment window "
    "epoch run session item repetition rep accession entry name file filename path sample",
    "group": "subject subj participant patient person user speaker individual animal donor group",
    "time": "time timestamp timestep timepoint datetime step t frame date",
    "label": "label class target category",
    "sequence": "sequence seq",
    "index": "index idx row unnamed",
}
# These words suggest a role, which the column gets only if its values agree.
_HINTS = {
    "id": "id uid uuid no nr num number",
    "time": "time timestamp date ts elapsed cycle visit order position pos year month week day "
    "hour minute second sec ms",
    "label": "label class target y outcome diagnosis condition activity gesture action exercise "
    "family species digit response",
    "sequence": "sequence seq text sentence peptide protein dna rna",
    "symbol": "event activity action symbol token word state concept",
    "channel": "kind variable var channel sensor signal feature dim dimension axis measure metric "
    "parameter",
    "value": "value val reading",
    "trait": "age weight height bmi",
}
_NUMBERING = {"id", "uid", "no", "nr", "num", "number", "index", "idx", "name", "code", "key"}
_UNITS = {"s", "sec", "second", "ms", "msec", "millis", "us", "ns", "min", "h", "utc", "unix"}
_FILLERS = _NUMBERING | _UNITS | {"stamp", "point", "in"}
_RANKED = {
    noun: (role, rank) for role, nouns in _NOUNS.items() for rank, noun in enumerate(nouns.split())
}
_HINTED = {role: set(hints.split()) for role, hints in _HINTS.items()}
_KNOWN = {*_RANKED, *" ".join(_HINTS.values()).split()}
_STEP_WORDS = {"t", "time", "step", "timestep", "frame", "day", "week", "month", "hour", "pos"}
_CHANNEL_WORDS = {
    "ch", "chan", "channel", "sensor", "electrode", "emg", "eeg", "roi", "region", "mfcc", "dim",
    "axis", "acc", "gyro",
}  # fmt: skip
_NUMBERED = re.compile(r"(|.*?[^\d.]\.?)(\d{1,18}(?:\.\d{1,18})?)(\D*)")
_SIGN = re.compile("[-−+]#")
_LONGEST_NAME = 200
# Each name of a wide table is asked about many times.
_REMEMBERED = 1 << 17
# The numbers and names of each pattern.
Families = dict[str, list[tuple[float, str]]]


def plain_name(name: str) -> str:
    """A name without its case, and with spaces for `_`."""
    return " ".join(name.casefold().replace("_", " ").split())


@lru_cache(_REMEMBERED)
def words(name: str) -> tuple[str, ...]:
    """The words of `SubjectID`, `subjectid` or `Subject ids`, without a unit in brackets."""
    # Event logs in the XES standard call their id case:concept:name.
    bare = re.sub(r"[(\[].*|(?<=case):concept", "", name[:_LONGEST_NAME])
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", bare)
    tokens = re.findall(r"[^\W\d_]+|\d+", spaced.casefold())
    return tuple(part for word in tokens for part in _parts(word))


def _parts(word: str) -> list[str]:
    if word in _KNOWN:
        return [word]
    for ending in ("s", "es", "id", "no", "name"):
        stem = word.removesuffix(ending)
        if stem in _KNOWN and len(stem) > 1:
            return [stem] if ending in ("s", "es") else [stem, ending]
    return [word]


def _head(name: str) -> str | None:
    """The noun that gives a name its role."""
    parts = words(name)
    if not name or parts[:1] == ("unnamed",) or re.fullmatch(r"level_\d|\.\.\.1", name):
        return "index"
    nouns = [word for word in parts if word not in _FILLERS]
    if not nouns:
        return next((word for word in parts if word in _RANKED), None)
    return nouns[-1] if all(noun in _RANKED for noun in nouns) else None


@lru_cache(_REMEMBERED)
def role_of(name: str) -> str | None:
    """The key of `_NOUNS` that a name stands for, if any."""
    head = _head(name)
    if head is None:
        return None
    role = _RANKED[head][0]
    return "id" if role == "sequence" and _NUMBERING & set(words(name)) else role


def is_plain_time(name: str) -> bool:
    """Whether a time's name could not also be a channel's, as T, steps or run time could."""
    parts = set(words(name)) - _FILLERS
    return all(word.startswith(("time", "date")) for word in parts) or bool(
        set(words(name)) & _NUMBERING
    )


def with_role(names: Iterable[str], role: str) -> list[str]:
    """The names that have a role, the most telling first, whatever the order of the columns."""

    def rank(name: str) -> tuple[int, int, str]:
        return _RANKED[_head(name) or ""][1], len(words(name)), name.casefold()

    return sorted((name for name in names if role_of(name) == role), key=rank)


@lru_cache(_REMEMBERED)
def hints_at(name: str, role: str) -> bool:
    """Whether the last word of a name, or the last before its fillers, suggests a role."""
    parts = words(name)
    nouns = [word for word in parts if word not in _FILLERS]
    return bool({*parts[-1:], *nouns[-1:]} & _HINTED.get(role, set()))


@dataclass(frozen=True)
class Numbered:
    """Columns such as t1, t2, t10. Each pattern, such as "t#", has its columns in order."""

    columns: dict[str, list[str]]

    @property
    def names(self) -> list[str]:
        return [name for names in self.columns.values() for name in names]

    @property
    def are_steps(self) -> bool:
        return all(_STEP_WORDS & set(words(pattern)) for pattern in self.columns)

    @property
    def are_channels(self) -> bool:
        named = all(_CHANNEL_WORDS & set(words(pattern)) for pattern in self.columns)
        return named and not self.are_steps


def numbered_families(names: Collection[str]) -> dict[str, list[str]]:
    """The names that differ only in a number, by their pattern and in the numbers' order."""
    families: Families = defaultdict(list)
    for name in names:
        if numbered := _pattern_and_number(name):
            pattern, number = numbered
            families[pattern].append((number, name))
    families |= _signed(families)
    bare = {name.casefold(): name for name in names}
    for pattern, family in list(families.items()):
        if pattern.endswith(".#") and pattern[:-2] in bare and min(family)[0] == 1:
            # pandas renames x, x, x to x, x.1, x.2.
            families[f"{pattern[:-2]}(.#)"] = [(0, bare[pattern[:-2]]), *family]
    return {
        pattern: [name for _, name in sorted(families[pattern])] for pattern in sorted(families)
    }


def step_number(name: str) -> float:
    """The number in the name of a numbered column, without a sign; 0 if it has none."""
    numbered = _pattern_and_number(name)
    return abs(numbered[1]) if numbered else 0.0


def _pattern_and_number(name: str) -> tuple[str, float] | None:
    if is_number(name):
        return "#", float(plain_number(name))
    if len(name) < _LONGEST_NAME and (match := _NUMBERED.fullmatch(name)):
        return f"{match[1]}#{match[3]}".casefold(), float(match[2])
    return None


def _signed(families: Families) -> Families:
    """-10ms, 0ms and +10ms are one family. In t-1 and t-2 alone, the sign may be a hyphen."""
    signed: Families = {}
    for pattern in filter(_SIGN.search, families):
        spellings = {sign: _SIGN.sub(f"{sign}#", pattern) for sign in ("-", "−", "+", "")}
        parts = {sign: families[name] for sign, name in spellings.items() if name in families}
        if len(parts) > 1 or not re.search(r"[^\W_]-#", pattern):
            signed[_SIGN.sub("±#", pattern)] = [
                (-number if sign in ("-", "−") else number, name)
                for sign, family in parts.items()
                for number, name in family
            ]
    return signed


def find_numbered(names: list[str]) -> Numbered | None:
    """The families of three or more that are no part of a larger one."""
    least = 2 if len(names) == 2 else 3
    families = {p: family for p, family in numbered_families(names).items() if len(family) >= least}
    by_size = sorted(families, key=lambda pattern: (len(families[pattern]), "±" in pattern))
    largest = {name: pattern for pattern in by_size for name in families[pattern]}
    whole = {p: family for p, family in families.items() if largest[family[-1]] == p}
    return Numbered(whole) if whole else None
