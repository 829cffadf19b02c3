"""Limits on a set of photos with boxes, which docs/api.md lists."""

FILES = 2_000_000
BOXES = 5_000_000
BOXES_PER_PHOTO = 5_000
COCO_BYTES = 512 * 2**20
TEXT_BYTES = 64 * 2**20  # a YOLO set's labels of one photo, its class names, or a list of its photos
COORDINATE = 10**9
