from ._source import FileSource as FileSource
from ._values import as_confidence as as_confidence
from ._values import as_text as as_text
from ._writers import WRITERS as WRITERS
from .formats.coco.reader import coco_id as coco_id
from .formats.coco.shapes import coco_shape as coco_shape
