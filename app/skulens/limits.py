"""How much one request may hold. docs/api.md lists these; the limits on one image are in `vision.decode`."""

UPLOAD_BYTES = 512 * 2**20
JSON_BYTES = 16 * 2**20
IMAGES = 500
BOXES = 1_000
MATCHES = 100
PAGE_ITEMS = 1_000

CODE_LENGTH = 200
NAME_LENGTH = 500
BARCODES = 100
LABELS = 100
LABEL_LENGTH = 2_000
REFERENCES_OF_A_SKU = 10_000
SKUS = 2_000_000
ASSORTMENTS = 100_000
ASSORTMENT_SKUS = 200_000
KEYS = 10_000

# Requests that carry pictures, in each API process.
WORKING_REQUESTS = 8
WAITING_REQUESTS = 256
