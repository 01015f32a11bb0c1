"""Forward-backward on a profile HMM."""
