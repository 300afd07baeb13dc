"""File names for an export's images: safe on any system, and all different."""

import re
from collections import Counter
from collections.abc import Sequence

from annograde.connectors import folded, path_steps, suffix_of
from annograde.core import IMAGE_SUFFIXES

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*]|^[. ]|[. ]$')
# Windows takes these for devices, whatever their suffix.
_DEVICE = re.compile(
    r"^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³])(?= *(\.|$))", re.IGNORECASE
)
_ABSOLUTE = re.compile(r"[\\/]|\w+:")
_LONGEST_BYTES = 180
_DEEPEST = 8


def file_names(names: Sequence[tuple[str, str]], *, by_stem: bool) -> list[str]:
    """A relative path for each source name and the suffix that it must have.

    With `by_stem`, there are no folders, and names differ by more than their suffix.
    """
    paths = [_steps(name) for name, _ in names]
    if by_stem:
        uses = Counter(folded(steps[-1]) for steps in paths)
        paths = [["_".join(p[-2:]) if uses[folded(p[-1])] > 1 else p[-1]] for p in paths]
    stems = ["/".join(map(_safe, steps)) for steps in paths]
    tails = ["" if by_stem else suffix for _, suffix in names]
    taken = {folded(stem + tail) for stem, tail in zip(stems, tails, strict=True)}
    numbers: Counter[str] = Counter()
    unique = []
    for stem, tail, (_, suffix) in zip(stems, tails, names, strict=True):
        key, own = folded(stem + tail), stem
        while key in numbers and folded(own + tail) in taken:
            numbers[key] += 1
            own = f"{stem}_{numbers[key]}"
        numbers.setdefault(key, 1)
        taken.add(folded(own + tail))
        unique.append(own + suffix)
    return unique


def _steps(name: str) -> list[str]:
    """The name's folders and stem, less folders that lead out of the export or are a machine's."""
    *folders, last = path_steps(name) or ("image",)
    foreign = ".." in folders or _ABSOLUTE.match(name) or len(folders) > _DEEPEST
    if foreign or any(suffix_of(folder) in IMAGE_SUFFIXES for folder in folders):
        folders = []
    stem = last.rpartition(".")[0] if suffix_of(last) in IMAGE_SUFFIXES else last
    return [*(folders[1:] if folders[:1] == ["images"] else folders), stem or "image"]


def _safe(step: str) -> str:
    short = step.encode(errors="replace")[:_LONGEST_BYTES].decode(errors="ignore")
    return _DEVICE.sub(r"\g<0>_", _UNSAFE.sub("_", short))
