"""The latent class model."""

import lazy_loader

# Only the estimator needs scikit-learn, and only fitting needs Numba, so names load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
