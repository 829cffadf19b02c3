"""From embeddings to ranked SKUs and a verdict. No database, HTTP or torch, and FAISS only in `hamming`."""
