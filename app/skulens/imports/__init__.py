"""Bulk import and export of the catalogue. The readers use no database, so the command line can use them too."""
