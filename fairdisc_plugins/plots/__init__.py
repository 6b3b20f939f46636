"""Charts of plain frames, for Matplotlib's axes or for a page."""

import lazy_loader

# Data Docs needs only the chart that is plain HTML, so Matplotlib loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
