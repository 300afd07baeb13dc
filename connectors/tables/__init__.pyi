from ._keywords import read_gold as read_gold
from ._keywords import read_keyword_table as read_keyword_table
from ._layouts import DEFAULT_QUESTION as DEFAULT_QUESTION
from ._rows import Table as Table
from ._rows import column_key as column_key
from ._rows import read_rows as read_rows
from ._word_lists import read_synonyms as read_synonyms
from ._word_lists import read_vocabulary as read_vocabulary
