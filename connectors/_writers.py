"""Every format that can be exported."""

from . import files, label_studio

EXPORT_FORMATS = {**files.WRITERS, "label-studio": label_studio.REJECTS}
"""By the name that `--format` takes."""
