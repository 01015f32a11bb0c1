"""From items to rows of features."""
