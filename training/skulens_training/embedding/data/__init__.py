"""The data of the embedding task: from a folder of pictures to audited parts, decoded crops and batches."""
