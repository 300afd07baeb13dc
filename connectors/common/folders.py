"""Listing the files of a dataset's folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .names import Steps
from .own_results import MANIFEST, is_own_manifest

_HIDDEN = (".", "__MACOSX", "~$")


class Folder(NamedTuple):
    """A folder in a tree, with the steps to it and its files' names."""

    path: Path
    steps: Steps
    names: list[str]


def walk(folder: Path, passed_over: Iterable[Path] = ()) -> Iterator[Folder]:
    """Each folder in a tree, in order.

    Left out are hidden files, exports that were written into the tree, and `passed_over`.
    """
    unwanted = {place for p in passed_over for place in (p.resolve(), p.parent.resolve() / p.name)}
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        steps, real = here.relative_to(folder).parts, here.resolve()
        exported = MANIFEST in names and is_own_manifest(here / MANIFEST)
        if real in seen or (steps and (exported or real in unwanted)):
            folders.clear()
            continue
        seen.add(real)
        skipped = {path.name for path in unwanted if path.parent == real}
        skipped |= {MANIFEST} if exported else set()
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
        shown = (name for name in names if not name.startswith(_HIDDEN) and name not in skipped)
        yield Folder(here, steps, sorted(shown))
