from ._open import SourceLike as SourceLike
from ._open import open_source as open_source
from ._open import source_paths as source_paths
from ._open import writable as writable
from .files._names import path_steps as path_steps
from .files._names import without_upload_prefix as without_upload_prefix
