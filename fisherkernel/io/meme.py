"""Motifs in MEME's minimal text format."""

from collections.abc import Iterator, Sequence

from ..predictors.sequences.motifs import Motif


def meme_lines(motifs: Sequence[Motif], both_strands: bool) -> Iterator[str]:
    """A motif's name is its rank and consensus; its second name holds its class and weight."""
    letters, background = motifs[0].letters, motifs[0].background
    yield from ("MEME version 4", "", f"ALPHABET= {letters}", "")
    if len(letters) == 4:
        yield from ("strands: + -" if both_strands else "strands: +", "")
    yield "Background letter frequencies"
    yield " ".join(f"{one} {share:.6f}" for one, share in zip(letters, background, strict=True))
    for rank, motif in enumerate(motifs, 1):
        label = "".join(c if c.isprintable() and c != " " else "_" for c in str(motif.label))
        yield from ("", f"MOTIF {rank}-{motif.consensus} class={label};weight={motif.weight:.3g}")
        sizes = f"alength= {len(letters)} w= {len(motif.matrix)} nsites= {motif.n_sites}"
        yield f"letter-probability matrix: {sizes}"
        yield from (" ".join(f"{share:.6f}" for share in row) for row in motif.matrix)
