"""hmmlearn's and scikit-learn's estimators as models."""
