import pytest
from hypothesis import given
from hypothesis import strategies as st

from skulens.core.problems import Invalid
from skulens.lookup.schemas import Match
from skulens.scans.counts import PLAUSIBLE, Tally, count_facings, find_missing, find_warnings
from skulens.scans.photos import clip_box
from skulens.scans.schemas import Item


def item(sku, status="match", *, corrected=False, width=10, **confidences):
    matches = [Match(sku=code, name="", score=0, confidence=each, reference="") for code, each in confidences.items()]
    place = {"id": "", "photo": 0, "box": [0, 0, width, 10], "row": 1, "position": 1, "misplaced": False}
    return Item(**place, sku=sku, name=sku, status=status if sku else "unknown", corrected=corrected, matches=matches)


def missing(*items, unrecognisable="", trusted=True):
    return tuple(map("".join, find_missing(items, "abc", unrecognisable=unrecognisable, trusted=trusted)))


def test_unknown_products_count_against_a_share():
    counts = count_facings([item("b"), item("a", width=30), item("b", "ambiguous"), item(None, width=50)])
    assert [(each.sku, each.facings, each.sure, each.share) for each in counts] == [("b", 2, 1, 0.2), ("a", 1, 1, 0.3)]


def test_a_sku_is_missing_only_if_no_item_may_be_it():
    assert missing(item("a", "ambiguous", a=0.3)) == ("bc", "")
    assert missing(item("a", "ambiguous", a=0.6, b=0.3)) == ("c", "b")
    assert missing(item(None, b=0.3)) == ("ac", "b")
    assert missing(item("a", corrected=True, b=0.9)) == ("bc", "")
    assert missing(item("a", b=0.6 * PLAUSIBLE)) == ("bc", "")
    assert missing(*[item("a", b=0.6 * PLAUSIBLE)] * 2) == ("c", "b")
    assert missing(item("a"), unrecognisable="ab") == ("c", "b")
    assert missing(item("a"), trusted=False) == ("", "bc")


_CONFIDENCES = st.dictionaries(st.sampled_from("abcd"), st.floats(0, 2 * PLAUSIBLE))
_ITEMS = st.builds(
    lambda sku, corrected, width, confidences: item(sku, corrected=corrected, width=width, **confidences),
    *(st.sampled_from([*"abcd", None]), st.booleans(), st.integers(1, 500), _CONFIDENCES),
)


@given(st.lists(_ITEMS, max_size=8), _ITEMS)
def test_each_expected_sku_is_counted_missing_or_unsure_and_another_item_makes_none_missing(items, another):
    counts = count_facings(items)
    counted = "".join(count.sku for count in counts).replace("d", "")
    assert sorted(counted + "".join(missing(*items))) == list("abc")
    assert sum(count.facings for count in counts) == sum(each.sku is not None for each in items)
    assert sum(count.share for count in counts) <= 1.001
    assert set(missing(*items, another)[0]) <= set(missing(*items)[0])


@pytest.mark.parametrize(
    ("tally", "flaws", "empty", "codes"),
    [
        (Tally(0, 0, 0), ["dark", "nothing_found"], True, ["nothing_found", "dark"]),
        (Tally(0, 0, 0), [], False, ["nothing_found"]),
        (Tally(1, 0, 1), ["nothing_found"], False, []),
        (Tally(3, 2, 1), [], True, ["empty_catalogue"]),
        (Tally(3, 3, 1), [], False, ["nothing_recognised"]),
        (Tally(3, 3, 3), [], False, []),
        (Tally(3, 2, 0), ["blurred"], False, ["blurred"]),
    ],
)
def test_warnings_hold_for_the_items_as_they_are_now(tally, flaws, empty, codes):
    assert [each.code for each in find_warnings(tally, dict.fromkeys(flaws, "Why."), empty_catalogue=empty)] == codes


@given(st.lists(st.integers(-40, 120), min_size=4, max_size=4))
def test_a_clipped_box_holds_the_pixels_that_the_box_and_the_photo_share(box):
    def pixels(x, y, width, height):
        return {(i, j) for i in range(x, x + width) for j in range(y, y + height)}

    if shared := pixels(*box) & pixels(0, 0, 80, 60):
        assert pixels(*clip_box(box, (80, 60))) == shared
    else:
        with pytest.raises(Invalid):
            clip_box(box, (80, 60))
