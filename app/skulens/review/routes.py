"""The route for feedback, and those under `/v1/review`."""

from typing import Annotated

from fastapi import Query, Response

from skulens.catalogue.schemas import AddedReferences
from skulens.core import limits
from skulens.core.paging import Page
from skulens.lookup.routes import Current
from skulens.review import queue, retention
from skulens.review.feedback import Feedback
from skulens.review.schemas import (
    CropQuery,
    Crops,
    FeedbackAnswer,
    FeedbackForm,
    Group,
    KeptCrop,
    Queue,
    QueueUpdate,
    Resolution,
)
from skulens.web.callers import Role
from skulens.web.declarations import MODEL_NOT_READY, UNUSABLE_BOX, UNUSABLE_IMAGE, raises
from skulens.web.downloads import file_responses
from skulens.web.guard import guarded_router
from skulens.web.receipts import ONCE, CurrentReceipt
from skulens.web.state import CurrentCaller, Db, Threads, app_state
from skulens.web.uploads import MULTIPART

router = guarded_router(Role.OPERATOR, tag="review")
workers = guarded_router(Role.OPERATOR, tag="review", pictures=True)
uploaders = guarded_router(Role.FIELD, tag="review", max_bytes=limits.UPLOAD_BYTES, pictures=True)

FeedbackService = Annotated[Feedback, app_state("feedback")]


@uploaders.post("/feedback", status_code=201, responses={202: {"model": FeedbackAnswer}})
@raises("409 too_many_proposals")
@raises("404 sku_not_found", "409 too_many_skus", "409 too_many_references", *UNUSABLE_IMAGE, *UNUSABLE_BOX)
async def give_feedback(
    form: Annotated[FeedbackForm, MULTIPART],
    feedback: FeedbackService,
    threads: Threads,
    caller: CurrentCaller,
    receipt: CurrentReceipt,
    response: Response,
) -> FeedbackAnswer:
    """Confirm or correct a lookup: its crop becomes a reference of `sku`, and of no other.

    From a field key it is a proposal, which waits in the review queue, and the answer is 202.
    """
    response.status_code = 201 if caller.is_operator else 202
    return await threads.run(1, feedback.on_image, caller, receipt, form)


@router.get("/review")
def get_review_queue(db: Db) -> Queue:
    """Get the queue's settings, and how many crops are waiting."""
    return retention.get_queue(db)


@router.patch("/review")
def update_review_queue(body: QueueUpdate, db: Db) -> Queue:
    """Change the queue's settings. With a `limit` above 0, crops that are not a `match` are kept for review."""
    return retention.update_queue(db, body=body)


@router.get("/review/crops")
@raises(*MODEL_NOT_READY)
def list_review_crops(query: Annotated[CropQuery, Query()], db: Db, live: Current) -> Page[KeptCrop]:
    """List the waiting crops, oldest first."""
    return queue.list_crops(db, live, paging=query)


@router.get("/review/crops/{id}/image", response_class=Response, responses=file_responses("image/jpeg"))
@raises("404 crop_not_found")
def get_review_image(id: str, db: Db) -> Response:
    """Get a waiting crop's picture."""
    (crop,) = queue.read_crops(db, [id])
    return Response(crop.image, media_type="image/jpeg", headers={"X-Content-Type-Options": "nosniff"})


@workers.get("/review/groups")
async def list_review_groups(db: Db, live: Current, threads: Threads) -> Page[Group]:
    """List groups of unknown crops that look alike, the largest first, all on one page."""
    return await threads.run(1, queue.list_groups, db, live)


@workers.post("/review/resolve", status_code=201)
@raises("404 crop_not_found", "404 sku_not_found", "409 crop_resolved", "409 too_many_skus", "409 too_many_references")
async def resolve_crops(
    body: Resolution, feedback: FeedbackService, threads: Threads, caller: CurrentCaller, receipt: CurrentReceipt
) -> AddedReferences:
    """Make kept crops references of one SKU, all or none. With `name`, that can be a new SKU. It is safe to repeat."""
    return await threads.run(len(body.crops), feedback.on_kept, caller, receipt, body)


@router.post("/review/dismiss", status_code=204, dependencies=[ONCE])
@raises("404 crop_not_found")
def dismiss_crops(body: Crops, db: Db) -> None:
    """Delete kept crops."""
    queue.dismiss(db, body.crops)
