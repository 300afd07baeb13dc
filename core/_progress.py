"""How long jobs report their progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Told a stage's name, how many of its items are done, and how many there are."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The `Progress` of a caller who is not watching."""
