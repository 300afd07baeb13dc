"""`annograde.clean`."""

from annograde.connectors import SourceLike, open_source, writable
from annograde.core import Progress, ReadOptions, WriteReport, no_progress


def clean(source: SourceLike, *, progress: Progress = no_progress) -> WriteReport:
    """Remove all that was pushed to a project or dataset, and nothing else."""
    return writable(open_source(source, ReadOptions())).clean(progress)
