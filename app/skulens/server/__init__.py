"""The assembly of the subjects into one service, and the processes that run it."""
