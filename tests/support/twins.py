"""A catalogue of near twins: each pair has one embedding, and packs that differ in one small panel."""

import functools

import numpy as np
from PIL import Image, ImageDraw

from skulens.matching.confidence import Heuristic
from skulens.matching.second_look.appearance import describe
from skulens.matching.second_look.gallery import Gallery, Probe
from skulens.recognition.fit import fit_matcher
from skulens.recognition.query import Context, Query
from skulens.vision import packages
from tests.support.embeddings import World, index_of

SKUS = 16
RULE = Heuristic(inverse_temperature=6, unknown_cosine=0.74)


@functools.cache
def pack(sku, flavour=None):
    """SKUs 2n and 2n + 1 are one brand's. A `flavour` is a panel's colour."""
    squares = np.random.default_rng(sku // 2).integers(30, 220, (9, 7, 3), np.uint8)
    picture = Image.fromarray(squares).resize((84, 108), Image.Resampling.NEAREST)
    ImageDraw.Draw(picture).rectangle((20, 56, 64, 84), flavour or ("#b0402a", "#3a8a3a")[sku % 2])
    return picture


def appearance(picture, seed):
    return describe(np.asarray(packages.on_shelf(picture, seed).resize((96, 96))))


class Twins:
    def __init__(self, **options):
        self.world = World(SKUS, noise=0.06)
        self.world.products[1::2] = self.world.products[::2]
        self.references = self.world.catalogue(range(SKUS), each=6)
        self.appearances = [appearance(pack(sku), row) for row, sku in enumerate(self.references.skus.tolist())]
        given = np.arange(len(self.references)), self.read
        self.fit = fit_matcher(self.references, unlabelled=np.empty(0), heuristic=RULE, appearances=given, **options)

    def read(self, rows):
        return {row: self.appearances[row] for row in rows}

    def context(self, read=None):
        matcher = self.fit.matcher
        gallery = Gallery(read or self.read, matcher.reranker.metric)
        return Context(search=index_of(self.references, matcher.ranker).search, matcher=matcher, gallery=gallery)

    def query(self, sku, seed, picture=None, **fields):
        """A new photo of a SKU, or of `picture` with that SKU's embedding."""
        probe = Probe(appearance(picture or pack(sku), 1000 + seed))
        return Query(embedding=self.world.photos([sku])[0], probe=probe, **fields)


@functools.cache
def twins():
    return Twins()
