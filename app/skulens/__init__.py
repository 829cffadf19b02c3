"""Retail product recognition. The public Python surface is `skulens.vision`; see docs/python.md."""
