"""The evaluation of an encoder: the protocols, their metrics, and what a run costs."""
