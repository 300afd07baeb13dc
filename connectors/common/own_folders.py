"""Which folders belong to a dataset. Its files may name images only there."""

import os
import re
from pathlib import Path

from .splits import split_named

IMAGE_FOLDERS = ("images", "image", "imgs", "img", "jpegimages", "photos", "data", "upload")

OUTSIDE = "its path leads out of the dataset's folders; name the images' folder with --images"

_ANNOTATION_FOLDER = re.compile(
    r"(?:(?:ann(?:ot(?:ation)?)?|label|json|xml)s?|labelme|labeltxt|annfiles)(?:[\W_]*v?\d+)?",
    re.IGNORECASE,
)


def lexical(path: Path) -> Path:
    """The absolute path without `..`. Links stay, so that a linked folder is the dataset's own."""
    return Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow them)


class OwnFolders:
    """The folders of the dataset whose annotations lie in `folder`.

    These are all below `root`: the folder itself or, from `annotations/` and the like, the one
    above. Otherwise its neighbours count too, if they are named as folders of images are.
    """

    def __init__(self, folder: Path) -> None:
        self.root = near = lexical(folder)
        holder = near.parent if split_named(near.name) else near
        shared = holder.parent in (holder.parent.parent, Path(os.path.expanduser("~")))  # noqa: PTH111 (it never raises)
        if _ANNOTATION_FOLDER.fullmatch(holder.name) and not shared:
            self.root = holder.parent
        self._with_neighbours = self.root == near

    def __contains__(self, path: Path) -> bool:
        """`path` is `lexical`."""
        steps, own = path.parts, self.root.parts
        if steps[: len(own)] == own:
            return True
        if not self._with_neighbours or len(steps) < len(own) or steps[: len(own) - 1] != own[:-1]:
            return False
        neighbour = steps[len(own) - 1]
        return neighbour.lower() in IMAGE_FOLDERS or split_named(neighbour) is not None
