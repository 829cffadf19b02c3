"""A test that uses `settings` runs on both databases. These marks keep it to one."""

import pytest

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
# For a slow test whose queries other tests make too. It runs on PostgreSQL only with --full.
mostly_on_sqlite = pytest.mark.parametrize(
    "settings", ["sqlite", pytest.param("postgresql", marks=pytest.mark.large)], indirect=True
)
