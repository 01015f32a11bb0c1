"""FASTA files."""

import re

from ..files import FilePath, naming, open_text
from .dataset import Dataset, as_text, counted

_TAGGED = re.compile(r"(?:^|[\s|;\[])(?:label|class)=([^\s|;\]]+)", re.IGNORECASE)
_RESIDUES_ALONE = re.compile(r"[A-Za-z*]{20,}")


def read_fasta(path: FilePath, *, label_pattern: str | None = None) -> Dataset:
    """Read sequences as upper-case strings, without a trailing `*`. An id is a header's first word.

    Labels come from the headers, if all have one of these forms: `>id label=x`, `>id x`, `>id|x`,
    or a bare `>x` that most records share with others. `label_pattern` is a regular expression
    for other forms: its first group, or its whole match, is the label.
    """
    with naming(path):
        headers, sequences = _records(path)
        ids = [(header.split() or [""])[0] for header in headers]
        if label_pattern is not None:
            return Dataset(sequences, ids, as_text(_matched(headers, label_pattern)))
    tags = [_TAGGED.search(header) for header in headers]
    if any(tags):
        return Dataset(sequences, ids, as_text(tag[1] if tag else "" for tag in tags))
    if len(set(headers)) <= len(headers) / 2:
        return Dataset(sequences, counted(len(ids)), as_text(headers))
    for separator in (None, "|"):
        fields = [header.split(separator) for header in headers]
        if all(len(own) == 2 for own in fields) and len({own[0] for own in fields}) == len(fields):
            ids, labels = ([field.strip() for field in own] for own in zip(*fields, strict=True))
            return Dataset(sequences, ids, as_text(labels))
    return Dataset(sequences, ids)


def _records(path: FilePath) -> tuple[list[str], list[str]]:
    headers: list[str] = []
    parts: list[list[str]] = []
    with open_text(path) as file:
        for number, line in enumerate(map(str.strip, file), 1):
            # Joined files leave a byte-order mark in the middle.
            line = line.lstrip("\ufeff")
            if line.startswith(">"):
                headers.append(line[1:].strip())
                parts.append([])
            elif line.startswith((";", "#")):
                continue
            elif headers:
                parts[-1] += line.split()
                if ">" in line:
                    raise ValueError(f"line {number} has a '>' that does not start the line.")
            elif _RESIDUES_ALONE.fullmatch(line):
                raise ValueError(f"line {number} is a sequence with no '>' header before it.")
    if not headers:
        raise ValueError("there is no line that starts with '>', so this is not a FASTA file.")
    sequences = ["".join(own).upper().rstrip("*") for own in parts]
    if "" in sequences:
        raise ValueError(f"the record >{headers[sequences.index('')]} has no sequence.")
    return headers, sequences


def _matched(headers: list[str], pattern: str) -> list[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise ValueError(
            f"the label pattern {pattern!r} is no regular expression: {error}"
        ) from None
    labels = []
    for header in headers:
        if (match := compiled.search(header)) is None:
            raise ValueError(f"the label pattern {pattern!r} does not match the header >{header}")
        labels.append(match[min(compiled.groups, 1)] or "")
    return labels
