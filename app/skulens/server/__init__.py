"""Puts the subjects together as one service, and runs it."""
