"""The routes under `/v1/skus`, `/v1/references` and `/v1/assortments`."""

from functools import partial
from typing import Annotated

from fastapi import Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from skulens.catalogue import assortments, pictures, references, schemas, skus
from skulens.catalogue.edits import Author
from skulens.core import limits
from skulens.core.paging import Page
from skulens.core.text import Code
from skulens.storage import picture_name
from skulens.web.callers import Role
from skulens.web.declarations import UNUSABLE_IMAGE, raises
from skulens.web.downloads import file_responses, stream_picture
from skulens.web.guard import guarded_router
from skulens.web.openapi import header_references
from skulens.web.preconditions import OnlyIf, names_etag
from skulens.web.receipts import CurrentReceipt
from skulens.web.state import CurrentCaller, Db, Files, PageQuery, PictureThreads, Threads, app_state
from skulens.web.uploads import MULTIPART, uploads

readers = guarded_router(Role.LOOKUP, tag="catalogue")
writers = guarded_router(Role.OPERATOR, tag="catalogue")
uploaders = guarded_router(Role.OPERATOR, tag="catalogue", max_bytes=limits.UPLOAD_BYTES, pictures=True)


async def _author(caller: CurrentCaller) -> Author:
    return Author(caller.name)


CurrentAuthor = Annotated[Author, Depends(_author)]
EncoderOf = Annotated[pictures.EncoderOf, app_state("encoder_of")]
ThumbnailSize = Annotated[int, Query(ge=16, le=1024)]

_ETAG = {"headers": header_references("ETag")}


@uploaders.post("/references", status_code=201)
@raises("404 sku_not_found", "409 too_many_skus", "409 too_many_references", "422 invalid_dates", *UNUSABLE_IMAGE)
async def add_references(
    form: Annotated[schemas.ReferencesForm, MULTIPART],
    db: Db,
    files: Files,
    encoder_of: EncoderOf,
    threads: Threads,
    author: CurrentAuthor,
    receipt: CurrentReceipt,
) -> schemas.AddedReferences:
    """Add pictures of one SKU, all or none. The next lookup sees them."""
    groups = references.broadcast_groups(form.group, len(form.images))
    details = [references.Details(form.kind, group, form.active_from, form.active_until) for group in groups]
    images = list(zip(uploads(form.images), details, strict=True))
    add = partial(
        references.add_references, db, files, encoder_of, author, code=form.sku, name=form.name, images=images
    )
    return await threads.run(len(images), add, on_stored=lambda edit, _, answer: receipt.keep(edit.session, answer))


@readers.get("/references/{id}/image", response_class=Response, responses=file_responses("image/*"))
@raises("404 reference_not_found", "404 file_lost")
async def get_reference_image(id: str, db: Db, files: Files, threads: PictureThreads) -> Response:
    """Get a reference's file as it was uploaded."""
    row = await run_in_threadpool(references.get_reference, db, reference_id=id)
    return stream_picture(*await threads.run(files.stream_checked, picture_name(row.sha256)), row.media_type)


@readers.get("/references/{id}/thumbnail", response_class=Response, responses=file_responses("image/jpeg"))
@raises("404 reference_not_found", "404 file_lost", "422 damaged_image", "422 unsupported_image")
async def get_reference_thumbnail(
    id: str, db: Db, files: Files, threads: PictureThreads, request: Request, size: ThumbnailSize = 320
) -> Response:
    """Get a reference's picture upright, and at most `size` pixels a side."""
    sha256 = (await run_in_threadpool(references.get_reference, db, reference_id=id)).sha256
    # A new or a restored installation gives this id to another picture, so a cache must ask each time.
    headers = {"Cache-Control": "private, no-cache", "ETag": f'"{sha256[:32]}-{size}"'}
    if names_etag(request.headers.get("If-None-Match", ""), headers["ETag"]):
        return Response(status_code=304, headers=headers)
    content = await threads.run(pictures.thumbnail_of, files, sha256, size)
    return Response(content, media_type="image/jpeg", headers=headers)


@writers.patch("/references/{id}", status_code=204)
@raises("404 reference_not_found", "404 sku_not_found", "409 too_many_references", "422 invalid_dates")
def update_reference(id: str, body: schemas.ReferenceUpdate, db: Db, author: CurrentAuthor) -> None:
    """Change a reference's kind, group or dates, or move it to another SKU."""
    references.update_reference(db, author, reference_id=id, body=body)


@writers.delete("/references/{id}", status_code=204)
@raises("404 reference_not_found")
def delete_reference(id: str, db: Db, author: CurrentAuthor) -> None:
    """Delete a reference."""
    references.delete_reference(db, author, reference_id=id)


@readers.get("/skus")
@raises("404 assortment_not_found")
def list_skus(query: Annotated[schemas.SkuQuery, Query()], db: Db) -> Page[schemas.SkuSummary]:
    """List or search SKUs, in the order of their codes."""
    return skus.list_skus(db, query=query)


@readers.get("/skus/{sku:code}", responses={200: _ETAG})
@raises("404 sku_not_found")
def get_sku(sku: Code, db: Db, response: Response) -> schemas.Sku:
    """Get a SKU with its references. An alias gives the SKU that it was merged into."""
    return _tagged(response, skus.get_sku(db, code=sku))


@writers.put("/skus/{sku:code}", responses={200: _ETAG, 201: {"model": schemas.Sku, **_ETAG}})
@raises("409 sku_merged", "409 too_many_skus", "422 invalid_dates", "422 sku_mismatch")
def put_sku(
    sku: Code, body: schemas.SkuReplace, db: Db, author: CurrentAuthor, only_if: OnlyIf, response: Response
) -> schemas.Sku:
    """Create or replace a SKU. Its references stay."""
    saved, created = skus.put_sku(db, author, code=sku, body=body, only_if=only_if)
    response.status_code = 201 if created else 200
    return _tagged(response, saved)


@writers.patch("/skus/{sku:code}", responses={200: _ETAG})
@raises("404 sku_not_found", "409 sku_exists", "409 sku_merged", "422 invalid_dates")
def update_sku(
    sku: Code, body: schemas.SkuUpdate, db: Db, author: CurrentAuthor, only_if: OnlyIf, response: Response
) -> schemas.Sku:
    """Change the fields that are given."""
    return _tagged(response, skus.update_sku(db, author, code=sku, body=body, only_if=only_if))


@writers.delete("/skus/{sku:code}", status_code=204)
@raises("404 sku_not_found", "409 sku_merged")
def delete_sku(sku: Code, db: Db, author: CurrentAuthor, only_if: OnlyIf) -> None:
    """Delete a SKU. Its references go too, and it leaves every assortment."""
    skus.delete_sku(db, author, code=sku, only_if=only_if)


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
@raises("409 assortment_too_large", "409 too_many_assortments", "422 assortment_mismatch")
@raises("422 shared_barcode", "422 unknown_skus")
def put_assortment(
    name: Code, body: schemas.AssortmentReplace, db: Db, author: CurrentAuthor, response: Response
) -> schemas.Assortment:
    """Create or replace an assortment."""
    saved, created = assortments.put_assortment(db, author, name=name, body=body)
    response.status_code = 201 if created else 200
    return saved


@writers.patch("/assortments/{name:code}")
@raises("404 assortment_not_found", "409 assortment_exists", "409 assortment_too_large")
@raises("422 shared_barcode", "422 unknown_skus")
def update_assortment(name: Code, body: schemas.AssortmentUpdate, db: Db, author: CurrentAuthor) -> schemas.Assortment:
    """Add SKUs to an assortment, remove some, or rename it."""
    return assortments.update_assortment(db, author, name=name, body=body)


@writers.delete("/assortments/{name:code}", status_code=204)
@raises("404 assortment_not_found")
def delete_assortment(name: Code, db: Db, author: CurrentAuthor) -> None:
    """Delete an assortment. Its SKUs stay in the catalogue."""
    assortments.delete_assortment(db, author, name=name)


def _tagged(response: Response, sku: schemas.Sku) -> schemas.Sku:
    response.headers["ETag"] = sku.etag
    return sku
