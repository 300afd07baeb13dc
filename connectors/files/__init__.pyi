from ._source import FileSource as FileSource
