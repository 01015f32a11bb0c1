"""Splitters, and the tasks that an estimator is trained and measured on."""
