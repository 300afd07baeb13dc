from ._rows import Table as Table
from ._rows import column_key as column_key
from ._rows import read_rows as read_rows
