"""The images of an export: checking, naming and placing them, without decoding if it can be had."""

import io
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from PIL import Image

from annograde.connectors.files import path_steps
from annograde.core import IMAGE_SUFFIXES, ImageResult, ItemError, load_image, read_header

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]|^[. ]|[. ]$')
_LONGEST_STEM_BYTES = 180
_DEEPEST = 8
_USUAL_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "JPEG2000": ".jp2"}
_JPEG_END = b"\xff\xd9"


@dataclass(frozen=True, slots=True)
class ImageFacts:
    """`suffix` suits the file's content. With `has_turn`, readers differ on which way is up."""

    suffix: str
    has_turn: bool


def examine(image: ImageResult) -> tuple[ImageResult, ImageFacts | None]:
    """The result in the pixels of its image, or else with the reason why that cannot be read."""
    if image.failure or not image.record.annotations:
        return image, None
    try:
        content = image.record.fetch()
        header = read_header(content, annotated_size=image.record.size)
        record = image.record.fitted(header.size)
        decoded = any(result.scores.keys() - {"peer"} for result in image.regions)
        suffix = _checked_suffix(content, to_the_end=not decoded)
    except ItemError as error:
        return replace(image, failure=str(error)), None
    if record.annotations is not image.record.annotations:
        pairs = zip(image.regions, record.regions(), strict=True)
        fitted = tuple(replace(result, annotation=a, region=r) for result, (a, r) in pairs)
        image = replace(image, regions=fitted)
    return replace(image, record=record), ImageFacts(suffix, header.has_turn)


def _checked_suffix(content: Path | bytes, *, to_the_end: bool) -> str:
    try:
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
            picture = Image.open(file)
            suffix = _USUAL_SUFFIXES.get(picture.format or "", f".{picture.format}".lower())
            if to_the_end and suffix == ".jpg" and _JPEG_END not in file.read():
                raise ItemError("the image file is cut short")
            if to_the_end:
                picture.verify()
    except (OSError, SyntaxError) as error:
        raise ItemError(f"the image cannot be read: {error}") from error
    return suffix


def file_names(names: Sequence[tuple[str, str]], *, by_stem: bool) -> list[str]:
    """For each name and its content's suffix, a relative path that no other has, on any system.

    With `by_stem`, there are no folders, and names differ by more than their suffix.
    """
    paths = [_safe_path(name, suffix) for name, suffix in names]
    if by_stem:
        stems = Counter(path.stem.casefold() for path in paths)
        paths = [
            PurePosixPath(
                "_".join(path.parts[-2:] if stems[path.stem.casefold()] > 1 else [path.name])[
                    -_LONGEST_STEM_BYTES:
                ]
            )
            for path in paths
        ]

    def key(path: PurePosixPath) -> str:
        return str(path.with_suffix("") if by_stem else path).casefold()

    taken = set(map(key, paths))
    uses: Counter[str] = Counter()
    unique = []
    for path in paths:
        uses[key(path)] += 1
        own = path
        while uses[key(path)] > 1 and key(own) in taken:
            own = path.with_stem(f"{path.stem}_{uses[key(path)]}")
            uses[key(path)] += key(own) in taken
        taken.add(key(own))
        unique.append(str(own))
    return unique


def _safe_path(name: str, suffix: str) -> PurePosixPath:
    """The source's name, less any folders that lead out of the export or belong to a machine."""
    *folders, last = path_steps(name) or ("image",)
    foreign = ".." in folders or re.match(r"[\\/]|\w+:", name) or len(folders) > _DEEPEST
    if foreign or any(PurePosixPath(f).suffix.lower() in IMAGE_SUFFIXES for f in folders):
        folders = []
    own = PurePosixPath(last).suffix
    stem, suffix = (
        (last.removesuffix(own), own) if own.lower() in IMAGE_SUFFIXES else (last, suffix)
    )
    steps = [*(folders[1:] if folders[:1] == ["images"] else folders), stem]
    safe = [_UNSAFE.sub("_", step).encode()[:_LONGEST_STEM_BYTES] for step in steps]
    return PurePosixPath("/".join(step.decode(errors="ignore") for step in safe) + suffix)


def place(image: ImageResult, facts: ImageFacts, target: Path, *, link: bool) -> None:
    """Put an image at `target` as it is, or, if it has an EXIF turn, upright and without one."""
    content = image.record.fetch()
    if facts.has_turn:
        upright = Image.fromarray(load_image(content, annotated_size=image.record.size))
        if facts.suffix == ".jpg":
            upright.save(target, "JPEG", quality=95, subsampling=0)
        else:
            upright.save(target, Image.registered_extensions()[facts.suffix], lossless=True)
    elif isinstance(content, bytes):
        target.write_bytes(content)
    elif link:
        target.hardlink_to(content.resolve())
    else:
        shutil.copyfile(content, target)
