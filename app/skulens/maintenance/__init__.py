"""Backups and the doctor. They work on the database and the file store directly, while the service runs or not."""
