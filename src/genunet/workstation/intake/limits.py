"""How much an upload may hold. The server reads these before Django is set up."""

MAX_REQUEST_BYTES = 2**28  # an import comes in batches, but a mask comes whole
BATCH_BYTES = 2**24
MAX_UPLOAD_BYTES = 20 * 10**9
MAX_UPLOAD_FILES = 100_000
MAX_LIST_BYTES = 2**25  # of the files' paths and sizes
KEPT_SECONDS = 24 * 3600  # an upload that no one confirms
