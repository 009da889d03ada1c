"""What the server takes. Anything more is refused at once."""

BODY_BYTES = 4_000_000
BODY_SECONDS = 30  # for a body to arrive
TEXTS = 256  # in one request
TOP_K = 100
OPEN_REQUESTS = 128  # running or waiting
WRITER_SECONDS = 10  # for another process to finish writing to the index
