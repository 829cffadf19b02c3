"""The product detector: its network, loss, views and scores, and the drawn shelves that it first learns from."""
