"""A test that uses `settings` runs on both databases. These marks keep it to one."""

import pytest

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
