"""The routes under `/v1/skus`, `/v1/references` and `/v1/assortments`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import Query, Response

from skulens.catalogue import assortments, references, schemas, skus
from skulens.core import limits
from skulens.core.paging import Page
from skulens.core.text import Code
from skulens.vision import Encoder
from skulens.web.callers import Role
from skulens.web.declarations import UNUSABLE_IMAGE, raises
from skulens.web.downloads import file_responses
from skulens.web.guard import guarded_router
from skulens.web.state import Db, Files, PageQuery, Threads, app_state
from skulens.web.uploads import MULTIPART, uploads

readers = guarded_router(Role.LOOKUP, tag="catalogue")
writers = guarded_router(Role.OPERATOR, tag="catalogue")
uploaders = guarded_router(Role.OPERATOR, tag="catalogue", max_bytes=limits.UPLOAD_BYTES, pictures=True)

EncoderOf = Annotated[Callable[[str], Encoder], app_state("encoder_of")]


@uploaders.post("/references", status_code=201)
@raises("404 sku_not_found", "409 too_many_skus", "409 too_many_references", *UNUSABLE_IMAGE)
async def add_references(
    form: Annotated[schemas.ReferencesForm, MULTIPART], db: Db, files: Files, encoder_of: EncoderOf, threads: Threads
) -> schemas.AddedReferences:
    """Add pictures of one SKU, all or none. The next lookup sees them."""
    add = partial(references.add_references, db, files, encoder_of, code=form.sku, name=form.name)
    return await threads.run(len(form.images), add, images=uploads(form.images), kind=form.kind, groups=form.group)


@readers.get("/references/{id}/image", response_class=Response, responses=file_responses("image/*"))
@raises("404 reference_not_found", "404 file_lost")
def get_reference_image(id: str, db: Db, files: Files) -> Response:
    """Get a reference's file as it was uploaded."""
    content, media_type = references.read_picture(db, files, reference_id=id)
    return Response(content, media_type=media_type, headers={"X-Content-Type-Options": "nosniff"})


@readers.get("/references/{id}/thumbnail", response_class=Response, responses=file_responses("image/jpeg"))
@raises("404 reference_not_found", "404 file_lost", "422 damaged_image", "422 unsupported_image")
def get_reference_thumbnail(
    id: str, db: Db, files: Files, size: Annotated[int, Query(ge=16, le=1024)] = 320
) -> Response:
    """Get a reference's picture upright, and at most `size` pixels a side."""
    content = references.read_thumbnail(db, files, reference_id=id, size=size)
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@writers.patch("/references/{id}", status_code=204)
@raises("404 reference_not_found", "404 sku_not_found", "409 too_many_references")
def update_reference(id: str, body: schemas.ReferenceUpdate, db: Db) -> None:
    """Change a reference's kind or group, or move it to another SKU."""
    references.update_reference(db, reference_id=id, body=body)


@writers.delete("/references/{id}", status_code=204)
@raises("404 reference_not_found")
def delete_reference(id: str, db: Db) -> None:
    """Delete a reference."""
    references.delete_reference(db, reference_id=id)


@readers.get("/skus")
@raises("404 assortment_not_found")
def list_skus(query: Annotated[schemas.SkuQuery, Query()], db: Db) -> Page[schemas.SkuSummary]:
    """List or search SKUs, in the order of their codes."""
    return skus.list_skus(db, query=query)


@readers.get("/skus/{sku:code}")
@raises("404 sku_not_found")
def get_sku(sku: Code, db: Db) -> schemas.Sku:
    """Get a SKU with its references."""
    return skus.get_sku(db, code=sku)


@writers.put("/skus/{sku:code}", responses={201: {"model": schemas.Sku}})
@raises("409 too_many_skus", "422 sku_mismatch")
def put_sku(sku: Code, body: schemas.SkuReplace, db: Db, response: Response) -> schemas.Sku:
    """Create or replace a SKU. Its references stay."""
    saved, created = skus.put_sku(db, code=sku, body=body)
    response.status_code = 201 if created else 200
    return saved


@writers.patch("/skus/{sku:code}")
@raises("404 sku_not_found", "409 sku_exists")
def update_sku(sku: Code, body: schemas.SkuUpdate, db: Db) -> schemas.Sku:
    """Change the fields that are given."""
    return skus.update_sku(db, code=sku, body=body)


@writers.delete("/skus/{sku:code}", status_code=204)
@raises("404 sku_not_found")
def delete_sku(sku: Code, db: Db) -> None:
    """Delete a SKU. Its references go too, and it leaves every assortment."""
    skus.delete_sku(db, code=sku)


@readers.get("/assortments")
def list_assortments(paging: PageQuery, db: Db) -> Page[schemas.AssortmentSummary]:
    """List assortments, in the order of their names."""
    return assortments.list_assortments(db, paging=paging)


@readers.get("/assortments/{name:code}")
@raises("404 assortment_not_found")
def get_assortment(name: Code, db: Db) -> schemas.Assortment:
    """Get an assortment with its SKUs."""
    return assortments.get_assortment(db, name=name)


@writers.put("/assortments/{name:code}", responses={201: {"model": schemas.Assortment}})
@raises("409 assortment_too_large", "409 too_many_assortments", "422 assortment_mismatch", "422 unknown_skus")
def put_assortment(name: Code, body: schemas.AssortmentReplace, db: Db, response: Response) -> schemas.Assortment:
    """Create or replace an assortment."""
    saved, created = assortments.put_assortment(db, name=name, body=body)
    response.status_code = 201 if created else 200
    return saved


@writers.patch("/assortments/{name:code}")
@raises("404 assortment_not_found", "409 assortment_too_large", "422 unknown_skus")
def update_assortment(name: Code, body: schemas.AssortmentUpdate, db: Db) -> schemas.Assortment:
    """Add SKUs to an assortment, or remove some."""
    return assortments.update_assortment(db, name=name, body=body)


@writers.delete("/assortments/{name:code}", status_code=204)
@raises("404 assortment_not_found")
def delete_assortment(name: Code, db: Db) -> None:
    """Delete an assortment. Its SKUs stay in the catalogue."""
    assortments.delete_assortment(db, name=name)
