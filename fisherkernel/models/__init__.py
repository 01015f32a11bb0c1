"""Generative models: the plugin interface, and the models that come with the package."""
