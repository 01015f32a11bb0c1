"""Sphinx's settings. Build with: sphinx-build -W docs build/site"""

import fisherkernel

project, release = "fisherkernel", fisherkernel.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
default_role = "code"
myst_heading_anchors = 3
napoleon_use_ivar = True
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": True}


def skip_member(app, what, name, value, skip, options):
    """scikit-learn documents its own methods."""
    foreign = (getattr(value, "__module__", None) or "").startswith("sklearn")
    return True if foreign or name.endswith("_request") else None


def setup(app):
    app.connect("autodoc-skip-member", skip_member)
