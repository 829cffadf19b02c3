"""The routes under `/v1/keys`."""

from skulens.core.paging import Page
from skulens.keys import service
from skulens.keys.schemas import Key, KeyCreate, NewKey, Rates
from skulens.web.callers import Role
from skulens.web.declarations import raises
from skulens.web.guard import guarded_router
from skulens.web.headers import HOLDS_SECRET
from skulens.web.receipts import SecretReceipt
from skulens.web.state import Db, PageQuery

router = guarded_router(Role.ADMIN, tag="keys")


@router.post("/keys", status_code=201, dependencies=[HOLDS_SECRET])
@raises("409 too_many_keys")
def create_key(body: KeyCreate, db: Db, receipt: SecretReceipt) -> NewKey:
    """Create a key. Its secret is in this answer only."""
    return service.create_key(db, receipt, body=body)


@router.get("/keys")
def list_keys(paging: PageQuery, db: Db) -> Page[Key]:
    """List keys, revoked ones too, without their secrets."""
    return service.list_keys(db, paging=paging)


@router.patch("/keys/{id}")
@raises("404 key_not_found", "409 startup_key")
def limit_key(id: str, body: Rates, db: Db) -> Key:
    """Change the rate limits or the expiry that are given, and keep the others. An expired key can be extended."""
    return service.limit_key(db, key_id=id, body=body)


@router.delete("/keys/{id}", status_code=204)
@raises("404 key_not_found", "409 startup_key")
def revoke_key(id: str, db: Db) -> None:
    """Revoke a key. It stops working at once."""
    service.revoke_key(db, key_id=id)
