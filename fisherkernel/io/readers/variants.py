"""Variants as pairs of a reference and an alternative sequence: from a VCF, or ready made."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq
from pathlib import Path

from ...data.alphabet import NUCLEOTIDE_CODES
from ...storage.files import FilePath, naming, suffix_of
from ...storage.streams import open_text
from .fasta import each_record, id_of
from .formats import format_of

# The IUPAC codes. VCF allows only A, C, G, T and N, but callers copy the others from the genome.
_MEANINGS = {base: base for base in "ACGT"} | {"U": "T"}
_MEANINGS |= {code: bases for code, bases in NUCLEOTIDE_CODES.items() if code != "X"}
_BASES = re.compile(f"[{''.join(_MEANINGS)}]+")
# <DEL>, an overlapping deletion, no call, and breakends.
_NO_SEQUENCE = re.compile(r"<.*>|\*|\..*|.*\.|.*[\[\]].*")

# An indel keeps this many bases from each side, which show what the DNA there is like.
_SURROUNDINGS = 250


@dataclass
class Variants:
    """`fields` holds each variant's cells under `header`. `skipped` names alleles left out.

    `surroundings` holds the genome around each insertion or deletion of a VCF, by its index.
    """

    header: list[str]
    fields: list[list[str]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    alternatives: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    surroundings: dict[int, str] = field(default_factory=dict)


def read_pairs(reference: FilePath, alternative: FilePath, encoding: str | None) -> Variants:
    """Two FASTA files, paired by id if they have the same ones, and else by order."""
    ids, firsts = _named(reference, encoding)
    others, seconds = _named(alternative, encoding)
    if len(ids) != len(others):
        raise ValueError(f"{reference} has {len(ids)} sequences, but {alternative} {len(others)}.")
    if len(set(ids)) == len(ids) and set(ids) == set(others):
        by_id = dict(zip(others, seconds, strict=True))
        others, seconds = ids, [by_id[name] for name in ids]
    known = set(ids)
    for name, other in zip(ids, others, strict=True):
        if name != other and other in known:
            raise ValueError(
                f"{name!r} of {reference} stands beside {other!r} of {alternative}. Give the files "
                "the same ids, each once, or the same order."
            )
    fields = list(map(list, zip(ids, others, strict=True)))
    return Variants(["id", "alternative_id"], fields, ids, firsts, seconds)


def _named(path: FilePath, encoding: str | None) -> tuple[list[str], list[str]]:
    with naming(path), open_text(path, encoding) as lines:
        records = list(each_record(lines))
    ids = [id_of(header) for header, _ in records]
    return ids, [sequence.replace("-", "") for _, sequence in records]


def is_vcf(path: FilePath, encoding: str | None) -> bool:
    """Whether a file of variants is a VCF, and not a FASTA file. Anything else is an error."""
    if suffix_of(path) == ".vcf":
        return True
    if format_of(Path(path)) == "fasta" or not Path(path).is_file():
        # A pipe can be read only once, and a missing file is named when it is opened.
        return False
    with naming(path):
        if suffix_of(path) != ".bcf":
            with open_text(path, encoding, limits_lines=False) as file:
                start = file.read(1 << 14)
            if re.search(r"(?im)^(##fileformat=VCF|#CHROM\s+POS\s+ID\s+REF\s+ALT)", start):
                return True
            if re.search(r"(?m)^\s*>", start):
                return False
        raise ValueError(
            "the variants must be a VCF (CHROM, POS, ID, REF and ALT, in a file named .vcf) or a "
            "FASTA file of the alternative sequences, and this is neither."
        )


def read_vcf(path: FilePath, genome: FilePath, flank: int, encoding: str | None) -> Variants:
    """Each alternative allele with `flank` bases on each side. One chromosome is held at a time."""
    variants = _alleles(path, encoding)
    by_chromosome = defaultdict(list)
    for index, (chromosome, *_) in enumerate(variants.fields):
        by_chromosome[chromosome].append(index)
    spellings = defaultdict(list)
    for chromosome in by_chromosome:
        spellings[_plain_name(chromosome)].append(chromosome)
    variants.references = [""] * len(variants.names)
    variants.alternatives = [""] * len(variants.names)

    # Which sequence a name means is known only at the genome's end, so a mismatch waits until then.
    genome_names, candidates, mismatches = [], defaultdict(list), {}
    for name, sequence in _chromosomes(genome, encoding):
        genome_names.append(name)
        for chromosome in spellings.get(_plain_name(name), ()):
            candidates[chromosome].append(name)
            if name == chromosome or len(candidates[chromosome]) == 1:
                indices = by_chromosome[chromosome]
                mismatches[chromosome] = _cut_windows(variants, indices, sequence, flank)

    for chromosome, (first, *_) in by_chromosome.items():
        names = [name for name in candidates[chromosome] if name == chromosome]
        if len(names) > 1:
            raise ValueError(f"{genome} has two sequences named {chromosome!r}.")
        names = names or candidates[chromosome]
        absence = f"{path}: {variants.names[first]} is on {chromosome!r}, which {genome} lacks."
        if not names:
            raise ValueError(f"{absence} Its names begin {', '.join(genome_names[:3])}.")
        if len(names) > 1:
            raise ValueError(f"{absence} It could be any of {', '.join(names)}.")
        if mismatch := mismatches[chromosome]:
            index, problem = mismatch
            raise ValueError(
                f"{path}: {variants.names[index]} does not match {genome}, where {names[0]} "
                f"{problem}. Are they of one assembly, with positions counted from 1?"
            )
    return variants


def _plain_name(chromosome: str) -> str:
    """UCSC writes chr1 and chrM where Ensembl writes 1 and MT."""
    name = chromosome.upper().removeprefix("CHR")
    return "MT" if name == "M" else name


def _chromosomes(path: FilePath, encoding: str | None) -> Iterator[tuple[str, str]]:
    # A chromosome may be one line.
    with naming(path), open_text(path, encoding, limits_lines=False) as lines:
        for header, sequence in each_record(lines, allow_empty=True):
            yield id_of(header), sequence


def _alleles(path: FilePath, encoding: str | None) -> Variants:
    variants = Variants(["chrom", "pos", "id", "ref", "alt"])
    # A line has a cell for each sample, and a cohort may have millions.
    with naming(path), open_text(path, encoding, limits_lines=False) as lines:
        for number, (chromosome, position, label, bases, alleles) in _calls(lines):
            for allele in alleles.split(","):
                name = f"line {number} ({chromosome}:{position} {bases[:20]}>{allele[:20]})"
                if _NO_SEQUENCE.fullmatch(allele):
                    variants.skipped.append(name)
                    continue
                if not _BASES.fullmatch(allele.upper()):
                    raise ValueError(f"{name} has an ALT that is not made of bases.")
                if not _BASES.fullmatch(bases):
                    raise ValueError(
                        f"line {number} has the REF {bases[:20]!r}, which is not bases."
                    )
                # Only a breakend lies at a telomere, which is position 0.
                if int(position) == 0:
                    raise _malformed(number, f"{chromosome} {position}")
                variants.fields.append([chromosome, position, label, bases, allele.upper()])
                variants.names.append(name)
        if not variants.fields:
            raise ValueError("there is no variant whose alternative is a sequence of bases.")
    return variants


def _calls(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """The line numbers, with CHROM, POS, ID, REF and ALT."""
    for number, line in enumerate(lines, 1):
        text = line.strip().lstrip("\ufeff")
        if not text or text.startswith(("#", '"#')):
            continue
        cells = [cell.strip(' "') for cell in text.split("\t" if "\t" in text else None, 5)[:5]]
        if len(cells) < 5 or not cells[1].isdecimal():
            raise _malformed(number, text)
        cells[3] = cells[3].upper()
        yield number, cells


def _malformed(number: int, text: str) -> ValueError:
    return ValueError(
        f"line {number} does not begin with CHROM, POS (from 1), ID, REF and ALT between tabs: "
        f"{text[:60]!r}."
    )


def _cut_windows(
    variants: Variants, indices: list[int], sequence: str, flank: int
) -> tuple[int, str] | None:
    """Fill in these variants' windows, or give the first that does not fit, and why."""
    for index in indices:
        _, position, _, bases, allele = variants.fields[index]
        start = int(position) - 1
        in_genome = sequence[start : start + len(bases)]
        if len(in_genome) < len(bases):
            return index, f"ends at {len(sequence):,}"
        if in_genome != bases and not all(map(_may_be, in_genome, bases)):
            return index, f"has {in_genome[:20]} there"
        start, bases, allele = _trimmed(start, bases, allele)
        stop = start + len(bases)
        left, right = _flanks(sequence, start, stop, flank)
        variants.references[index] = left + bases + right
        variants.alternatives[index] = left + allele + right
        if len(bases) != len(allele):
            variants.surroundings[index] = "".join(_flanks(sequence, start, stop, _SURROUNDINGS))
    return None


def _may_be(in_genome: str, base: str) -> bool:
    """VCF writes an ambiguity code of the genome as one of its bases, or as N."""
    meanings = _MEANINGS.get(in_genome, "")
    return set(_MEANINGS[base]) <= set(meanings) or (base == "N" and len(meanings) > 1)


def _trimmed(start: int, bases: str, allele: str) -> tuple[int, str, str]:
    """Bases that both alleles share count as flank, so that padding changes nothing."""
    n_last = _n_shared(bases[::-1], allele[::-1])
    bases, allele = bases[: len(bases) - n_last], allele[: len(allele) - n_last]
    n_first = _n_shared(bases, allele)
    return start + n_first, bases[n_first:], allele[n_first:]


def _n_shared(first: str, second: str) -> int:
    """The length of the start that both have."""
    return sum(takewhile(bool, map(eq, first, second)))


def _flanks(sequence: str, start: int, stop: int, size: int) -> tuple[str, str]:
    return sequence[max(start - size, 0) : start], sequence[stop : stop + size]
