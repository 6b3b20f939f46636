"""Read and write the formats that commands take. pandas and Arrow load on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
