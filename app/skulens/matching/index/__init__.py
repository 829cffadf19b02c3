"""The in-memory index that shortlists SKUs for an embedding. It is the only user of FAISS in `matching`."""
