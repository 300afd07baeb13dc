"""Opening an image file of any format that we read, or saying why it cannot be."""

import io
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from PIL import ExifTags, Image, UnidentifiedImageError

from ._errors import ItemError
from ._limits import MAX_IMAGE_BYTES, MAX_PIXELS
from ._stored_image import StoredImage

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff"}
    | {".jp2", ".ppm", ".pgm", ".pbm", ".heic", ".heif"}
)
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "JPEG2000", "PPM")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Formats that we know and do not read, by the bytes at a place in the file.
_NOT_READ = {
    "DICOM": (128, b"DICM"),
    "NIfTI": (344, b"n+1\0"),
    "NumPy": (0, b"\x93NUMPY"),
    "FITS": (0, b"SIMPLE  ="),
    "OpenEXR": (0, b"v/1\x01"),
    "JPEG XL": (4, b"JXL "),
    "Photoshop": (0, b"8BPS"),
    "PDF": (0, b"%PDF"),
}
_HEAD_BYTES = 348


def image_status(path: Path) -> os.stat_result:
    """That of an image's file. Raises `ItemError` if there is none, or it is past the limit."""
    try:
        status = path.stat()
    except OSError, ValueError:
        status = None
    if status is None or not stat.S_ISREG(status.st_mode):
        raise ItemError(f"image file not found: {path}")
    if status.st_size > MAX_IMAGE_BYTES:
        raise ItemError(f"the image file is larger than {MAX_IMAGE_BYTES >> 20:,} MB")
    return status


def image_bytes(image: Path | bytes) -> bytes:
    """An image file's content. Raises `ItemError`."""
    if isinstance(image, bytes):
        return image
    image_status(image)
    try:
        return image.read_bytes()
    except OSError as error:
        raise ItemError(f"{image} cannot be read: {error.strerror}") from error


@contextmanager
def opened(image: Path | bytes) -> Iterator[StoredImage]:
    """An image's header. Any failure, also while it is decoded, is an `ItemError`."""
    too_large = f"the image has more than {MAX_PIXELS:,} pixels"
    try:
        with io.BytesIO(image) if isinstance(image, bytes) else image.open("rb") as file:
            stored = _stored(file)
            if stored.size[0] * stored.size[1] > MAX_PIXELS:
                raise ItemError(too_large)
            yield stored
    except Image.DecompressionBombError as error:
        raise ItemError(too_large) from error
    except FileNotFoundError as error:
        raise ItemError(f"image file not found: {image!s}") from error
    except UnidentifiedImageError as error:
        raise ItemError("the file is not an image, or is damaged") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ItemError(f"the image cannot be read: {str(error).strip()}") from error


def _stored(file: IO[bytes]) -> StoredImage:
    """The rarer formats' libraries are imported only for such a file."""
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    if head.startswith(_TIFF_STARTS):
        from ._tiff import open_tiff

        return open_tiff(file)
    for name, (at, signature) in _NOT_READ.items():
        if head.startswith(signature, at):
            raise ItemError(f"the file is {name}, which is not read; convert it to PNG")
    formats: tuple[str, ...] = _FORMATS
    if head.startswith(b"ftyp", 4):
        import pi_heif

        # It turns a picture as the file says, and then leaves no orientation in the EXIF data.
        pi_heif.register_heif_opener()
        formats += ("HEIF",)
    picture = Image.open(file, formats=formats)
    return StoredImage(picture.format or "", picture.size, _orientation(picture), lambda: picture)


def _orientation(picture: Image.Image) -> int:
    """The EXIF orientation in the header. `getexif` would decode a whole PNG to look further."""
    exif = Image.Exif()
    # A browser shows an image whose EXIF data is damaged, unturned.
    with suppress(SyntaxError, struct.error):
        if picture.info.get("exif"):
            exif.load(picture.info["exif"])
    orientation = exif.get(ExifTags.Base.Orientation)
    return orientation if isinstance(orientation, int) else 1
