"""The database's schema, as Alembic revisions. `skulens serve` applies them; it has no public names."""
