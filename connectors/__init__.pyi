from ._open import SourceLike as SourceLike
from ._open import open_source as open_source
from ._open import source_paths as source_paths
from ._open import writable as writable
