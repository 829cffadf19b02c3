"""Catalogues in bulk, in and out. What reads a file knows no database, so the command line can use it too."""
