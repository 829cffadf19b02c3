"""A set of real photos as embeddings, which are kept between runs.

A set holds `train/` (store photos), `test/` (queries) and `packshots/`, each with one subfolder a SKU. File names that
share the part before `__` come from one photo.
"""

import hashlib
import random
import sys
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skulens.core.settings import read_settings
from skulens.matching.confidence import Heuristic
from skulens.matching.index.sku_index import Index
from skulens.matching.matcher import Matcher
from skulens.matching.references import Floats, References
from skulens.matching.second_look.appearance import as_records, describe
from skulens.matching.second_look.gallery import Gallery, Probe
from skulens.recognition.fit import fit_matcher
from skulens.recognition.pipeline import recognise
from skulens.recognition.query import Context, Query
from skulens.vision import Bundle, Encoder, read_crop
from skulens.vision.crops import looks_like_packshot
from skulens_training.export.quantisation import quantise
from skulens_worker.steps.bundles import export_built_in


@dataclass(frozen=True, kw_only=True)
class Pictures(References):
    """References with what the second look keeps of them."""

    appearances: NDArray[np.void]

    def read_appearances(self, rows: Collection[int]) -> dict[int, bytes]:
        return {row: self.appearances[row].tobytes() for row in rows}


class Photos:
    def __init__(self, model: str, cache: Path, arithmetic: str = "float32") -> None:
        """`model` is a built-in encoder's name, or a bundle's folder."""
        self.bundle = (
            Bundle.open(model) if Path(model).is_dir() else export_built_in(model, read_settings(), lambda *_: None)
        )
        self._cache = cache
        self._arithmetic = arithmetic

    def quantised(self, folder: Path) -> "Photos":
        """The same model in 8-bit integers, with ranges from 64 of the set's store photos."""
        files = sorted(folder.glob("train/*/[!.]*"))
        chosen = random.Random(0).sample(files, min(len(files), 64))
        crops = [read_crop(file.read_bytes(), self.bundle.input_size) for file in chosen]
        bundle = quantise(self.bundle, crops, self._cache / f"quantised-{folder.name}", lambda _: None)
        return Photos(str(bundle.folder), self._cache) if bundle else sys.exit("The model has no layer to quantise.")

    def read(self, folder: Path, part: str) -> Pictures:
        """With no kind stated. SKUs are numbered in the order of their folders, over all the parts."""
        names = {name: i for i, name in enumerate(sorted({sku.name for sku in folder.glob("*/*") if sku.is_dir()}))}
        files = sorted((folder / part).glob("*/[!.]*")) or sys.exit(f"{folder / part} has no pictures.")
        crops = [read_crop(file.read_bytes(), self.bundle.input_size) for file in files]
        key = hashlib.sha256(self.bundle.sha256.encode() + np.array(crops).tobytes()).hexdigest()
        if not (saved := self._cache / f"{key}-{self._arithmetic}.npy").exists():
            print(f"Embedding {folder / part}", file=sys.stderr)
            self._cache.mkdir(parents=True, exist_ok=True)
            np.save(saved, Encoder(self.bundle, arithmetic=self._arithmetic).embed(crops))
        photos = [
            file.name.partition("__")[0] if "__" in file.name else str(file.relative_to(folder)) for file in files
        ]
        return Pictures(
            appearances=as_records([describe(crop) for crop in crops]),
            vectors=np.load(saved),
            skus=np.array([names[file.parent.name] for file in files]),
            packshot=np.array([looks_like_packshot(crop) for crop in crops]),
            stated=np.zeros(len(files), bool),
            groups=np.array([zlib.crc32(photo.encode()) for photo in photos]),
        )


def together(*parts: Pictures) -> Pictures:
    return Pictures(**{f.name: np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Pictures)})


def fit(references: Pictures, heuristic: Heuristic, unlabelled: Floats | None = None) -> Matcher:
    """Calibrate as the service does. `unlabelled` stands for a dataset of store photos."""
    return fit_matcher(
        references,
        unlabelled=references.vectors[:0] if unlabelled is None else unlabelled,
        heuristic=heuristic,
        appearances=(np.arange(len(references)), references.read_appearances),
    ).matcher


def first_look(matcher: Matcher) -> Matcher:
    return replace(matcher, reranker=None, reranked_confidence=None)


def look_up(matcher: Matcher, references: Pictures, crops: Pictures, precision: float = 0.95) -> Sequence[Query]:
    """Run embedded crops through the service's own pipeline, against an index of `references`."""
    index = Index(crops.vectors.shape[1], matcher.ranker)
    index.update((), index.prepare(np.arange(len(references)), references))
    search = partial(index.search, exact=lambda skus: references[np.isin(references.skus, skus)])
    gallery = matcher.reranker and Gallery(references.read_appearances, matcher.reranker.metric)
    probes = map(Probe, crops.read_appearances(range(len(crops))).values())
    queries = [Query(embedding=vector, probe=probe) for vector, probe in zip(crops.vectors, probes, strict=True)]
    return recognise(queries, Context(search=search, matcher=matcher, gallery=gallery, precision=precision))
