"""Forward-backward on a Markov chain."""
