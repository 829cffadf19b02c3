"""Limits on sizes and counts, which docs/api.md lists. The limits on one image are in `vision.decoder`."""

UPLOAD_BYTES = 512 * 2**20
JSON_BYTES = 16 * 2**20
JSON_VALUES = 450_000
FIELDS = 200  # in one request body
IMAGES = 500
BOXES = 1_000
MATCHES = 100
PAGE_ITEMS = 1_000
HEAD_BYTES = 64 * 2**10  # a request's line and headers
SILENT_SECONDS = 120  # that a client may pause while it sends a body, or reads one
COMPRESSED_FROM_BYTES = 1_024  # a shorter answer is sent as it is
IGNORED_NAMES = 10  # in the header Skulens-Ignored-Parameters
IGNORED_NAME_BYTES = 64  # of each, before it is percent-encoded
CORS_ORIGINS = 100

CODE_LENGTH = 200
NAME_LENGTH = 500
BARCODES = 100
LABELS = 100
LABEL_LENGTH = 2_000
REFERENCES_PER_SKU = 10_000
SKUS = 2_000_000
ASSORTMENTS = 100_000
ASSORTMENT_SKUS = 200_000
ALIASES = 1_000  # of a SKU
LISTED_ROWS = 100  # SKUs, references or members that history shows of one change
LISTED_CHANGES = 200  # in the result of a job
KEYS = 10_000
PER_MINUTE = 10**9  # the highest rate that a key can be given
SESSIONS_PER_KEY = 1_000  # past that, the oldest is signed out
SESSION_HOURS = 12
REVIEW_CROPS = 5_000
PROPOSALS = 5_000  # that wait for review
REVIEW_DAYS = 365

SCAN_PHOTOS = 20
SCAN_ITEMS = 2_000
SCAN_ASSORTMENT_SKUS = 50_000
WAITING_SCANS = 10_000
CROPS_IN_A_SCAN = 100  # what a photo with no boxes given counts as, against a key's rate
WAIT_SECONDS = 300  # for `Prefer: wait`
WAITING_REQUESTS = 1_000  # with that header, in each API process: for scans, and as many for jobs

PLANOGRAMS = 100_000
PLANOGRAM_SHELVES = 40
PLANOGRAM_FACINGS = 2_000
STACK_HEIGHT = 50
PLANOGRAM_TABLE_ROWS = 5_000
PLANOGRAM_BYTES = 8 * 2**20
PLANOGRAM_XML_BYTES = 64 * 2**20  # that its workbook may unpack to
SHELVES = 1_000_000  # that are set up

WEBHOOKS = 20
WEBHOOK_URL_LENGTH = 2_000
WEBHOOK_SECONDS = 20.0  # for a whole attempt, from looking up the name to reading the answer
WEBHOOK_CONCURRENT = 4  # attempts for one webhook, in each `serve`
WEBHOOK_RESPONSE_BYTES = 500  # that are kept of a refusal's body
SECRET_OVERLAP_HOURS = 7 * 24
EVENT_DETAIL_LENGTH = 1_000  # of an error
LOGGED_ATTEMPTS = 20  # of a delivery
DELIVERED_DAYS = 30
DELIVERED_EVENTS = 100_000  # in the log of one webhook
UNDELIVERED_EVENTS = 1_000_000  # of one webhook, which is then disabled

REPORT_DAYS = 400
REPORT_POINTS = 100  # in a series
REPORT_COUNTS = 5_000_000  # of one SKU in one scan, that a report reads

# What requests may hold of each API process.
HELD_REQUESTS = 512  # that carry or fetch pictures, or make reports
HELD_BYTES = 2**30  # of bodies that have been received
UNREAD_BYTES = 256 * 2**20  # of answers, for each key
SMALL_REQUEST = 8  # crops
# Of one key's requests, how many are worked on at once.
SMALL_PER_KEY = 16
LARGE_PER_KEY = 2
PICTURES_PER_KEY = 2  # that read or scale a stored picture
REPORTS_PER_KEY = 1

DATASET_BYTES = 64 * 2**30  # as uploaded
DATASET_UNPACKED_BYTES = 256 * 2**30
MODEL_BYTES = 8 * 2**30  # as uploaded, and unpacked
ZIP_FILES = 2_000_000
ZIP_GROWTH = 100  # a ZIP may unpack to this many times its size,
ZIP_BYTES_ALWAYS = 2**30  # or to this, if that is more
TABLE_BYTES = 512 * 2**20  # a CSV, a workbook or a COCO file. An import as a whole has a dataset's limits
WORKBOOK_XML_BYTES = 4 * 2**30
WORKBOOK_GROWTH = 200  # a workbook's XML may be this many times its size,
WORKBOOK_BYTES_ALWAYS = 16 * 2**20  # or this, if that is more
WORKBOOK_ELEMENTS = 200_000  # of XML in one row, with those of its part that are in no row
WORKBOOK_HELD_BYTES = 16 * 2**20  # the same, in bytes
IMPORT_ROWS = 5_000_000
IMPORT_COLUMNS = 1_000
FETCHED_BYTES = 50 * 2**20  # a picture that the command line downloads
DATASET_NAME_LENGTH = 60
DATASETS = 10_000
COMPOSED_PICTURES = 1_500  # of the catalogue, for the shelves that a detector learns from if there are no boxes
MODELS = 10_000
SCORES_PER_MODEL = 100

QUEUED_JOBS = 1_000  # in each queue
EPOCHS = 10_000
PROCESSES = 16
IMPROVE_MINUTES = 7 * 24 * 60
LIVE_CROPS = 20_000  # that one evaluation looks up in the catalogue
LOG_LINES = 10_000  # of a job; older ones are dropped
