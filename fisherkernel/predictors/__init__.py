"""Classifiers and regressors that need no settings."""
