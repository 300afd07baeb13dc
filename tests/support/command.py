"""Running the installed command as a user does."""

import subprocess
import sys
from pathlib import Path

ANNOGRADE = Path(sys.executable).with_name("annograde")


def annograde_command(*arguments, **options):
    """Run `annograde`, and return the finished process with its output as text."""
    words = [ANNOGRADE, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)
