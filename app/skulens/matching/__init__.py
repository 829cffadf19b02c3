"""From embeddings to ranked SKUs and a verdict. No database, no HTTP, no torch. `ranking` needs no FAISS."""
