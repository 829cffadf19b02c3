"""From a folder of images to audited parts, decoded crops and batches."""
