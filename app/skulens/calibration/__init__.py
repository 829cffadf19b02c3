"""Each model's fitted matcher, the operator's choices about it, and the catalogue's health."""
