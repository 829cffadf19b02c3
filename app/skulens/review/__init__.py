"""Feedback on lookups, and the queue of unsure crops that wait for a person's review."""
