from ._create import check_new_name as check_new_name
from ._create import create_dataset as create_dataset
from ._database import Collection as Collection
from ._source import FiftyOneSource as FiftyOneSource
