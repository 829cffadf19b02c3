"""Made-up embeddings with the faults of real ones: light and angle outweigh the product, and packshots lie apart."""

import numpy as np

from skulens.matching.index.sku_index import Index
from skulens.matching.references import References, l2_normalise
from skulens.recognition.pipeline import recognise_embeddings
from skulens.recognition.query import Context

DIMENSION = 48


class World:
    def __init__(self, skus=60, seed=0, noise=0.12):
        self.rng, self.noise = np.random.default_rng(seed), noise
        self.common, self.studio, *light = np.linalg.qr(self.rng.normal(size=(DIMENSION, DIMENSION)))[0][:8]
        self.light = np.array(light)
        brands = self.rng.normal(size=(skus, DIMENSION))[np.arange(skus) // 3]
        self.products = l2_normalise(brands + self.rng.normal(size=(skus, DIMENSION)))

    def photos(self, skus):
        light = self.rng.normal(0, 0.6, (len(skus), len(self.light))) @ self.light
        noise = self.rng.normal(0, self.noise, (len(skus), DIMENSION))
        return l2_normalise(3 * self.common + self.products[skus] + light + noise).astype(np.float32)

    def packshots(self, skus):
        noise = self.rng.normal(0, self.noise, (len(skus), DIMENSION))
        return l2_normalise(3 * self.common + self.products[skus] + 2 * self.studio + noise).astype(np.float32)

    def catalogue(self, photographed=(), packshots=(), each=8):
        """Each photo holds crops of several SKUs."""
        in_store, packshots = np.repeat(np.array(photographed, int), each), np.array(packshots, int)
        rows = np.arange(len(in_store) + len(packshots))
        return References(
            vectors=np.concatenate([self.photos(in_store), self.packshots(packshots)]),
            skus=np.concatenate([in_store, packshots]),
            packshot=rows >= len(in_store),
            stated=np.ones(len(rows), bool),
            groups=np.where(rows < len(in_store), rows % each + each * (rows // (4 * each)), -rows - 1),
        )


def index_of(references, ranker):
    """A reference's id is its row."""
    index = Index(references.vectors.shape[1], ranker)
    index.update((), index.prepare(np.arange(len(references)), references))
    return index


def recognised(matcher, references, crops, precision=0.95):
    """A query for each crop, through the whole pipeline."""
    context = Context(search=index_of(references, matcher.ranker).search, matcher=matcher, precision=precision)
    return recognise_embeddings(crops, context)


def plain(vectors, skus=None):
    """Store photos, each from a photo of its own."""
    rows = np.arange(len(vectors))
    return References(
        vectors=vectors, skus=rows * 0 if skus is None else skus, packshot=rows < 0, stated=rows >= 0, groups=rows
    )
