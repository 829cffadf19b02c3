import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageOps

from skulens.matching.assortments import AssortmentPrior, fit_assortment_prior
from skulens.matching.metric import Metric
from skulens.matching.second_look import gallery
from skulens.matching.second_look.alignment import compare
from skulens.matching.second_look.appearance import APPEARANCE, as_records, colours_of, describe
from skulens.matching.second_look.gallery import Gallery, Probe
from skulens.matching.shortlist import Candidate
from tests.support.twins import pack


def described(picture):
    return describe(np.asarray(picture.resize((224, 224))))


def scores(crop, *references):
    return compare(as_records([described(crop)])[0], as_records(list(map(described, references))))


@settings(max_examples=25)
@given(st.tuples(*[st.floats(-0.08, 0.08)] * 4), st.floats(0.6, 1.1))
def test_a_pack_aligns_with_itself_however_it_is_framed_and_lit(edges, light):
    width, height = pack(0).size
    extent = np.add((0, 0, width, height), np.multiply(edges, (width, height) * 2)).tolist()
    view = pack(0).transform((width, height), Image.Transform.EXTENT, extent, Image.Resampling.BICUBIC)
    own, sister, other = scores(ImageEnhance.Brightness(view).enhance(light), pack(0), pack(1), pack(2))
    assert own[0] > 0.8 > 0.5 > other[0]
    assert own[1] > sister[1] + 0.2 > other[1]


def test_a_packshots_white_margin_is_cut_off():
    padded, plain = scores(pack(0), ImageOps.expand(pack(0), (60, 20), "white"), pack(0))
    assert padded[0] > 0.9 * plain[0]


@given(st.integers(1, 70), st.sampled_from([0, 128, 255]), st.booleans())
def test_any_crop_gives_finite_scores(side, level, noisy):
    noise = np.random.default_rng(side).integers(0, 256, (side, side, 3), np.uint8)
    records = as_records([describe(noise if noisy else np.full_like(noise, level)), described(pack(0))])
    assert records.nbytes == 2 * APPEARANCE.itemsize < 9_000
    assert np.isfinite([compare(each, records) for each in records]).all()
    assert np.isfinite(colours_of(records)).all()


def test_a_score_does_not_depend_on_its_company_or_on_the_bounded_cache(monkeypatch):
    monkeypatch.setattr(gallery, "_CACHED", 3)
    stored = {sku: described(pack(sku)) for sku in range(8)}
    shared = Gallery(lambda ids: {each: stored[each] for each in ids if each in stored}, Metric())
    candidates = [Candidate(sku, 0, [sku]) for sku in stored]
    together = shared.score(Probe(stored[0]), candidates)
    assert [shared.score(Probe(stored[0]), [each])[each.sku] for each in candidates] == list(together.values())
    assert len(shared._entries) == 3
    assert shared.score(Probe(stored[0]), [candidates[0], Candidate(9, 0, [99])]) == {}


def test_an_assortment_that_stocks_lookalikes_together_is_a_weaker_prior():
    lookalikes = np.tile(np.arange(200).reshape(-1, 2), (5, 1))

    def fitted(assortments, **counts):
        return fit_assortment_prior(assortments, lookalikes, **{"misplaced": 0, "placed": 0} | counts).weights(0.1)

    assert AssortmentPrior().weights(0.1) == pytest.approx((3, 1 / 9))
    together, apart = (
        fitted(np.array_split(skus, 10)) for skus in (np.arange(200), np.arange(200).reshape(-1, 2).T.ravel())
    )
    assert (together[0] < 1.1, together[1] > 0.9, apart[0] > 8, apart[1] < 0.12) == (True,) * 4
    assert fitted([], placed=5_000)[1] < 0.01 < 0.3 < fitted([], misplaced=2_000, placed=3_000)[1]
