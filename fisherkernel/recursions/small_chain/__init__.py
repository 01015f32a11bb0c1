"""From a series to the score of a small Gaussian HMM in one call, in single precision."""
