"""Alphabets: which symbols exist, and how items of symbols become codes."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from .._utils.types import Array
from .batch import Batch, running_total, sequences_of, span_of
from .collection import ItemError, Items, item_lengths, load, numbered

_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_NUCLEOTIDE_CODES = {
    "R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC",
    "B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT", "X": "ACGT",
}  # fmt: skip
# name: (the symbols, the IUPAC codes with the symbols that each may stand for)
_BIOLOGICAL = {
    "dna": ("ACGT", {**_NUCLEOTIDE_CODES, "U": "T"}),
    "rna": ("ACGU", {c: s.replace("T", "U") for c, s in _NUCLEOTIDE_CODES.items()} | {"T": "U"}),
    "protein": (
        _AMINO_ACIDS,
        {"B": "DN", "Z": "EQ", "J": "IL", "U": "C", "O": "K", "X": _AMINO_ACIDS},
    ),
}
_FOREIGN = -1
_LARGEST_LOOKUP = 1 << 16


@dataclass(frozen=True)
class Alphabet:
    """Codes 0..V-1 are `symbols`; each later code stands for one of the sets in `ambiguous`.

    An `open` alphabet was learned from data, and its last code stands for any unseen token.
    """

    symbols: list[Any]
    name: str | None = None
    ambiguous: list[list[int]] = field(default_factory=list)
    aliases: dict[Any, int] = field(default_factory=dict)
    open: bool = False

    @classmethod
    def named(cls, name: str) -> "Alphabet":
        if name.lower() not in _BIOLOGICAL:
            raise ValueError(
                f"alphabet must be 'auto', 'dna', 'rna', 'protein' or a list, not {name!r}."
            )
        letters, codes = _BIOLOGICAL[name.lower()]
        sets = sorted({members for members in codes.values() if len(members) > 1})
        meanings = [*letters, *sets]
        aliases = {code: meanings.index(members) for code, members in codes.items()}
        aliases |= {letter: code for code, letter in enumerate(letters)}
        aliases |= {letter.lower(): code for letter, code in aliases.items()}
        ambiguous = [[letters.index(letter) for letter in members] for members in sets]
        return cls(list(letters), name.lower(), ambiguous, aliases)

    @classmethod
    def learned(cls, symbols: list[Any]) -> "Alphabet":
        return cls(symbols, ambiguous=[list(range(len(symbols)))], open=True)

    @classmethod
    def resolve(cls, setting: Any, items: Items) -> "Alphabet":
        """The alphabet that a model's `alphabet` setting means for these items."""
        if isinstance(setting, str):
            return cls.detect(count_symbols(items)) if setting == "auto" else cls.named(setting)
        symbols = [_plain(symbol) for symbol in setting]
        if not symbols or len(set(symbols)) < len(symbols):
            raise ValueError(f"alphabet must list each symbol once, not {symbols!r}.")
        return cls(symbols)

    @classmethod
    def detect(cls, counts: Counter[Any]) -> "Alphabet":
        if name := biological_kind(counts):
            return cls.named(name)
        symbols = [_plain(symbol) for symbol in counts if _is_token(symbol)]
        return cls.learned(sorted(symbols, key=lambda s: (0, s) if type(s) is int else (1, str(s))))

    @property
    def n_codes(self) -> int:
        return len(self.symbols) + len(self.ambiguous)

    @property
    def setting(self) -> Any:
        """The name of a biological alphabet, or else the list of symbols."""
        return self.name or list(self.symbols)

    def restricted(self, keep: Array) -> "Alphabet":
        """Only the symbols that `keep` marks. The others become codes that stand for anything."""
        if keep.all():
            return self
        size, moved = int(keep.sum()), (np.cumsum(keep) - 1).tolist()
        sets = [[moved[member] for member in members if keep[member]] for members in self.ambiguous]
        codes = [moved[code] if kept else size for code, kept in enumerate(keep)]
        codes += range(size + 1, size + 1 + len(sets))
        return Alphabet(
            [symbol for symbol, kept in zip(self.symbols, keep, strict=True) if kept],
            ambiguous=[members or list(range(size)) for members in [[], *sets]],
            aliases={symbol: codes[code] for symbol, code in self._codes().items()},
            open=self.open,
        )

    def membership(self) -> Array:
        """(ambiguous codes, V): 1 where the code may stand for the symbol."""
        matrix = np.zeros((len(self.ambiguous), len(self.symbols)))
        for row, members in zip(matrix, self.ambiguous, strict=True):
            row[members] = 1
        return matrix

    def pack(self, items: Items) -> Batch:
        """Pack items as codes, refusing empty ones and symbols that have no meaning here."""
        stream = _Stream.of(items)
        batch = stream.batch.with_values(self._encode(stream))
        batch.refuse_empty()
        if batch.values.min() == _FOREIGN:
            row = int(batch.values.argmin())
            raise batch.error(row, f"the symbol {stream.symbol(row)!r}", self._expectation())
        if self.open and batch.values.max() == len(self.symbols):
            lowest = np.minimum.reduceat(batch.values, batch.bounds[:-1])
            if lowest.max() == len(self.symbols):
                first = stream.symbol(batch.bounds[lowest.argmax()])
                raise ItemError(
                    int(lowest.argmax()),
                    f"has no token that was seen in training (it starts with {first!r}).",
                )
        return batch

    def decode(self, codes: Array, as_text: bool) -> Any:
        """An item from codes: a string, an integer array or a list of tokens."""
        tokens = [self.symbols[code] for code in codes.tolist()]
        if as_text:
            return "".join(tokens)
        return np.array(tokens) if all(type(token) is int for token in tokens) else tokens

    def _codes(self) -> dict[Any, int]:
        return {symbol: code for code, symbol in enumerate(self.symbols)} | self.aliases

    def _encode(self, stream: "_Stream") -> Array:
        known = self._codes()

        def code_of(symbol: Any) -> int:
            if symbol in known:
                return known[symbol]
            return len(self.symbols) if self.open and _is_token(symbol) else _FOREIGN

        return np.array([code_of(symbol) for symbol in stream.symbols])[stream.batch.values]

    def _expectation(self) -> str:
        if self.open:
            return "A symbol is a string or a non-negative integer."
        if self.name:
            return f"It is not in the {self.name} alphabet; pass alphabet=[...] to use another."
        return f"It is not in the alphabet {self.symbols[:30]!r}."


def biological_kind(counts: Counter[Any]) -> str | None:
    """'dna', 'rna' or 'protein', if nearly all of these symbols are letters of that alphabet."""
    if not all(isinstance(symbol, str) and len(symbol) == 1 for symbol in counts):
        return None
    folded: Counter[str] = Counter()
    for symbol, count in counts.items():
        folded[symbol.upper()] += count

    def covers(letters: str, wildcard: str, distinct: int, share: float) -> bool:
        covered = sum(folded[letter] for letter in letters + wildcard)
        present = sum(letter in folded for letter in letters)
        return present >= distinct and covered >= share * folded.total()

    if covers("ACGTU", "N", 3, 0.9):
        return "rna" if folded["U"] > folded["T"] else "dna"
    # English text stays below this share: B, J, O, U and Z make up about an eighth of it.
    return "protein" if covers(_AMINO_ACIDS, "X", 10, 0.95) else None


def count_symbols(items: Items) -> Counter[Any]:
    stream = _Stream.of(items)
    counts = np.bincount(stream.batch.values, minlength=len(stream.symbols)).tolist()
    return Counter({s: count for s, count in zip(stream.symbols, counts, strict=True) if count})


def _plain(symbol: Any) -> Any:
    symbol = symbol.item() if isinstance(symbol, np.generic) else symbol
    return int(symbol) if isinstance(symbol, int | float) and float(symbol).is_integer() else symbol


def _is_token(symbol: Any) -> bool:
    """Negative numbers, fractions, NaN and None are padding or mistakes, not symbols."""
    if isinstance(symbol, Real):
        return float(symbol) >= 0 and float(symbol).is_integer()
    return symbol is not None


@dataclass(frozen=True)
class _Stream:
    """Items end to end, as indices into a list of symbols, so that each is looked up once."""

    batch: Batch
    symbols: list[Any]

    @classmethod
    def of(cls, items: Items) -> "_Stream":
        sequences, firsts = sequences_of(load(items))
        offsets = running_total(item_lengths(sequences))
        if isinstance(sequences, np.ndarray) and sequences.size == offsets[-1]:
            indices, symbols = _index(sequences.ravel())
        elif all(isinstance(sequence, str) for sequence in sequences):
            text = "".join(sequences).encode("utf-32-le", "surrogatepass")
            indices, points = _index(np.frombuffer(text, dtype="<u4"))
            symbols = [chr(point) for point in points]
        else:
            with numbered(span_of(firsts, np.arange(len(sequences)))):
                arrays = [_as_tokens(item, index) for index, item in enumerate(sequences)]
            indices, symbols = _index(np.concatenate(arrays))
        return cls(Batch(indices, offsets, offsets[firsts]), symbols)

    def symbol(self, row: int) -> Any:
        return _plain(self.symbols[self.batch.values[row]])


def _as_tokens(item: Any, index: int) -> Array:
    if hasattr(item, "__array__"):
        array = np.asarray(item)
        if array.ndim == 0 or array.size != len(array):
            raise ItemError(index, f"has shape {array.shape}, but symbols come one at a step.")
        return array.ravel() if array.dtype.kind in "biuf" else array.ravel().astype(object)
    if not hasattr(item, "__len__"):
        raise ItemError(index, f"is {item!r}, not a string or a list of symbols.")
    tokens = item.decode("latin-1") if isinstance(item, bytes) else item
    if not all(isinstance(token, Hashable) for token in tokens):
        return _as_tokens(np.array(tokens, dtype=object), index)
    return np.fromiter(tokens, dtype=object, count=len(tokens))


def _index(tokens: Array) -> tuple[Array, list[Any]]:
    if tokens.dtype.kind in "iu" and len(tokens) and tokens.min() >= 0:
        largest = int(tokens.max())
        if largest < min(_LARGEST_LOOKUP, 128 + len(tokens)):
            return tokens.astype(np.intp, copy=False), list(range(largest + 1))
    if tokens.dtype != object:
        symbols, indices = np.unique(tokens, return_inverse=True)
        return indices, symbols.tolist()
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(token, len(seen)) for token in tokens], np.intp), list(seen)
