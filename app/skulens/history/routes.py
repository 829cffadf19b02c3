"""The routes that list and undo changes, and that merge SKUs."""

from typing import Annotated

from fastapi import Path, Query, Response
from fastapi.concurrency import run_in_threadpool

from skulens.catalogue.pictures import thumbnail_of
from skulens.catalogue.routes import CurrentAuthor, EncoderOf, ThumbnailSize
from skulens.core import limits
from skulens.core.paging import Page
from skulens.history import service
from skulens.history.jobs import UNDO_IMPORT, UndoImport
from skulens.history.merges import merge_skus
from skulens.history.schemas import Change, ChangeQuery, Merged, MergeRequest
from skulens.history.undo import Undoer
from skulens.jobs.routes import awaits_job
from skulens.jobs.schemas import Job
from skulens.jobs.submission import Order, submit
from skulens.web.callers import Role
from skulens.web.declarations import raises
from skulens.web.downloads import file_responses
from skulens.web.guard import guarded_router
from skulens.web.receipts import CurrentReceipt, IdempotencyKey
from skulens.web.state import CurrentCaller, Db, Files, PictureThreads, Threads

router = guarded_router(Role.OPERATOR, tag="history")


@router.get("/changes")
@raises("404 job_not_found")
def list_changes(query: Annotated[ChangeQuery, Query()], db: Db) -> Page[Change]:
    """List the changes to the catalogue, newest first."""
    return service.list_changes(db, query=query)


@router.get("/changes/{id}")
@raises("404 change_not_found")
def get_change(id: str, db: Db) -> Change:
    """Get one change."""
    return service.get_change(db, change_id=id)


@router.post("/changes/{id}/undo")
@raises("404 change_not_found", "404 file_lost", "409 changed_since", "409 nothing_to_undo")
async def undo_change(
    id: str,
    db: Db,
    files: Files,
    encoder_of: EncoderOf,
    author: CurrentAuthor,
    threads: Threads,
    receipt: CurrentReceipt,
) -> Change:
    """Undo a change, all of it or nothing. The answer is the change that this makes, which can be undone in turn."""
    pictures = await run_in_threadpool(service.count_deleted_pictures, db, change_id=id)
    undo = Undoer(db, files, encoder_of, author).undo_change
    return await threads.run(min(max(pictures, 1), limits.IMAGES), undo, id, receipt)


@router.get("/pictures/{sha256}/thumbnail", response_class=Response, responses=file_responses("image/jpeg"))
@raises("404 picture_not_found", "404 file_lost", "422 damaged_image", "422 unsupported_image")
async def get_picture_thumbnail(
    sha256: Annotated[str, Path(pattern="^[0-9a-f]{64}$")],
    db: Db,
    files: Files,
    threads: PictureThreads,
    size: ThumbnailSize = 320,
) -> Response:
    """Get a picture that a change names, even if its reference has been deleted."""
    await run_in_threadpool(service.require_picture, db, sha256)
    headers = {"Cache-Control": "private, max-age=3600"}
    return Response(await threads.run(thumbnail_of, files, sha256, size), media_type="image/jpeg", headers=headers)


@router.post("/imports/{job}/undo", status_code=202)
@raises("409 job_under_way", "409 nothing_to_undo", "409 too_many_jobs")
@awaits_job
def undo_import(job: str, db: Db, caller: CurrentCaller, key: IdempotencyKey = None) -> Job:
    """Undo all that an import did, or that such an undo did. What was changed since stays, in `result.kept`."""
    return submit(db, Order(UNDO_IMPORT, UndoImport(job=job), caller, key))


@router.post("/merges")
@raises("404 sku_not_found", "409 merge_too_large", "409 sku_merged", "409 too_many_references", "422 same_sku")
def create_merge(body: MergeRequest, db: Db, author: CurrentAuthor, receipt: CurrentReceipt) -> Merged:
    """Make two SKUs one. References, barcodes, assortments, planograms and scans follow."""
    return merge_skus(db, author, receipt, body=body)
