"""Recognising a finished scan's items again, and finding those that look alike, from their stored embeddings."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.matching.references import Floats
from skulens.recognition.live import Live
from skulens.recognition.query import Context, Query
from skulens.recognition.shelves import recognise_shelf
from skulens.scans.answers import Answer, answer, note_models, read_item_embeddings, store_answers, store_embeddings
from skulens.scans.photos import open_photo
from skulens.scans.schemas import ItemIds
from skulens.scans.service import find_item, find_result, has_photos, items_of, photos_of
from skulens.scans.snapshots import read_catalogue_state, store_catalogue_state
from skulens.scans.summaries import summarise
from skulens.scans.tables import ITEM_IDS, Box, ItemRow, PhotoRow, ScanRow
from skulens.scans.views import show_scan
from skulens.storage import FileStore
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

    def recognise_box(self, photo: PhotoRow, box: Box) -> Answer:
        """Return the answer for a box on a photo."""

        def work(context: Context) -> Answer:
            with decoded(open_photo(self._files, photo)) as picture:
                return answer(recognise_shelf(picture, [box], context), context)[0]

        return self._live.run_on_shelves(work)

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
            context, answers = self._live.run_on_shelves(partial(self._answer, scan, items))
            with self._db.write() as session:
                scan = find_result(session, caller, scan_id, lock=True)
                current, boxes = _uncorrected(session, scan), {item.id: item.box for item in items}
                is_unmoved = all(boxes.get(item.id) == item.box for item in current)
                if is_unmoved and catalogue.version >= scan.taught_version and has_photos(session, scan):
                    store_answers(session, scan, {item: answers[item.id] for item in current})
                    store_catalogue_state(session, scan, catalogue)
                    note_models(scan, context)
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

        def work(context: Context) -> ItemIds:
            matcher = context.first.matcher
            vectors = matcher.ranker.metric.transform(self._embeddings(scan, items, context))
            distances = 1 - vectors @ vectors[own]
            is_alike = distances <= reach * (1 - matcher.cluster_cosine)
            return ItemIds(items=[ids[i] for i in np.argsort(distances) if is_alike[i] and i != own])

        return self._live.run_on_shelves(work)

    def _answer(self, scan: ScanRow, items: Sequence[ItemRow], context: Context) -> tuple[Context, dict[int, Answer]]:
        """Return an answer for each item by its id. The corrected ones are needed too, as the others' neighbours."""
        queries = self._recognise(scan, items, context, self._stored(scan, context))
        return context, {
            item.id: each for item, each in zip(queries, answer([*queries.values()], context), strict=True)
        }

    def _embeddings(self, scan: ScanRow, items: Sequence[ItemRow], context: Context) -> Floats:
        """Return the items' embeddings by the context's first encoder. Any that are lacking are made, and stored."""
        first, stored = context.first, self._stored(scan, context)
        if all(first.model in stored[item.id] for item in items):
            return np.array([stored[item.id][first.model] for item in items])
        queries = self._recognise(scan, items, first, stored)
        self._keep(
            scan, {item: each.embeddings for item, each in queries.items() if each.embeddings.keys() - stored[item.id]}
        )
        if deleted := [item for item in items if item not in queries]:  # with their scan, meanwhile
            raise ITEM_IDS.not_found(ITEM_IDS.show(deleted[0].id))
        return np.array([queries[item].embedding for item in items])

    def _stored(self, scan: ScanRow, context: Context) -> Mapping[int, dict[str, Floats]]:
        with self._db.read() as session:
            return read_item_embeddings(session, scan, context)

    def _recognise(
        self, scan: ScanRow, items: Sequence[ItemRow], context: Context, stored: Mapping[int, dict[str, Floats]]
    ) -> dict[ItemRow, Query]:
        """Run the items through the pipeline again, a photo at a time, with the embeddings that are `stored`."""
        with self._db.read() as session:
            photos = photos_of(session, scan)
        queries = dict[ItemRow, Query]()
        for photo in photos:
            own = [item for item in items if item.photo == photo.number]
            with decoded(open_photo(self._files, photo)) as picture:
                embeddings = [stored[item.id] for item in own]
                found = recognise_shelf(picture, [item.box for item in own], context, embeddings=embeddings)
            queries.update(zip(own, found, strict=True))
        return queries

    def _keep(self, scan: ScanRow, embeddings: dict[ItemRow, dict[str, Floats]]) -> None:
        """Store the embeddings of those items that have been neither moved nor removed meanwhile."""
        with self._db.write() as session:
            if session.get(ScanRow, scan.id, with_for_update=True) and has_photos(session, scan):
                boxes = {item.id: item.box for item in items_of(session, scan)}
                unmoved = {item.id: own for item, own in embeddings.items() if boxes.get(item.id) == item.box}
                store_embeddings(session, unmoved)


def _uncorrected(session: Session, scan: ScanRow) -> list[ItemRow]:
    return [item for item in items_of(session, scan) if not item.corrected]
