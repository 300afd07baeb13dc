"""Every format that can be read."""

from . import label_studio
from .common.readers import Reader
from .files.formats import class_folders, createml, cvat, dota, labelme, sagemaker, table, via, voc
from .files.formats.coco import reader as coco
from .files.formats.masks import reader as masks
from .files.formats.yolo import reader as yolo

READERS: tuple[Reader, ...] = (
    coco.READER,
    labelme.JSON_READER,
    sagemaker.READER,
    label_studio.JSON_READER,
    via.READER,
    createml.READER,
    *yolo.READERS,
    labelme.XML_READER,
    voc.READER,
    cvat.READER,
    dota.READER,
    masks.READER,
    label_studio.TABLE_READER,
    table.READER,
    class_folders.READER,
)
"""In the order in which they are tried, on a file and in a folder."""
