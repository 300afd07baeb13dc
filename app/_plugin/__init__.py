"""The FiftyOne plugin: operators and a panel, each a thin caller of the public API."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
