from ._source import FileSource as FileSource
from ._writers import WRITERS as WRITERS
from .formats.coco.reader import coco_id as coco_id
from .formats.coco.shapes import coco_shape as coco_shape
