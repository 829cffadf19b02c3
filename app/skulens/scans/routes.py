"""The route `POST /v1/detect`, and those under `/v1/scans`."""

from functools import partial
from typing import Annotated

from fastapi import Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from skulens.catalogue.details import DETAILS_HELP, add_details
from skulens.core import limits
from skulens.core.database import Database
from skulens.core.paging import Page
from skulens.jobs.schemas import UNFINISHED
from skulens.jobs.waiting import Wait
from skulens.planograms.schemas import Planogram
from skulens.registry.loader import ModelLoader
from skulens.scans import compliance, detection, panoramas, schemas, service
from skulens.scans.compliance_schemas import Compliance, NewPlanogram
from skulens.scans.corrections import Corrections
from skulens.scans.recognition import Recogniser
from skulens.scans.runner import Runner
from skulens.scans.submission import check_form, submit_scan
from skulens.scans.teaching import Teaching
from skulens.vision.decoder import MAX_SIDE
from skulens.web.callers import Role
from skulens.web.declarations import UNUSABLE_BOX, UNUSABLE_IMAGE, raises
from skulens.web.downloads import file_responses, stream_picture
from skulens.web.guard import guarded_router
from skulens.web.openapi import header_references
from skulens.web.receipts import ONCE, CurrentReceipt, IdempotencyKey
from skulens.web.state import CurrentCaller, Db, Files, PictureThreads, Threads, app_state
from skulens.web.uploads import MULTIPART, uploads

router = guarded_router(Role.LOOKUP, tag="scans")
uploaders = guarded_router(Role.LOOKUP, tag="scans", max_bytes=limits.UPLOAD_BYTES, pictures=True)
proposers = guarded_router(Role.FIELD, tag="scans")
operators = guarded_router(Role.OPERATOR, tag="scans")

Models = Annotated[ModelLoader, app_state("models")]
ScanRunner = Annotated[Runner, app_state("scan_runner")]
ScanRecogniser = Annotated[Recogniser, app_state("scan_recogniser")]
ScanCorrections = Annotated[Corrections, app_state("scan_corrections")]
ScanTeaching = Annotated[Teaching, app_state("scan_teaching")]

_PICTURE_HEADERS = {"Cache-Control": "private, max-age=3600", "X-Content-Type-Options": "nosniff"}
_NO_RESULT = ("404 scan_not_found", "409 scan_not_ready")
_NO_PHOTO = ("404 photo_cleared", "404 file_lost")
_NOT_CORRECTED = ("403 forbidden", "404 item_not_found", *_NO_RESULT, *_NO_PHOTO)
_LOCATION = {"headers": header_references("Location")}
_MADE_HELP = "The scan's `created_at`. It only keeps a cache from showing the picture of an earlier scan with this id."
Made = Annotated[str | None, Query(max_length=limits.CODE_LENGTH, description=_MADE_HELP)]


@uploaders.post("/detect")
@raises(*UNUSABLE_IMAGE)
async def detect(
    form: Annotated[schemas.DetectForm, MULTIPART], db: Db, models: Models, threads: Threads
) -> schemas.Detections:
    """Find the products on a photo, without naming them. Nothing is stored."""
    (image,) = uploads([form.image])
    return await threads.run_on_photo(1, detection.detect, db, models, image, min_score=form.min_score)


@uploaders.post("/scans", status_code=202, responses={201: {"model": schemas.Scan, **_LOCATION}, 202: _LOCATION})
@raises("404 scan_not_found", "404 assortment_not_found", "404 planogram_not_found", "409 assortment_too_large")
@raises("413 too_many_boxes", "422 invalid_boxes", "422 too_many_photos", *UNUSABLE_IMAGE, *UNUSABLE_BOX)
async def create_scan(
    form: Annotated[schemas.ScanForm, MULTIPART],
    request: Request,
    response: Response,
    db: Db,
    files: Files,
    caller: CurrentCaller,
    threads: Threads,
    runner: ScanRunner,
    wait: Wait,
    key: IdempotencyKey = None,
) -> schemas.Scan:
    """Scan a shelf. The answer is 202 while the scan waits or runs, and 201 once it has finished."""
    boxes = check_form(form)
    crops = limits.CROPS_IN_A_SCAN * len(form.images) if boxes is None else len(boxes)
    scan = await threads.run_on_photo(crops, submit_scan, db, files, caller, form, boxes=boxes, key=key)
    runner.wake()
    scan = await _detailed(db, await _awaited(request, wait, scan), form.details)
    response.status_code = 202 if scan.state in UNFINISHED else 201
    response.headers["Location"] = f"/v1/scans/{scan.id}"
    return scan


@router.get("/scans")
def list_scans(
    query: Annotated[schemas.ScanQuery, Query()], db: Db, caller: CurrentCaller
) -> Page[schemas.ScanSummary]:
    """List scans without their items, the most recently taken first. A lookup or field key sees only its own."""
    return service.list_scans(db, caller, query=query)


@router.get("/scans/{id}")
@raises("404 scan_not_found")
async def get_scan(
    id: str,
    request: Request,
    db: Db,
    caller: CurrentCaller,
    wait: Wait,
    details: Annotated[bool, Query(description=DETAILS_HELP)] = False,
) -> schemas.Scan:
    """Get a scan, with its items and counts."""
    scan = await run_in_threadpool(service.get_scan, db, caller, scan_id=id)
    return await _detailed(db, await _awaited(request, wait, scan), details)


@router.get("/scans/{id}/compliance")
@raises(*_NO_RESULT, "404 no_planogram")
def get_compliance(id: str, db: Db, caller: CurrentCaller) -> Compliance:
    """Compare a scan with its planogram, and list what to do about its faults."""
    return compliance.get_compliance(db, caller, scan_id=id)


@operators.post("/scans/{id}/planogram", status_code=201)
@raises(*_NO_RESULT, "409 scan_not_confirmed", "409 scan_unsuitable", "409 planogram_exists", "409 too_many_planograms")
@raises("409 too_many_shelves")
def make_planogram(id: str, body: NewPlanogram, db: Db, caller: CurrentCaller, receipt: CurrentReceipt) -> Planogram:
    """Make a new planogram of a confirmed scan."""
    return compliance.make_planogram(db, caller, receipt, scan_id=id, name=body.name)


@router.delete("/scans/{id}", status_code=204)
@raises("403 forbidden", "404 scan_not_found")
def delete_scan(id: str, db: Db, files: Files, caller: CurrentCaller) -> None:
    """Delete a scan with its photos. References that were cut from them stay."""
    service.delete_scan(db, files, caller, scan_id=id)


@router.post("/scans/{id}/retry", status_code=202, dependencies=[ONCE])
@raises("404 scan_not_found", "409 scan_not_retryable")
async def retry_scan(id: str, request: Request, db: Db, caller: CurrentCaller, wait: Wait) -> schemas.Scan:
    """Queue a failed scan again, under the same id."""
    return await _awaited(request, wait, await run_in_threadpool(service.retry_scan, db, caller, scan_id=id))


@router.get("/scans/{id}/photos/{n}", response_class=Response, responses=file_responses("image/jpeg"))
@raises("404 scan_not_found", "404 photo_not_found", *_NO_PHOTO)
async def get_scan_photo(
    id: str,
    n: Annotated[int, Path(ge=0, lt=2**31)],
    db: Db,
    files: Files,
    caller: CurrentCaller,
    threads: PictureThreads,
    size: Annotated[int | None, Query(ge=16, le=MAX_SIDE, description="At most this many pixels a side.")] = None,
    made: Made = None,
) -> Response:
    """Get a scan's photo, from 0, as an upright JPEG with no metadata."""
    photo = await threads.run(service.stream_photo, db, files, caller, scan_id=id, number=n, size=size)
    return stream_picture(*photo, "image/jpeg", _PICTURE_HEADERS)


@router.get("/scans/{id}/panorama", response_class=Response, responses=file_responses("image/jpeg"))
@raises(*_NO_RESULT, *_NO_PHOTO)
async def get_scan_panorama(
    id: str,
    db: Db,
    files: Files,
    caller: CurrentCaller,
    threads: PictureThreads,
    size: Annotated[int, Query(ge=16, le=panoramas.MAX_SIDE, description="At most this many pixels a side.")] = 4096,
    made: Made = None,
) -> Response:
    """Get a finished scan's photos as one straightened picture."""
    content = await threads.run(panoramas.read_panorama, db, files, caller, scan_id=id, size=size)
    return Response(content, media_type="image/jpeg", headers=_PICTURE_HEADERS)


@router.post("/scans/{id}/items", status_code=201)
@raises(*_NOT_CORRECTED, "404 sku_not_found", "404 photo_not_found", "409 photo_cleared", "409 too_many_items")
@raises(*UNUSABLE_BOX)
async def add_scan_item(
    id: str,
    body: schemas.NewItem,
    corrections: ScanCorrections,
    caller: CurrentCaller,
    threads: Threads,
    key: IdempotencyKey = None,
) -> schemas.Item:
    """Add a product that the scan missed."""
    return await threads.run(1, corrections.add_item, caller, scan_id=id, body=body, key=key)


@router.patch("/scans/{id}/items")
@raises(*_NOT_CORRECTED, "404 sku_not_found")
def update_scan_items(
    id: str, body: schemas.ItemsUpdate, corrections: ScanCorrections, caller: CurrentCaller
) -> schemas.Scan:
    """Give several items one SKU, all or none."""
    return corrections.update_items(caller, scan_id=id, body=body)


@router.patch("/scans/{id}/items/{item}")
@raises(*_NOT_CORRECTED, "404 sku_not_found", *UNUSABLE_BOX)
async def update_scan_item(
    id: str, item: str, body: schemas.ItemUpdate, corrections: ScanCorrections, caller: CurrentCaller, threads: Threads
) -> schemas.Item:
    """Correct an item's SKU or box. The counts follow at once."""
    update = partial(corrections.update_item, caller, scan_id=id, item_id=item, body=body)
    return await (threads.run(1, update) if body.box or body.panorama_box else run_in_threadpool(update))


@router.delete("/scans/{id}/items/{item}", status_code=204)
@raises(*_NOT_CORRECTED)
def delete_scan_item(id: str, item: str, corrections: ScanCorrections, caller: CurrentCaller) -> None:
    """Remove an item that is no product, or that counts one twice."""
    corrections.delete_item(caller, scan_id=id, item_id=item)


@router.get("/scans/{id}/items/{item}/lookalikes")
@raises(*_NO_RESULT, *_NO_PHOTO, "404 item_not_found")
async def list_lookalikes(
    id: str, item: str, recogniser: ScanRecogniser, caller: CurrentCaller, threads: Threads
) -> schemas.ItemIds:
    """List the scan's other items that look like this one."""
    return await threads.run(1, recogniser.lookalikes, caller, scan_id=id, item_id=item)


@proposers.post("/scans/{id}/items/{item}/register", status_code=201, responses={202: {"model": schemas.Scan}})
@raises(*_NO_RESULT, *_NO_PHOTO, "404 item_not_found", "404 sku_not_found", "409 too_many_skus")
@raises("409 too_many_proposals", "409 too_many_references", "409 photo_cleared")
async def register_scan_item(
    id: str,
    item: str,
    body: schemas.Registration,
    teaching: ScanTeaching,
    caller: CurrentCaller,
    threads: Threads,
    receipt: CurrentReceipt,
    response: Response,
) -> schemas.Scan:
    """Make an item's box a reference of a SKU, which may be new, and recognise the scan's other items again.

    From a field key it is a proposal, which waits in the review queue, and the answer is 202.
    """
    response.status_code = 201 if caller.is_operator else 202
    return await threads.run(1, teaching.register, caller, receipt, scan_id=id, item_id=item, body=body)


@operators.post("/scans/{id}/confirm")
@raises(*_NO_RESULT, *_NO_PHOTO, "404 sku_not_found", "409 too_many_references", "409 photo_cleared")
async def confirm_scan(
    id: str, teaching: ScanTeaching, caller: CurrentCaller, threads: Threads, receipt: CurrentReceipt
) -> schemas.Scan:
    """Vouch for a scan: its corrected items become references, and its boxes teach the detector."""
    return await threads.run_on_photo(1, teaching.confirm, caller, receipt, scan_id=id)


async def _detailed(db: Database, scan: schemas.Scan, details: bool) -> schemas.Scan:
    """Return a scan, with its SKUs' labels and barcodes if they are asked for."""
    if details:
        await run_in_threadpool(
            add_details, db, [*scan.counts, *(each for item in scan.items for each in item.matches)]
        )
    return scan


async def _awaited(request: Request, wait: Wait, scan: schemas.Scan) -> schemas.Scan:
    """Return a scan as it is after the wait that the request prefers."""
    read = partial(service.get_scan, request.app.state.database, request.state.caller, scan_id=scan.id)
    return await wait.until_finished(request.app.state.scan_waiters, scan, read)
