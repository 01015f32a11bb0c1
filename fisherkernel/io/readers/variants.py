"""Variants as pairs of a reference and an alternative sequence: from a VCF, or ready made."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..files import FilePath, naming
from .fasta import each_record
from .streams import open_text

_BASES = re.compile("[ACGTN]+")
# <DEL>, an overlapping deletion, no call, and breakends.
_NO_SEQUENCE = re.compile(r"<.*>|\*|\..*|.*\.|.*[\[\]].*")


@dataclass
class Variants:
    """`fields` holds each variant's cells under `header`. `skipped` names alleles left out."""

    header: list[str]
    fields: list[list[str]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    alternatives: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def read_pairs(reference: FilePath, alternative: FilePath, encoding: str | None) -> Variants:
    """Two FASTA files, paired by id if they have the same ones, and else by order."""
    (ids, firsts), (others, seconds) = (_named(p, encoding) for p in (reference, alternative))
    if len(ids) != len(others):
        raise ValueError(f"{reference} has {len(ids)} sequences, but {alternative} {len(others)}.")
    if len(set(ids)) == len(ids) and set(ids) == set(others):
        by_id = dict(zip(others, seconds, strict=True))
        others, seconds = ids, [by_id[name] for name in ids]
    known = set(ids)
    for own, other in zip(ids, others, strict=True):
        if own != other and other in known:
            raise ValueError(
                f"{own!r} of {reference} stands beside {other!r} of {alternative}. Give the files "
                "the same ids, each once, or the same order."
            )
    fields = list(map(list, zip(ids, others, strict=True)))
    return Variants(["id", "alternative_id"], fields, ids, firsts, seconds)


def _named(path: FilePath, encoding: str | None) -> tuple[list[str], list[str]]:
    with naming(path), open_text(path, encoding) as lines:
        records = list(each_record(lines))
        return [_id_of(header) for header, _ in records], [
            own.replace("-", "") for _, own in records
        ]


def _id_of(header: str) -> str:
    return (header.split() or [""])[0]


def read_vcf(path: FilePath, genome: FilePath, flank: int, encoding: str | None) -> Variants:
    """Each alternative allele with `flank` bases on each side. One chromosome is held at a time."""
    found = Variants(["chrom", "pos", "id", "ref", "alt"])
    with naming(path), open_text(path, encoding) as lines:
        for number, (*site, alleles) in _calls(lines):
            for allele in alleles.split(","):
                name = f"line {number} ({site[0]}:{site[1]} {site[3][:20]}>{allele[:20]})"
                if _BASES.fullmatch(allele.upper()):
                    found.fields.append([*site, allele.upper()])
                    found.names.append(name)
                elif _NO_SEQUENCE.fullmatch(allele):
                    found.skipped.append(name)
                else:
                    raise ValueError(f"{name} has an ALT that is not made of A, C, G, T and N.")
        if not found.fields:
            raise ValueError("there is no variant whose alternative is a sequence of bases.")
    waiting, seen = defaultdict(list), {}
    for index, (chromosome, *_) in enumerate(found.fields):
        waiting[chromosome].append(index)
    found.references, found.alternatives = [""] * len(found.names), [""] * len(found.names)
    for name, sequence in _chromosomes(genome, encoding):
        if name in seen and name in waiting:
            raise ValueError(f"{genome} has two sequences named {name!r}.")
        seen[name] = True
        for index in waiting.get(name, ()):
            _, position, _, bases, allele = found.fields[index]
            start = int(position) - 1
            if (there := sequence[start : start + len(bases)]) != bases:
                problem = f"has {there[:20]} there" if there else f"ends at {len(sequence):,}"
                raise ValueError(
                    f"{path}: {found.names[index]} does not match {genome}, where {name} "
                    f"{problem}. Are they of one assembly, with positions counted from 1?"
                )
            pair = _windows(sequence, start, bases, allele, flank)
            found.references[index], found.alternatives[index] = pair
    for name in waiting:
        if name not in seen:
            raise ValueError(
                f"{path}: {found.names[waiting[name][0]]} is on {name!r}, which {genome} lacks. "
                f"Its names begin {', '.join(list(seen)[:3])}."
            )
    return found


def _chromosomes(path: FilePath, encoding: str | None) -> Iterator[tuple[str, str]]:
    with naming(path), open_text(path, encoding) as lines:
        yield from ((_id_of(header), own) for header, own in each_record(lines))


def _calls(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """The line numbers, with CHROM, POS, ID, REF and ALT."""
    for number, line in enumerate(lines, 1):
        if not (text := line.strip().lstrip("\ufeff")) or text.startswith(("#", '"#')):
            continue
        cells = [cell.strip(' "') for cell in text.split("\t" if "\t" in text else None, 5)[:5]]
        if len(cells) < 5 or not cells[1].isdecimal() or int(cells[1]) < 1:
            raise ValueError(
                f"line {number} does not begin with CHROM, POS (from 1), ID, REF and ALT between "
                f"tabs: {text[:60]!r}."
            )
        cells[3] = cells[3].upper()
        if not _BASES.fullmatch(cells[3]):
            raise ValueError(f"line {number} has the REF {cells[3][:20]!r}, which is not bases.")
        yield number, cells


def _windows(sequence: str, start: int, bases: str, allele: str, flank: int) -> tuple[str, str]:
    """Bases that both alleles share count as flank, so that padding changes nothing."""
    while bases and allele and bases[-1] == allele[-1]:
        bases, allele = bases[:-1], allele[:-1]
    while bases and allele and bases[0] == allele[0]:
        bases, allele, start = bases[1:], allele[1:], start + 1
    stop = start + len(bases)
    left, right = sequence[max(start - flank, 0) : start], sequence[stop : stop + flank]
    return left + bases + right, left + allele + right
