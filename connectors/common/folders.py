"""Listing the files of a dataset's folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from .names import Steps
from .own_results import MANIFEST, is_own_manifest


def walk(folder: Path, passed_over: Iterable[Path] = ()) -> Iterator[tuple[Path, Steps, list[str]]]:
    """Each folder in a tree, with the steps to it and its files' names, in order.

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
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield here, steps, sorted(n for n in names if not n.startswith(".") and n not in skipped)
