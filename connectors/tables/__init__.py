"""CSV and TSV files: keyword tables, and the gold, vocabulary and synonyms files beside them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
