import pytest

from annograde.connectors.tables import read_table
from annograde.core import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read(text, reader=read_table, name="labels.csv", **options):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return reader(path, ReadOptions.of(**options))

    return read
