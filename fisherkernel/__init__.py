"""Fisher kernels and Fisher vectors for sequences, descriptor sets and your own models."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so importing this loads neither numba nor sklearn.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# Without the modules, since `import *` must not hide the standard library's `io`.
_MODULES = "audio autodiff emissions image information io metrics plotting testing views"
__all__ = sorted(set(_names) - set(_MODULES.split()))
