"""The protocols, their figures, and what a run costs."""
