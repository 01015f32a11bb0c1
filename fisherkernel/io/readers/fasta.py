"""FASTA and FASTQ files."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from ...storage.files import FilePath, naming
from ...storage.streams import open_text
from ...tables.layout import Layout, known_classes
from ...tables.spelling import as_labels, composed, counted, is_number
from .dataset import Dataset, matched_labels
from .options import Options
from .residues import without_gaps

# A value runs to the next `key=`, to a bar, semicolon or bracket, or to the end of its quotes.
_TAG = r"""(?i)(?:^|[\s|;,\[])(?:{})=(?:"([^"]*)"|'([^']*)'|(.*?)(?=[\s,]+[\w.-]+=|[|;\[\]]|$))"""
_RESIDUES_ALONE = re.compile(r"[A-Za-z*]{20,}")
FROM_HEADERS = "the headers"
# A header and its sequence.
Record = tuple[str, str]


def sequences_of(path: FilePath, options: Options, fastq: bool = False) -> Dataset:
    """Upper-case strings, without alignment gaps or a trailing `*`."""
    with naming(path):
        options.allow("FASTQ" if fastq else "FASTA", "label_pattern", "encoding")
        with open_text(path, options.encoding) as file:
            records = list(_each_read(file) if fastq else each_record(file))
        records = _without_empty_reads(records, path)
        headers = [header for header, _ in records]
        data = Dataset([sequence for _, sequence in records], list(map(id_of, headers)))
        if (groups := _tagged(headers, "group")) is not None:
            data.groups, data.notes["groups"] = np.array(groups), "group= in the headers"
        if options.label_pattern is not None:
            data.labels = matched_labels(headers, options.label_pattern, "header")
            data.notes["labels"] = "the pattern"
        elif (labels := _tagged(headers, "label|class")) is not None:
            data.labels, data.notes["labels"] = as_labels(labels), "label= in the headers"
        elif not options.labels and not fastq:
            _label_by_form(data, headers, set(options.trained.classes))
        return without_gaps(data, options.trained)


def id_of(header: str) -> str:
    return (header.split() or [""])[0]


def _tagged(headers: list[str], keys: str) -> list[str] | None:
    tag = re.compile(_TAG.format(keys))
    matches = [tag.search(header) if "=" in header else None for header in headers]
    if not any(matches):
        return None
    return ["".join(filter(None, match.groups())).strip() if match else "" for match in matches]


def _label_by_form(data: Dataset, headers: list[str], known: set[str]) -> None:
    """Labels from `>x`, `>id x` or `>id|x`, unless x reads as a description."""
    headers = [re.sub(r"(?i)[\s|;]+group=.*", "", header) for header in headers]
    if len(set(headers)) <= len(headers) / 2 or set(headers) <= known:
        ids, labels = counted(len(headers)), headers
    else:
        ids, labels = _two_fields(headers, None)
        if not (labels and (set(labels) <= known or _are_labels(labels, data.items))):
            ids, labels = _two_fields(headers, "|")
    if labels:
        data.ids = ids
        data.labels, data.notes["labels"] = as_labels(labels), FROM_HEADERS
        data.layout = Layout(classes=known_classes(data.labels))


def _two_fields(headers: list[str], separator: str | None) -> tuple[list[str], list[str]]:
    """The ids and what follows them, unless a header has another form or an id repeats."""
    rows = [header.split(separator) for header in headers]
    if any(len(row) != 2 for row in rows) or len({row[0] for row in rows}) < len(rows):
        return [], []
    return [row[0].strip() for row in rows], [row[1].strip() for row in rows]


def _are_labels(words: list[str], sequences: list[str]) -> bool:
    """Classes are shared, and targets are numbers. Names, lengths and `key=value` are neither."""
    if any("=" in word[1:] and word[0].isalpha() for word in words):
        return False
    if all(re.match(rf"{len(s)}\D*$", word) for word, s in zip(words, sequences, strict=True)):
        return False
    shared = sum(count for count in Counter(words).values() if count > 1)
    return 2 * shared >= len(words) or all(map(is_number, words))


def _without_empty_reads(records: list[Record], path: FilePath) -> list[Record]:
    """Trimming leaves reads with no bases, which no model can judge."""
    empty = [header for header, sequence in records if not sequence]
    if len(empty) == len(records):
        raise ValueError("there is no read with any bases.")
    if empty:
        warnings.warn(
            f"{path}: left out {len(empty):,} of {len(records):,} reads, which have no bases; "
            f"the first is @{empty[0]}.",
            stacklevel=2,
        )
    return [(header, sequence) for header, sequence in records if sequence]


def each_record(lines: Iterable[str], *, allow_empty: bool = False) -> Iterator[Record]:
    """One record at a time, so that a genome need not be held whole."""
    header: str | None = None
    parts: list[str] = []
    for number, line in enumerate(map(str.strip, lines), 1):
        # Joined files leave a byte-order mark in the middle.
        line = line.lstrip("\ufeff")
        if line.startswith(">"):
            if header is not None:
                yield _record(header, parts, allow_empty)
            header, parts = composed(line[1:].strip()), []
        elif line.startswith((";", "#", "```")):
            continue
        elif header is not None:
            parts += line.split()
            if ">" in line:
                raise ValueError(f"line {number} has a '>' that does not start the line.")
        elif _RESIDUES_ALONE.fullmatch(line):
            raise ValueError(f"line {number} is a sequence with no '>' header before it.")
    if header is None:
        raise ValueError("there is no line that starts with '>', so this is not a FASTA file.")
    yield _record(header, parts, allow_empty)


def _record(header: str, parts: list[str], allow_empty: bool) -> Record:
    sequence = "".join(parts).upper().rstrip("*")
    if not sequence and not allow_empty:
        raise ValueError(f"the record >{header} has no sequence.")
    return header, sequence


def _each_read(lines: Iterable[str]) -> Iterator[Record]:
    """Each record, whose sequence may be wrapped. The qualities are counted and dropped.

    A line of qualities may start with @ or +, so only their number tells where a record ends.
    """
    # Joined files leave a byte-order mark in the middle.
    texts = (line.strip().lstrip("\ufeff") for line in lines)
    filled = ((number, text) for number, text in enumerate(texts, 1) if text)
    for number, header in filled:
        if not header.startswith("@"):
            raise ValueError(f"line {number} should start a FASTQ record with @: {header[:60]!r}.")
        record = f"the record at line {number}"
        parts = []
        while not (line := next(filled, (0, "@"))[1]).startswith(("+", "@")):
            parts.append(line)
        if line.startswith("@"):
            raise ValueError(f"{record} has no line that starts with +. Is it cut short?")
        sequence, n_qualities = "".join(parts), 0
        while n_qualities < len(sequence) and (line := next(filled, (0, ""))[1]):
            n_qualities += len(line)
        if n_qualities != len(sequence):
            raise ValueError(
                f"{record} does not have a quality for each of its {len(sequence):,} bases. "
                "Is it cut short?"
            )
        yield composed(header[1:].strip()), sequence.upper()
