"""FiftyOne datasets and views: reading labels, writing results, and what the App shows of them."""

import lazy_loader

from annograde.core import MissingExtraError

try:
    import fiftyone.core  # noqa: F401
except ModuleNotFoundError as error:
    raise MissingExtraError("fiftyone") from error

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
