"""Fairness gates for Great Expectations, and pre-processors for scikit-learn and AIF360."""

import lazy_loader

# Names load on first use, from the list in `__init__.pyi`, so that the command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
