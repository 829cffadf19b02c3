"""The record of every change to the catalogue, undoing one, and merging two SKUs."""
