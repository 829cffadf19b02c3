"""The models that can be served: where each came from, how it scored, and its loading."""
