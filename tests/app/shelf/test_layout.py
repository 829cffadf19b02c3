"""Rows, order and gaps, on shelves whose layout is known because the tests build them."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skulens.shelf import arrange

SIZE = (4_000, 4_000)
PACKS = [(70, 200, 1), (120, 190, 1), (170, 250, 1), (60, 90, 1), (130, 75, 3), (150, 100, 2)]  # width, height, stacked
PITCH = 310  # from one shelf to the next

quickly = settings(max_examples=25)


class Pack(NamedTuple):
    box: tuple[float, float, float, float]
    row: int
    stack: int


def shelf(row, bottom, left, stacks, *, hanging=False, spacing=6):
    """Return the packs of one shelf in reading order. Hanging packs have their tops at one level."""
    packs = []
    for stack, (width, height, stacked) in enumerate(stacks):
        for layer in range(stacked, 0, -1):
            top = bottom - 260 if hanging else bottom - layer * height
            packs.append(Pack((left, top, width, height), row, stack))
        left += width + spacing
    return packs


def stocked(rng, row, bottom, left=1_000, width=1_400, *, hanging=False):
    """Return a full shelf, with two to four facings of each product."""
    kinds = PACKS[:3] if hanging else PACKS
    stacks = [kind for i in rng.integers(len(kinds), size=20) for kind in [kinds[i]] * rng.integers(2, 5)]
    spacing = 30 if hanging else 6
    fitting = (np.cumsum([stack[0] + spacing for stack in stacks]) <= width).sum()
    return shelf(row, bottom, left, stacks[:fitting], hanging=hanging, spacing=spacing)


@st.composite
def bays(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    hanging = draw(st.lists(st.sampled_from([False, False, False, True]), min_size=1, max_size=6))
    return [pack for row, each in enumerate(hanging, 1) for pack in stocked(rng, row, 900 + row * PITCH, hanging=each)]


def boxes_of(packs):
    return np.array([pack.box for pack in packs], float)


def photographed(boxes, roll, turn):
    """Return the boxes that a camera sees which is rolled by some degrees and turned so that the shelves converge."""
    corners = boxes[:, None, :2] + boxes[:, None, 2:] * [(0, 0), (1, 0), (0, 1), (1, 1)] - (1_700, 1_900)
    corners /= 1 + turn * corners[..., :1] / 700
    cos, sin = np.cos(np.radians(roll)), np.sin(np.radians(roll))
    corners = corners @ [(cos, sin), (-sin, cos)] + 2_000
    return np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)])


def gaps_at(layout, box):
    x, y = box[0] + box[2] / 2, box[1] + box[3] / 2
    return [gap.row for gap in layout.gaps if 0 < x - gap.box[0] < gap.box[2] and abs(y - gap.box[1]) < PITCH * 0.8]


def grid(*rows, spacing=6):
    """Return the boxes of equal packs. Each row is a text with a space for an empty place."""
    places = [(column, row) for row, text in enumerate(rows) for column, mark in enumerate(text) if mark != " "]
    return [(20 + (100 + spacing) * column, 20 + 250 * row, 100, 200) for column, row in places]


@quickly
@given(bays())
def test_rows_and_order_are_those_of_the_shelves(packs):
    layout = arrange(boxes_of(packs), SIZE)
    assert layout.rows == [pack.row for pack in packs]
    assert layout.order == list(range(len(packs)))
    assert layout.positions == [layout.rows[: i + 1].count(row) for i, row in enumerate(layout.rows)]


@quickly
@given(bays(), st.floats(-8, 8), st.floats(-0.3, 0.3))
def test_rows_hold_on_a_slanted_photo(packs, roll, turn):
    layout = arrange(photographed(boxes_of(packs), roll, turn), SIZE)
    assert layout.rows == [pack.row for pack in packs]
    assert layout.order == list(range(len(packs)))


@quickly
@given(bays(), st.integers(0, 2**32))
def test_rows_hold_when_boxes_are_inexact(packs, seed):
    boxes = boxes_of(packs)
    boxes += np.random.default_rng(seed).uniform(-0.03, 0.03, boxes.shape) * np.tile(boxes[:, 2:], 2)
    assert arrange(boxes, SIZE).rows == [pack.row for pack in packs]


any_boxes = st.lists(st.tuples(*[st.integers(0, 900)] * 2, *[st.integers(1, 400)] * 2), max_size=40, unique=True)


@quickly
@given(any_boxes, st.randoms(), st.sampled_from([0.25, 8]))
def test_any_boxes_get_a_layout_that_depends_on_neither_their_order_nor_the_resolution(boxes, random, scale):
    layout = arrange(boxes, (1_300, 1_300))
    assert sorted(layout.order) == list(range(len(boxes)))
    assert set(layout.rows) == set(range(1, max(layout.rows, default=0) + 1))
    places = [(layout.rows[i], layout.positions[i]) for i in layout.order]
    assert places == sorted(set(places))
    for gap in layout.gaps:
        assert min(gap.box) >= 0
        assert max(gap.box[0] + gap.box[2], gap.box[1] + gap.box[3]) <= 1_300.1

    shuffled = random.sample(boxes, len(boxes))
    other = arrange(np.reshape(shuffled, (-1, 4)) * scale, (int(1_300 * scale),) * 2)
    assert [shuffled[i] for i in other.order] == [boxes[i] for i in layout.order]
    assert [(other.rows[i], other.positions[i]) for i in other.order] == places
    assert [gap.row for gap in other.gaps] == [gap.row for gap in layout.gaps]


@quickly
@given(bays(), st.randoms(), st.floats(-3, 3), st.floats(-0.2, 0.2))
def test_a_planted_gap_is_found_and_a_full_shelf_has_none_between_its_products(packs, random, roll, turn):
    row = random.choice(packs).row
    own = [pack for pack in packs if pack.row == row]
    inner = [pack for pack in own if 0 < pack.stack < own[-1].stack]
    # The narrowest of its neighbourhood may leave too little room to tell, between two much wider products.
    stack = max(random.sample(inner, 3), key=lambda pack: pack.box[2]).stack
    gone = np.array([(pack.row, pack.stack) == (row, stack) for pack in packs])
    boxes = photographed(boxes_of(packs), roll, turn)
    full, emptied = arrange(boxes, SIZE), arrange(boxes[~gone], SIZE)
    assert all(gap.box[0] > 2_200 for gap in full.gaps)  # only the right ends are ragged
    assert row not in gaps_at(full, boxes[gone][-1])
    assert row in gaps_at(emptied, boxes[gone][-1])


def test_a_gap_is_one_stretch_however_many_products_fit():
    (gap,) = arrange(grid("oo   o", "oooooo"), SIZE).gaps
    assert (gap.row, gap.box) == (1, pytest.approx((226, 20, 324, 200), abs=1))


def test_a_row_has_a_gap_at_its_end_only_where_the_shelves_over_and_under_it_go_on():
    assert [gap.row for gap in arrange(grid("oooooo", " ooo  ", "oooooo"), SIZE).gaps] == [2, 2]
    assert arrange(grid("oooooo", "oooo", "oooo"), SIZE).gaps == []
    assert arrange(grid("oooo", "oooooo", "  oooo"), SIZE).gaps == []


def test_an_upright_is_no_gap_but_room_beside_it_is():
    assert arrange(grid(*["ooo ooo"] * 4), SIZE).gaps == []
    assert [gap.row for gap in arrange(grid("ooo ooo", "oo  ooo", "ooo ooo", "ooo ooo"), SIZE).gaps] == [2]


def test_neither_the_room_above_short_products_nor_that_between_hanging_packs_is_a_gap():
    assert arrange(boxes_of(shelf(1, 900, 50, [PACKS[2], *[PACKS[3]] * 3, PACKS[2]])), SIZE).gaps == []
    assert arrange(grid("oooooo", spacing=90), SIZE).gaps == []
    assert len(arrange(grid("ooo oo", spacing=90), SIZE).gaps) == 1


def test_a_product_that_is_pushed_back_stays_in_its_row_and_fills_its_place():
    boxes = grid("ooooo", "oo oo", "ooooo")
    layout = arrange([*boxes, (240, 265, 84, 140)], SIZE)
    assert (layout.rows[-1], layout.positions[-1], layout.gaps) == (2, 3, [])


def test_an_occupied_place_is_no_gap():
    boxes = grid("o oo o", "oooooo")
    first, second = arrange(boxes, SIZE).gaps
    assert arrange(boxes, SIZE, occupied=[first.box]).gaps == [second]


def test_a_stack_with_a_missed_pack_stays_in_its_row():
    packs = [pack for row in (1, 2) for pack in shelf(row, row * PITCH, 50, [PACKS[4]] * 5)]
    del packs[22]  # the middle of the middle stack
    assert arrange(boxes_of(packs), SIZE).rows == [pack.row for pack in packs]


def test_a_nearly_empty_shelf_is_a_row():
    assert arrange(grid("oooooo", "  o   ", "oooooo"), SIZE).rows == [1] * 6 + [2] + [3] * 6


@quickly
@given(st.integers(0, 2**32), st.integers(-110, 110), st.floats(-5, 5))
def test_the_next_bay_may_have_its_shelves_at_other_heights(seed, step, roll):
    rng = np.random.default_rng(seed)
    packs = [pack for row in range(1, 5) for pack in stocked(rng, row, 900 + row * PITCH, 700, 1_000)]
    packs += [pack for row in range(1, 5) for pack in stocked(rng, row, 900 + row * PITCH + step, 1_720, 1_000)]
    rows = np.array(arrange(photographed(boxes_of(packs), roll, 0), SIZE).rows)
    shelves = np.array([pack.row + 4 * (pack.box[0] > 1_700) for pack in packs])
    numbers = [set(rows[shelves == shelf]) for shelf in range(1, 9)]
    assert all(len(each) == 1 for each in numbers)
    for bay in (numbers[:4], numbers[4:]):
        assert (np.diff([min(each) for each in bay]) > 0).all()


def test_a_bay_with_more_shelves_adds_a_row_and_no_gap():
    left = [pack for row in (1, 2, 3) for pack in shelf(row, 400 * row, 0, [(170, 330, 1)] * 4)]
    right = [pack for row in (1, 2, 3, 4) for pack in shelf(row, 300 * row, 720, [PACKS[1]] * 6)]
    layout = arrange(boxes_of(left + right), SIZE)
    assert layout.rows[len(left) :] == [pack.row for pack in right]
    assert (layout.rows[0], layout.rows[len(left) - 1], layout.gaps) == (1, 4, [])


def test_two_thousand_boxes_are_arranged():
    assert arrange(grid(*["o" * 100] * 20), (11_000, 5_100)).rows == np.repeat(range(1, 21), 100).tolist()


@pytest.mark.parametrize("box", [(0, 0, 0, 5), (0, 0, 5, -1), (np.nan, 0, 5, 5)])
def test_a_box_with_no_area_is_refused(box):
    with pytest.raises(ValueError, match="above 0"):
        arrange([box], SIZE)
