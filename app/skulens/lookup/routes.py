"""The route `POST /v1/lookup`."""

from typing import Annotated

from fastapi.concurrency import run_in_threadpool

from skulens.catalogue.details import add_details
from skulens.core import limits
from skulens.lookup.crops import parse_boxes
from skulens.lookup.schemas import Answer, LookupForm
from skulens.lookup.service import Lookups
from skulens.recognition.live import Live
from skulens.web.callers import Role
from skulens.web.declarations import UNUSABLE_BOX, UNUSABLE_IMAGE, raises
from skulens.web.guard import guarded_router
from skulens.web.state import Counters, Db, Threads, app_state
from skulens.web.uploads import MULTIPART, uploads

router = guarded_router(Role.LOOKUP, tag="lookup", max_bytes=limits.UPLOAD_BYTES, pictures=True)

Current = Annotated[Live, app_state("live")]
Service = Annotated[Lookups, app_state("lookups")]


@router.post("/lookup")
@raises("404 assortment_not_found", "413 too_many_boxes", "422 invalid_boxes", *UNUSABLE_BOX, *UNUSABLE_IMAGE)
@raises("422 image_too_large", "422 too_many_pixels")
async def look_up(
    form: Annotated[LookupForm, MULTIPART], db: Db, lookups: Service, threads: Threads, metrics: Counters
) -> Answer:
    """Name the SKU of each crop, or of each box on one photo."""
    images = uploads(form.images)
    boxes = parse_boxes(form.boxes, images=len(images)) if form.boxes else None
    crops = len(boxes or images)
    answer = await threads.run(crops, lookups.look_up, images, k=form.k, assortment=form.assortment, boxes=boxes)
    if form.details:
        await run_in_threadpool(add_details, db, [match for result in answer.results for match in result.matches])
    for result in answer.results:
        metrics.crops.labels(result.status.value).inc()
    return answer
