"""The linear model on top of an ensemble's features."""
