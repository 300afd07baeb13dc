from ._source import FileSource as FileSource
from ._writers import WRITERS as WRITERS
from .formats.labelme import ObjectPart as ObjectPart
