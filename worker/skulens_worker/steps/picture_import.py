"""Importing pictures. A pool of threads reads, decodes and stores them, while the main one embeds and writes them."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, groupby, islice

from skulens.catalogue.edits import Embedding
from skulens.catalogue.pictures import embeddings_of, stored_embeddings
from skulens.catalogue.references import Details, NewReference
from skulens.catalogue.state import Basis, StaleBasis, read_basis
from skulens.core.text import printable
from skulens.imports.contents import Contents
from skulens.imports.entries import Issue, ReadError
from skulens.imports.plan import Plan, StagedReference
from skulens.imports.regions import cut_regions
from skulens.imports.writer import ImportWriter
from skulens.jobs.context import Context, Report, subrange
from skulens.registry.arithmetic import load_encoder
from skulens.storage import content_hash, picture_name
from skulens.vision import ImageError, read_crop
from skulens.vision.crops import Crop, looks_like_packshot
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
    """The import of a plan's pictures. It adds to the plan's issues."""

    def __init__(
        self, context: Context, contents: Contents, plan: Plan, writer: ImportWriter, *, kind: str | None
    ) -> None:
        self._context, self._contents, self._plan = context, contents, plan
        self._writer, self._kind, self._dry_run = writer, kind, writer.is_dry_run
        self._staged = [(path, staged) for path, of_file in plan.pictures.items() for staged in of_file]
        self._done = 0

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
            crops = {each.reference.sha256: each.crop for each in decoded if each.crop is not None}
            embeddings = {each.reference.sha256: each.embedding for each in decoded if each.embedding}
            if encoder and crops:
                embeddings |= embeddings_of(model, encoder(), crops)
            if decoded:
                self._writer.write_references(basis, [(each.staged, each.reference) for each in decoded], embeddings)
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
            return [staged.issue(error) for staged in of_file]
        filename = str(of_file[0].picture.filename)[:100]
        photo = f"{filename} {content_hash(io.BytesIO(content))[:8]}" if regions else None
        parts = [(next(cuts), photo) if staged.picture.region else (content, None) for staged in of_file]
        return [self._decode(model, size, staged, *part) for staged, part in zip(of_file, parts, strict=True)]

    def _decode(
        self, model: str, size: int, staged: StagedReference, content: bytes | ImageError, photo: str | None
    ) -> _Decoded | Issue:
        """Decode and store one picture. `photo` names the photo that it was cut from, if any."""
        if isinstance(content, ImageError):
            return staged.issue(content)
        picture, file = staged.picture, io.BytesIO(content)
        sha256 = content_hash(file)
        with self._context.db.read() as session:
            embedding = stored_embeddings(session, model, [sha256]).get(sha256)
        try:
            crop, file_type = None if embedding else read_crop(file, size), media_type(file)
        except ImageError as error:
            return staged.issue(error)
        if not self._dry_run:
            self._context.files.ensure(picture_name(sha256), file)
        group = picture.group or (photo and printable(photo))
        details = Details(picture.kind or self._kind, group, picture.active_from, picture.active_until)
        studio = looks_like_packshot(crop) if crop is not None else bool(embedding and embedding.studio)
        new = NewReference(sha256, file_type, picture.filename or "", studio, details)
        return _Decoded(staged, new, embedding, crop)
