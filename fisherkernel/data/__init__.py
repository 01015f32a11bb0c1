"""Collections of ragged items, and their checked and packed forms."""
