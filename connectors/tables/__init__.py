"""Tables and workbooks: keywords, boxes and crowd batches, and the word lists beside them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
