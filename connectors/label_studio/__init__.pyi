from ._exports import is_csv_export as is_csv_export
from ._exports import is_export as is_export
from ._exports import read_csv_export as read_csv_export
from ._exports import read_export as read_export
from ._writer import label_config as label_config
from ._writer import to_task as to_task
