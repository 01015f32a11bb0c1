"""What is particular to DNA and proteins: strands, motifs and the effects of mutations."""
