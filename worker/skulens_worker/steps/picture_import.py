"""Importing pictures. A pool of threads reads, decodes and stores them, while the main one embeds and writes them."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, groupby, islice

from sqlalchemy import select

from skulens.catalogue import references
from skulens.catalogue.references import Embedding, NewReference
from skulens.catalogue.state import Basis, StaleBasis, begin_edit, read_basis
from skulens.catalogue.tables import ReferenceRow, SkuRow
from skulens.core.problems import Conflict
from skulens.core.text import printable
from skulens.imports.contents import Contents
from skulens.imports.entries import Issue, ReadError
from skulens.imports.merge import plan_merge
from skulens.imports.plan import Plan, StagedReference
from skulens.imports.regions import cut_regions
from skulens.jobs.context import Context, Report, subrange
from skulens.registry.arithmetic import load_encoder
from skulens.storage import content_hash, picture_name
from skulens.vision import ImageError, read_crop
from skulens.vision.crops import Crop
from skulens.vision.decoder import MAX_BYTES, media_type
from skulens_worker.steps.bundles import ensure_bundle
from skulens_worker.steps.prefetch import read_ahead

_PAGE = 32  # references in a transaction
_BOXES_PER_BATCH = 64  # of one photo
_THREADS = 4  # each may hold a file of the largest size
_DRY_RUN_SIZE = 64  # pixels to which a picture is decoded, just to check it


@dataclass
class _Decoded:
    """A picture that is ready to be written, with either its embedding or the crop to compute that from."""

    staged: StagedReference
    reference: NewReference
    embedding: Embedding | None  # if the catalogue has this very file
    crop: Crop | None  # if not


class PictureImport:
    """The import of a plan's pictures. It adds to the plan's issues, and counts what it writes in `counts`."""

    def __init__(self, context: Context, contents: Contents, plan: Plan, *, kind: str | None, dry_run: bool) -> None:
        self._context, self._contents, self._plan = context, contents, plan
        self._kind, self._dry_run = kind, dry_run
        self.counts = Counter[str]()
        self._staged = [(path, staged) for path, of_file in plan.pictures.items() for staged in of_file]
        self._done = 0
        self._seen = set[tuple[str, str]]()  # in a dry run, each SKU and picture
        self.skus: dict[str, None] = {}  # that have a usable picture, in order

    def run(self, report: Report) -> None:
        """Import every picture. If the basis goes stale, as when another model is activated, go on with a new one."""
        while self._done < len(self._staged):
            with suppress(StaleBasis):
                with self._context.db.read() as session:
                    basis = read_basis(session)
                self._import_remaining(basis, report)

    def _import_remaining(self, basis: Basis, report: Report) -> None:
        model, total = basis.model, len(self._staged)
        start = self._done / total
        bundle = None if self._dry_run else ensure_bundle(self._context, model, subrange(report, start, start))
        # It is loaded on first use, as a repeated import may have nothing to embed.
        encoder = cache(lambda: load_encoder(bundle, self._context.settings)) if bundle else None
        prepare = partial(self._prepare, model, bundle.input_size if bundle else _DRY_RUN_SIZE)
        found = chain.from_iterable(read_ahead(prepare, self._by_file(), threads=_THREADS))
        while page := list(islice(found, _PAGE)):
            report(self._done / total, f"Pictures, {self._done:,} of {total:,}")
            decoded = [each for each in page if isinstance(each, _Decoded)]
            if encoder is None:
                self._count(decoded)
            elif decoded:
                crops = {each.reference.sha256: each.crop for each in decoded if each.crop is not None}
                self._write(basis, decoded, references.embeddings_of(model, encoder(), crops) if crops else {})
            self._plan.issues += [each for each in page if isinstance(each, Issue)]
            self._done += len(page)

    def _by_file(self) -> Iterator[tuple[str, list[StagedReference]]]:
        """Yield each file's path with a batch of the remaining references that come from it."""
        for path, of_file in groupby(self._staged[self._done :], lambda pair: pair[0]):
            while batch := [staged for _, staged in islice(of_file, _BOXES_PER_BATCH)]:
                yield path, batch

    def _prepare(self, model: str, size: int, file: tuple[str, Sequence[StagedReference]]) -> list[_Decoded | Issue]:
        """Read one file, cut out any boxes, and decode each of its references."""
        path, of_file = file
        try:
            content = self._contents.read(path, MAX_BYTES)
            regions = [staged.picture.region for staged in of_file if staged.picture.region]
            cuts = iter(list(cut_regions(content, regions)) if regions else ())
        except (ReadError, ImageError) as error:
            return [_issue(staged, error) for staged in of_file]
        filename = str(of_file[0].picture.filename)[:100]
        photo = f"{filename} {content_hash(io.BytesIO(content))[:8]}" if regions else None
        parts = [(next(cuts), photo) if staged.picture.region else (content, None) for staged in of_file]
        return [self._decode(model, size, staged, *part) for staged, part in zip(of_file, parts, strict=True)]

    def _decode(
        self, model: str, size: int, staged: StagedReference, content: bytes | ImageError, photo: str | None
    ) -> _Decoded | Issue:
        """Decode and store one picture. `photo` names the photo that it was cut from, if any."""
        if isinstance(content, ImageError):
            return _issue(staged, content)
        picture, file = staged.picture, io.BytesIO(content)
        sha256 = content_hash(file)
        with self._context.db.read() as session:
            embedding = references.stored_embeddings(session, model, [sha256]).get(sha256)
        try:
            crop, file_type = None if embedding else read_crop(file, size), media_type(file)
        except ImageError as error:
            return _issue(staged, error)
        if not self._dry_run:
            self._context.files.ensure(picture_name(sha256), file)
        group = picture.group or (photo and printable(photo))
        new = NewReference(sha256, file_type, picture.filename or "", picture.kind or self._kind, group)
        return _Decoded(staged, new, embedding, crop)

    def _write(self, basis: Basis, page: list[_Decoded], embeddings: dict[str, Embedding]) -> None:
        """Write a page of references, and any SKUs that they need, in one transaction."""
        with self._context.claim.writing() as session:
            edit = begin_edit(session, basis)
            merge = plan_merge(session, {each.staged.sku: self._plan.skus[each.staged.sku] for each in page})
            skus, changed = merge.apply(edit), set[SkuRow]()
            for each in page:
                sku, new = skus[each.staged.sku], each.reference
                try:
                    references.check_room(session, sku, [new.sha256])
                except Conflict as error:
                    self._plan.issues.append(_issue(each.staged, error))
                    continue
                row, created = references.put_reference(edit, sku, new, each.embedding or embeddings[new.sha256])
                changed |= {sku} if created or session.is_modified(row) else set()
                self.counts.update(references=1, new_references=int(created))
                self.skus[sku.code] = None
            edit.changed(*changed)
        self.counts.update(new_skus=merge.new)

    def _count(self, page: list[_Decoded]) -> None:
        """Count what `_write` would write, for a dry run."""
        pairs = [(each.staged.sku, each.reference.sha256) for each in page]
        codes, hashes = {code for code, _ in pairs}, {sha256 for _, sha256 in pairs}
        drafts = self._plan.skus
        unlisted = {code: drafts[code] for code in codes - self.skus.keys() if not drafts[code].listed}
        held = select(SkuRow.code, ReferenceRow.sha256).join(ReferenceRow).where(SkuRow.code.in_(codes))
        with self._context.db.read() as session:
            self.counts.update(new_skus=plan_merge(session, unlisted).new)
            rows = session.execute(held.where(ReferenceRow.sha256.in_(hashes)))
            self._seen.update((code, sha256) for code, sha256 in rows)
        self.counts.update(references=len(pairs), new_references=len(set(pairs) - self._seen))
        self._seen.update(pairs)
        self.skus |= {code: None for code, _ in pairs}


def _issue(staged: StagedReference, error: Exception) -> Issue:
    return Issue(staged.location, str(error), staged.picture.path[:300])
