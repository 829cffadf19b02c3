"""From embeddings to ranked SKUs and a verdict. No database, no HTTP, no torch. Only `index` imports FAISS."""
