"""Recognising a finished scan's items again, and finding those that look alike, from their stored embeddings."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.matching.references import Floats, l2_normalise
from skulens.recognition.live import Live
from skulens.recognition.query import Context
from skulens.recognition.shelves import recognise_shelf
from skulens.scans.answers import Answer, answer, store_answers, store_embeddings
from skulens.scans.photos import open_photo
from skulens.scans.schemas import ItemIds
from skulens.scans.service import find_item, find_result, has_photos, items_of, photos_of
from skulens.scans.snapshots import read_catalogue_state, store_catalogue_state
from skulens.scans.summaries import summarise
from skulens.scans.tables import ITEM_IDS, VECTOR_TYPE, Box, ItemEmbeddingRow, ItemRow, PhotoRow, ScanRow
from skulens.scans.views import show_scan
from skulens.storage import FileStore
from skulens.vision.crops import Crop
from skulens.vision.cutouts import cut_out
from skulens.vision.decoder import decoded
from skulens.web.callers import Caller

_REACH_ACROSS_ROWS = 0.6  # of the cosine distance within which two items of one row are look-alikes


class Recogniser:
    """The service that recognises the items of finished scans.

    Its slow work comes before the transaction, which then checks that the items are still as they were.
    """

    def __init__(self, db: Database, files: FileStore, live: Live) -> None:
        self._db = db
        self._files = files
        self._live = live

    def recognise_box(self, photo: PhotoRow, box: Box) -> tuple[str, Answer]:
        """Return the active encoder's id, and its answer for a box on a photo."""

        def work(model: str, context: Context) -> tuple[str, Answer]:
            with decoded(open_photo(self._files, photo)) as picture:
                return model, answer(recognise_shelf(picture, [box], context), context)[0]

        return self._live.run(work)

    def refresh(self, caller: Caller, scan_id: str) -> None:
        """Recognise the uncorrected items again if one of the scan's items has changed the catalogue since they were.

        A scan whose photos are cleared keeps its answers.
        """
        while True:
            with self._db.read() as session:
                scan = find_result(session, caller, scan_id)
                if scan.recognised_version >= scan.taught_version or not has_photos(session, scan):
                    return
                items, catalogue = items_of(session, scan), read_catalogue_state(session, scan.id)
            model, answers = self._live.run(partial(self._answer, scan, items))
            with self._db.write() as session:
                scan = find_result(session, caller, scan_id, lock=True)
                current, boxes = _uncorrected(session, scan), {item.id: item.box for item in items}
                is_unmoved = all(boxes.get(item.id) == item.box for item in current)
                if is_unmoved and catalogue.version >= scan.taught_version and has_photos(session, scan):
                    store_answers(session, scan, model, {item: answers[item.id] for item in current})
                    store_catalogue_state(session, scan, catalogue)
                    scan.model = model
                    summarise(session, scan)

    def lookalikes(self, caller: Caller, *, scan_id: str, item_id: str) -> ItemIds:
        """Return the scan's other items that probably show the same product, the most alike first.

        Facings of one product stand together, so an item on another row must be more alike than one on the same.
        """
        with self._db.read() as session:
            scan = find_result(session, caller, scan_id)
            item, items = find_item(session, scan, item_id), items_of(session, scan)
            rows = {each.id: each.row for each in show_scan(session, scan).items}
        ids, own = [ITEM_IDS.show(each.id) for each in items], items.index(item)
        reach = np.array([1 if rows[each] == rows[item_id] else _REACH_ACROSS_ROWS for each in ids])

        def work(model: str, context: Context) -> ItemIds:
            vectors = context.matcher.ranker.metric.transform(self._embeddings(scan, items, model, context))
            distances = 1 - vectors @ vectors[own]
            is_alike = distances <= reach * (1 - context.matcher.cluster_cosine)
            return ItemIds(items=[ids[i] for i in np.argsort(distances) if is_alike[i] and i != own])

        return self._live.run(work)

    def _answer(
        self, scan: ScanRow, items: Sequence[ItemRow], model: str, context: Context
    ) -> tuple[str, dict[int, Answer]]:
        """Return an answer for each item by its id. The corrected ones are needed too, as the others' neighbours."""
        vectors, answers = self._embeddings(scan, items, model, context), dict[int, Answer]()
        with self._db.read() as session:
            photos = photos_of(session, scan)
        for photo in photos:
            own = [i for i, item in enumerate(items) if item.photo == photo.number]
            with decoded(open_photo(self._files, photo)) as picture:
                queries = recognise_shelf(picture, [items[i].box for i in own], context, embeddings=vectors[own])
            answers |= {items[i].id: each for i, each in zip(own, answer(queries, context), strict=True)}
        return model, answers

    def _embeddings(self, scan: ScanRow, items: Sequence[ItemRow], model: str, context: Context) -> Floats:
        """Return the items' embeddings by `model`. Those that another encoder made are made anew, and stored."""
        assert context.encoder
        query = select(ItemEmbeddingRow.item_id, ItemEmbeddingRow.vector).join(ItemRow)
        with self._db.read() as session:
            stored = session.execute(query.where(ItemRow.scan_id == scan.id, ItemEmbeddingRow.model == model))
            vectors = {item: np.frombuffer(vector, VECTOR_TYPE).astype(np.float32) for item, vector in stored}
            photos = photos_of(session, scan)
        for photo in photos:
            if lacking := [item for item in items if item.photo == photo.number and item.id not in vectors]:
                embeddings = context.encoder.embed(self._cut(photo, [item.box for item in lacking], context))
                self._keep(scan, model, dict(zip(lacking, embeddings, strict=True)))
                vectors |= {item.id: embedding for item, embedding in zip(lacking, embeddings, strict=True)}
        if deleted := [item for item in items if item.id not in vectors]:  # with their scan, meanwhile
            raise ITEM_IDS.not_found(ITEM_IDS.show(deleted[0].id))
        return l2_normalise(np.reshape([vectors[item.id] for item in items], (-1, context.encoder.bundle.dimension)))

    def _keep(self, scan: ScanRow, model: str, embeddings: dict[ItemRow, Floats]) -> None:
        """Store the embeddings of those items that have been neither moved nor removed meanwhile."""
        with self._db.write() as session:
            if session.get(ScanRow, scan.id, with_for_update=True) and has_photos(session, scan):
                boxes = {item.id: item.box for item in items_of(session, scan)}
                unmoved = {item.id: vector for item, vector in embeddings.items() if boxes.get(item.id) == item.box}
                store_embeddings(session, model, unmoved)

    def _cut(self, photo: PhotoRow, boxes: Sequence[Box], context: Context) -> list[Crop]:
        assert context.encoder
        with decoded(open_photo(self._files, photo)) as picture:
            return [cut_out(picture, box, context.encoder.bundle.input_size).crop for box in boxes]


def _uncorrected(session: Session, scan: ScanRow) -> list[ItemRow]:
    return [item for item in items_of(session, scan) if not item.corrected]
