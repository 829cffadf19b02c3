"""A check that runs after every test of a service: whatever it stored must have an owner."""

from contextlib import closing

from sqlalchemy import inspect, text

from skulens.catalogue import search
from skulens.core.database import Database
from skulens.maintenance.inventory import Inventory
from skulens.maintenance.table_copy import owned_tables
from skulens.storage import open_store


def unowned_tables(db):
    """Those that no subject declares, so that backups would leave them out. The database keeps the search index."""
    with db.read() as session:
        names = set(inspect(session.connection()).get_table_names()) - {table.name for table in owned_tables()}
    return sorted(name for name in names if name != "alembic_version" and not name.startswith(search.INDEX))


def unowned_files(settings):
    """Those of no declared kind, and those that the doctor would clear although a column names them."""
    files = open_store(settings)
    with closing(Database(settings.database)) as db, db.read() as session:
        inventory = Inventory(session, files)
        unused = [each.name for each in files.list_files() if each.name not in inventory]
        tables = [name for name in inspect(session.connection()).get_table_names() if unused]
        rows = (row for table in tables for row in session.execute(text(f'SELECT * FROM "{table}"')))
        cells = {cell for row in rows for cell in row if isinstance(cell, str)}
    return [name for name in unused if not inventory.is_ours(name) or {name, name.rpartition("/")[2]} & cells]
