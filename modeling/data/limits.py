"""How large an input may be. Each limit is far above what real exports hold."""

CELL_CHARACTERS = 10_000_000
RECORD_CHARACTERS = 32_000_000  # one line of CSV or JSON lines, one element of XML
WHOLE_FILE_BYTES = 1_000_000_000  # JSON arrays and workbooks, which are read whole, once unpacked
COLUMNS = 20_000
NESTING = 32
TAGS_PER_DOCUMENT = 1_000
TAG_CHARACTERS = 1_000
