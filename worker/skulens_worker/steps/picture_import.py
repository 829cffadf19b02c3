"""An import's pictures. Threads read, decode and store them, while this one embeds and writes them by the page."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, groupby, islice

from sqlalchemy import select

from skulens.catalogue.references import (
    Embedding,
    NewReference,
    check_room,
    embeddings_of,
    put_reference,
    stored_embeddings,
)
from skulens.catalogue.state import Basis, StaleBasis, begin_edit, read_basis
from skulens.catalogue.tables import ReferenceRow, SkuRow
from skulens.core.problems import Conflict
from skulens.core.text import printable
from skulens.imports.contents import Contents
from skulens.imports.entries import Issue, ReadError
from skulens.imports.merge import plan_merge
from skulens.imports.plan import Plan, StagedReference
from skulens.imports.regions import cut_regions
from skulens.jobs.context import Context, Report, between
from skulens.registry.arithmetic import load_encoder
from skulens.storage import content_hash, picture_name
from skulens.vision import ImageError, read_crop
from skulens.vision.crops import Crop
from skulens.vision.decoder import MAX_BYTES, media_type
from skulens_worker.steps.bundles import bundle_of
from skulens_worker.steps.prefetch import read_ahead

_PAGE = 32  # references in a transaction
_BOXES_AT_A_TIME = 64  # of one photo
_THREADS = 4  # each may hold a file of the largest size
_CHECKED_AT = 64  # pixels, in a dry run


@dataclass
class _Ready:
    wanted: StagedReference
    reference: NewReference
    embedding: Embedding | None  # if the catalogue has this very file
    crop: Crop | None  # if not


class PictureImport:
    """It adds to the plan's faults, and to `counts`."""

    def __init__(
        self, context: Context, contents: Contents, plan: Plan, counts: Counter[str], *, kind: str | None, dry_run: bool
    ) -> None:
        self._context, self._contents, self._plan, self._counts = context, contents, plan, counts
        self._kind, self._dry_run = kind, dry_run
        self._wanted = [(path, wanted) for path, own in plan.pictures.items() for wanted in own]
        self._done = 0
        self._tried = set[tuple[str, str]]()  # in a dry run, each SKU and picture
        self.skus: dict[str, None] = {}  # that have a usable picture, in order

    def run(self, report: Report) -> None:
        while self._done < len(self._wanted):
            with suppress(StaleBasis):
                with self._context.db.read() as session:
                    basis = read_basis(session)
                self._go_on(basis, report)

    def _go_on(self, basis: Basis, report: Report) -> None:
        model, total = basis.model, len(self._wanted)
        bundle = None if self._dry_run else bundle_of(self._context, model, between(report, *[self._done / total] * 2))
        # Not yet: a repeated import may have nothing to embed.
        encoder = cache(lambda: load_encoder(bundle, self._context.settings)) if bundle else None
        prepare = partial(self._prepare, model, bundle.input_size if bundle else _CHECKED_AT)
        found = chain.from_iterable(read_ahead(prepare, self._by_file(), threads=_THREADS))
        while page := list(islice(found, _PAGE)):
            report(self._done / total, f"Pictures, {self._done:,} of {total:,}")
            ready = [each for each in page if isinstance(each, _Ready)]
            if encoder is None:
                self._count(ready)
            elif ready:
                crops = {each.reference.sha256: each.crop for each in ready if each.crop is not None}
                self._write(basis, ready, embeddings_of(model, encoder(), crops) if crops else {})
            self._plan.issues += [each for each in page if isinstance(each, Issue)]
            self._done += len(page)

    def _by_file(self) -> Iterator[tuple[str, list[StagedReference]]]:
        for path, own in groupby(self._wanted[self._done :], lambda pair: pair[0]):
            while some := [wanted for _, wanted in islice(own, _BOXES_AT_A_TIME)]:
                yield path, some

    def _prepare(self, model: str, size: int, file: tuple[str, Sequence[StagedReference]]) -> list[_Ready | Issue]:
        path, own = file
        try:
            content = self._contents.read(path, MAX_BYTES)
            regions = [wanted.picture.region for wanted in own if wanted.picture.region]
            cuts = iter(list(cut_regions(content, regions)) if regions else ())
        except (ReadError, ImageError) as error:
            return [_fault(wanted, error) for wanted in own]
        photo = f"{own[0].picture.filename}"[:100] + f" {content_hash(io.BytesIO(content))[:8]}" if regions else None
        return [
            self._ready(model, size, wanted, *((next(cuts), photo) if wanted.picture.region else (content, None)))
            for wanted in own
        ]

    def _ready(
        self, model: str, size: int, wanted: StagedReference, content: bytes | ImageError, photo: str | None
    ) -> _Ready | Issue:
        if isinstance(content, ImageError):
            return _fault(wanted, content)
        files, picture, sha256 = self._context.files, wanted.picture, content_hash(file := io.BytesIO(content))
        with self._context.db.read() as session:
            embedding = stored_embeddings(session, model, [sha256]).get(sha256)
        try:
            crop, kind_of_file = None if embedding else read_crop(file, size), media_type(file)
        except ImageError as error:
            return _fault(wanted, error)
        if not self._dry_run:
            files.ensure(picture_name(sha256), file)
        group = picture.group or (photo and printable(photo))
        new = NewReference(sha256, kind_of_file, picture.filename or "", picture.kind or self._kind, group)
        return _Ready(wanted, new, embedding, crop)

    def _write(self, basis: Basis, page: list[_Ready], embeddings: dict[str, Embedding]) -> None:
        with self._context.claim.writing() as session:
            edit = begin_edit(session, basis)
            merge = plan_merge(session, {each.wanted.sku: self._plan.skus[each.wanted.sku] for each in page})
            skus, changed = merge.apply(edit), set[SkuRow]()
            for each in page:
                sku, new = skus[each.wanted.sku], each.reference
                try:
                    check_room(session, sku, [new.sha256])
                except Conflict as error:
                    self._plan.issues.append(_fault(each.wanted, error))
                    continue
                row, created = put_reference(edit, sku, new, each.embedding or embeddings[new.sha256])
                changed |= {sku} if created or session.is_modified(row) else set()
                self._counts.update(references=1, new_references=int(created))
                self.skus[sku.code] = None
            edit.changed(*changed)
        self._counts.update(new_skus=merge.new)

    def _count(self, page: list[_Ready]) -> None:
        """As `_write` would."""
        codes, hashes = {each.wanted.sku for each in page}, {each.reference.sha256 for each in page}
        unlisted = {
            code: self._plan.skus[code] for code in codes - self.skus.keys() if not self._plan.skus[code].listed
        }
        held = select(SkuRow.code, ReferenceRow.sha256).join(ReferenceRow).where(SkuRow.code.in_(codes))
        with self._context.db.read() as session:
            self._counts.update(new_skus=plan_merge(session, unlisted).new)
            self._tried.update(
                (code, sha256) for code, sha256 in session.execute(held.where(ReferenceRow.sha256.in_(hashes)))
            )
        for each in page:
            self._counts.update(
                references=1, new_references=int((pair := (each.wanted.sku, each.reference.sha256)) not in self._tried)
            )
            self._tried.add(pair)
            self.skus[each.wanted.sku] = None


def _fault(wanted: StagedReference, error: Exception) -> Issue:
    return Issue(wanted.location, str(error), wanted.picture.path[:300])
