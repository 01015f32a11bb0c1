"""Gaussian distances and moments."""
