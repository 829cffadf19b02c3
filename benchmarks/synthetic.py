"""A large catalogue of synthetic embeddings, written straight into a database.

They have the shape of real ones: a large part in common, a falling spectrum, categories of brands of look-alike SKUs,
changes of light that outweigh the product, packshots that lie apart, and packs with a back unlike their front. Their
appearances are those of a few drawn packages, so the second look takes its usual time and tells nothing.
"""

import numpy as np
from sqlalchemy import insert

from skulens.calibration.service import read_choices
from skulens.catalogue.state import lock_catalogue
from skulens.catalogue.tables import AppearanceRow, EmbeddingRow, ReferenceRow, SkuRow, SkuVersionRow
from skulens.core.database import Database
from skulens.matching.references import Floats, Ids, l2_normalise
from skulens.matching.second_look.appearance import describe
from skulens.registry.builtin_models import DEFAULT
from skulens.vision import packages

DIMENSION = 768
BRAND, CATEGORY = 20, 2_000  # SKUs


class Synthetic:
    """Its SKUs are numbered from 1."""

    def __init__(self, skus: int) -> None:
        self.skus, self._rng = skus, np.random.default_rng(0)
        axes = np.linalg.qr(self._rng.standard_normal((DIMENSION, DIMENSION)))[0]
        self._spectrum = (axes / np.sqrt(np.arange(DIMENSION) + 20)[:, None]).astype(np.float32)
        (self._common, self._studio), self._light = self._directions(2), self._directions(32)
        numbers = np.arange(skus + 1)
        categories = 0.7 * self._directions(skus // CATEGORY + 1)[numbers // CATEGORY]
        self._fronts = categories + 0.7 * self._directions(skus // BRAND + 1)[numbers // BRAND]
        self._fronts += 0.14 * self._directions(skus + 1)
        self._backs = self._directions(skus // 5 + 1)  # of every fifth SKU

    def photos(self, skus: Ids) -> Floats:
        backs = (skus % 5 == 0) & (self._rng.random(len(skus)) < 0.2)
        light = self._rng.normal(0, 0.15, (len(skus), len(self._light))).astype(np.float32) @ self._light
        return self._seen(np.where(backs[:, None], self._backs[skus // 5], self._fronts[skus]) + light)

    def fill(self, db: Database, each: int) -> None:
        """Every other SKU's first reference is a packshot."""
        drawn = [describe(np.asarray(packages.draw(package))) for package in packages.PACKAGES]
        for start in range(1, self.skus + 1, 1_000):
            numbers = np.arange(start, min(start + 1_000, self.skus + 1))
            owners, ids = np.repeat(numbers, each), np.arange(len(numbers) * each) + start * each
            vectors, packshots = self.photos(owners), (ids % each == 0) & (owners % 2 == 0)
            vectors[packshots] = self._seen(self._fronts[owners[packshots]] + self._studio)
            fixed = {"barcodes": [], "labels": {}, "active": True, "search_text": "", "name": "A synthetic product"}
            references = [
                {"id": i, "sku_id": sku, "sha256": f"{i:064x}", "studio": white, "media_type": "", "filename": ""}
                for i, sku, white in zip(ids.tolist(), owners.tolist(), packshots.tolist(), strict=True)
            ]
            embeddings = [
                {"reference_id": i, "model": DEFAULT, "vector": vector.tobytes()}
                for i, vector in zip(ids.tolist(), vectors.astype("<f4"), strict=True)
            ]
            appearances = [{"reference_id": i, "record": drawn[i % 997 % len(drawn)]} for i in ids.tolist()]
            with db.write() as session:
                catalogue = lock_catalogue(session)
                catalogue.version = catalogue.matching_version = 1
                read_choices(session).automatic = False
                session.execute(insert(SkuRow), [{"id": n, "code": str(n), **fixed} for n in numbers.tolist()])
                session.execute(insert(SkuVersionRow), [{"sku_id": n, "version": 1} for n in numbers.tolist()])
                session.execute(insert(ReferenceRow), references)
                session.execute(insert(EmbeddingRow), embeddings)
                session.execute(insert(AppearanceRow), appearances)

    def _seen(self, products: Floats) -> Floats:
        return l2_normalise(2 * self._common + products + 0.7 * self._directions(len(products)))

    def _directions(self, count: int) -> Floats:
        return l2_normalise(self._rng.standard_normal((count, DIMENSION), np.float32) @ self._spectrum)
