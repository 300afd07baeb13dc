"""TIFF, in which science keeps more than a picture: pages, bands, measurements and no-data values.

Pillow decodes photographs, since it has the codecs. tifffile decodes the rest.
"""

import logging
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from ._errors import ItemError
from ._limits import MAX_IMAGE_BYTES
from ._stored_image import TURNS, StoredImage, stretched

_UNDONE = {6: 8, 8: 6}
_RGB = tifffile.PHOTOMETRIC.RGB
_USUAL_COLOURS: dict[int, int] = {
    tifffile.PHOTOMETRIC.MINISBLACK: 1,
    tifffile.PHOTOMETRIC.MINISWHITE: 1,
    _RGB: 3,
}
_ALPHA = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)
# What files use for "no data", often without saying so. No measurement is as large as the last.
_NO_DATA = (-999, -9999, -32767, -32768, -99999, -(2**31))
_HUGE = 1e30
_PAGES_SEARCHED = 16
_SAMPLED_ROWS = 256

# It logs each oddity of a file, and we give one line.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def open_tiff(file: IO[bytes]) -> StoredImage:
    """The one picture in a TIFF file. Its thumbnails and smaller copies are passed over."""
    with _damage():
        pages = tifffile.TiffFile(file, name="image.tif").pages
        page = pages.first
        others = (other.aspage() for other in islice(pages, 1, _PAGES_SEARCHED))
        twins = [p for p in others if p.shape == page.shape and not (p.is_reduced or p.is_mask)]
        if page.imagedepth > 1 or twins:
            count = max(len(pages), page.imagedepth)
            raise ItemError(
                f"the TIFF has {count:,} pages, and nothing says which was annotated; "
                "save that one as a file of its own"
            )
        size = int(page.imagewidth), int(page.imagelength)
        orientation = int(page.tags.valueof("Orientation", 1))
    if not min(size):
        raise UnidentifiedImageError
    return StoredImage("TIFF", size, orientation, partial(_decoded, file, page, orientation))


@contextmanager
def _damage() -> Iterator[None]:
    """tifffile lets through whatever a damaged file causes."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (LookupError, TypeError, ArithmeticError, struct.error, zlib.error) as error:
        raise UnidentifiedImageError from error


def _decoded(file: IO[bytes], page: tifffile.TiffPage, orientation: int) -> Image.Image:
    with _damage():
        colours = page.samplesperpixel - sum(extra in _ALPHA for extra in page.extrasamples)
        unusual = page.bitspersample > 8 or page.sampleformat != tifffile.SAMPLEFORMAT.UINT
        usual_colours = _USUAL_COLOURS.get(page.photometric)
        if usual_colours and (unusual or colours > usual_colours):
            return _picture(_values(file, page, orientation)[..., :colours], page)
        return _by_pillow(file, orientation)


def _by_pillow(file: IO[bytes], orientation: int) -> Image.Image:
    """Pillow always applies a TIFF's turn, so that is undone."""
    with warnings.catch_warnings(action="ignore"):
        picture = Image.open(file, formats=["TIFF"])
        picture.load()
    undoing = TURNS.get(_UNDONE.get(orientation, orientation))
    return picture if undoing is None else picture.transpose(undoing)


def _values(file: IO[bytes], page: tifffile.TiffPage, orientation: int) -> NDArray[Any]:
    """(rows, columns, bands)."""
    if page.dtype is None or page.dtype.kind not in "uif":
        raise ItemError("the TIFF holds complex numbers, or others that are no brightness")
    if page.nbytes > 2 * MAX_IMAGE_BYTES:
        raise ItemError(f"the TIFF unpacks to more than {MAX_IMAGE_BYTES >> 19:,} MB")
    try:
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    except (ValueError, NotImplementedError, ImportError) as error:
        if "imagecodecs" not in str(error):
            raise
        try:
            return np.atleast_3d(np.asarray(_by_pillow(file, orientation)))
        except UnidentifiedImageError:
            raise ItemError(
                "a TIFF of this depth and compression needs a codec: pip install imagecodecs"
            ) from error
    return np.moveaxis(planes, 0, -1).reshape(*planes.shape[1:3], -1)


def _picture(values: NDArray[Any], page: tifffile.TiffPage) -> Image.Image:
    """Colours are stretched together, and so keep their balance. Other bands each have a scale."""
    if page.photometric == _RGB:
        return Image.fromarray(_levels(values[..., :3], page))
    bands = [_levels(band, page) for band in np.moveaxis(values, -1, 0)]
    if len(bands) == 1:
        return Image.fromarray(bands[0])
    clearest = sorted(np.argsort([-_structure(band) for band in bands], kind="stable")[:3])
    return Image.fromarray(np.dstack([bands[at] for at in np.resize(clearest, 3)]))


def _levels(values: NDArray[Any], page: tifffile.TiffPage) -> NDArray[np.uint8]:
    if values.dtype == np.uint8:
        return values
    declared = [page.nodata] if "GDAL_NODATA" in page.tags else []
    missing = np.isin(values, [*_NO_DATA, *declared])
    if values.dtype.kind == "f":
        missing |= np.abs(values) > np.float64(_HUGE)
    else:
        missing |= _filled_margin(values)
    return stretched(values, missing)


def _filled_margin(values: NDArray[Any]) -> NDArray[np.bool_] | bool:
    """Where the type's greatest value is, if it reaches the edge and is far above all others."""
    greatest = np.iinfo(values.dtype).max
    full: NDArray[np.bool_] = values == greatest
    at_edge = full[[0, -1]].any() or full[:, [0, -1]].any()
    return full if at_edge and values.max(where=~full, initial=0) < greatest // 2 else False


def _structure(band: NDArray[np.uint8]) -> float:
    """The correlation of neighbouring pixels: near 1 in a picture, and 0 in noise or a blank."""
    rows = band[:: len(band) // _SAMPLED_ROWS + 1].astype(np.float64)
    rows -= rows.mean()
    return float((rows[:, 1:] * rows[:, :-1]).sum() / (np.square(rows).sum() or 1))
