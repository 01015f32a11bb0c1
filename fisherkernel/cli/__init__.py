"""The command line. `app` stays light, so that help needs neither numba nor scikit-learn."""
