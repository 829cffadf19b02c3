"""What people tell us of lookups: feedback on a crop, and the queue of unsure ones."""
