"""The recognition pipeline, and the live copy of the model and the index that it reads. It knows no HTTP."""
