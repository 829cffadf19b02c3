"""Re-ranking and verification of the best SKUs by their pixels, which tell near twins apart where an embedding cannot.

`appearance` is the record that is kept of each picture. `alignment` compares two of them, pixel for pixel. `gallery`
holds the references' records, and scores a crop against a SKU. `reranker` adds those scores to the SKUs' logits.
"""
