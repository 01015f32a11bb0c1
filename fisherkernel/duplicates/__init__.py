"""Near-duplicates among the items, which must not stand on both sides of a split."""
