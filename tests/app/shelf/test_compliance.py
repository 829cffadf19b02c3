"""Shelves against their plans. A row is text: a letter is a sure product, and a space is a gap."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skulens.shelf import arrange
from skulens.shelf.compliance import check
from skulens.shelf.findings import Facing, Product

SIGNS = {"ok": ".", "empty": "E", "wrong": "W", "unsure": "?", "not_visible": "-"}
PLAN = ["AAABBCC", "DDEEEFF", "GGHHIIJ"]


def product(letter):
    """A small letter is an unsure product that may also be Z, and * is one that looks like nothing."""
    if letter == "*":
        return Product(None, False)
    return Product(letter.upper(), letter.isupper(), {letter.upper(), "Z"} if letter.islower() else {letter})


def checked(plan, rows, *, margin=40, unrecognisable="", occupied=()):
    """A row may be a list of stacks, each from its top down. Return the states' signs, and the extra products."""
    letters, boxes = [], []
    for number, row in enumerate(rows):
        for column, stack in enumerate(row):
            for depth, letter in enumerate(reversed(stack.strip())):
                height = 150 if len(stack) == 1 else 70
                letters.append(letter)
                boxes.append([margin + 102 * column, 230 * (number + 1) - height * (depth + 1), 100, height])
    size = 2 * margin + 102 * max(map(len, rows)), 230 * len(rows) + 40
    facings = [
        [
            Facing(None if sku == "_" else sku, len(stack) - 1 - i, sku not in unrecognisable)
            for stack in row
            for i, sku in enumerate(stack)
        ]
        for row in plan
    ]
    products, layout = list(map(product, letters)), arrange(boxes, size)
    found = check(facings, products, boxes, layout, frames=[0, 0, *size], occupied=occupied)
    used = [each.item for row in found.rows for each in row if each.item is not None]
    assert sorted(used + found.extra + found.outside) == list(range(len(boxes)))
    return ["".join(SIGNS[each.state] for each in row) for row in found.rows], "".join(letters[i] for i in found.extra)


@pytest.mark.parametrize(
    ("middle", "states", "extra"),
    [
        ("DDEEEFF", ".......", ""),
        ("DDE EFF", "...E...", ""),
        ("DDEEFF", "....E..", ""),  # the rest has been pushed together
        (" DEEEFF", "E......", ""),
        ("DDEEE  ", ".....EE", ""),
        ("DDEXEFF", "...W...", ""),
        ("DDE*EFF", "...W...", ""),
        ("DDEEXEFF", ".......", "X"),
        ("DDEEEFFX", ".......", "X"),
        ("DFEEEDF", ".W...W.", ""),
        ("EEEEEFF", "WW.....", ""),  # and not two out of view and two of the next bay
        ("XXXXXXX", "WWWWWWW", ""),
        ("DDeEEFF", "..?....", ""),
        ("       ", "EEEEEEE", ""),
    ],
)
def test_a_fault_stays_at_its_own_position(middle, states, extra):
    assert checked(PLAN, [PLAN[0], middle, PLAN[2]]) == ([".......", states, "......."], extra)


def test_a_part_of_the_plan_is_judged_and_the_rest_is_not_visible():
    assert checked(PLAN, ["BBCC", "EEXF"], margin=5) == (["---....", "---..W.", "-------"], "")
    assert checked(PLAN, ["D EE", "GGHH"], margin=5) == (["-------", ".E..---", "....---"], "")


def test_a_gap_counts_although_the_row_runs_out_of_the_photo():
    assert checked(["ABBBB", "CCDDD"], ["AB BB", "CCDDD"], margin=0) == (["..E..", "....."], "")


def test_the_next_bay_and_the_shelves_above_are_no_faults():
    rows = ["PPQQRRSST", "XAAABBCCY", "XDDE EFFY", "XGGHHIIJY"]
    assert checked(PLAN, rows, margin=0) == ([".......", "...E...", "......."], "")


def test_a_row_that_was_not_found_shifts_no_other_and_is_unsure_if_it_holds_something():
    rows = [PLAN[0], " ", PLAN[2]]
    assert checked(PLAN, rows, occupied=[[0, 240, 800, 260]]) == ([".......", "???????", "......."], "")


def test_each_pack_of_a_stack_is_a_position():
    plan = [["AA", "AA", "CB", "D"], "EEFF"]
    assert checked(plan, plan) == (["." * 7, "...."], "")
    assert checked(plan, [["AA", "A ", "CB", "D"], "EEFF"]) == (["..E....", "...."], "")
    assert checked(plan, [["AA", " ", "XB", "D"], "EEFF"]) == (["..EEW..", "...."], "")


def test_what_the_catalogue_cannot_vouch_for_is_unsure():
    assert checked(["AZZB"], ["AxYB"]) == ([".?W."], "")
    assert checked(["ANNB"], ["A*AB"], unrecognisable="N") == ([".??."], "")
    assert checked(["AB"], ["  "]) == (["??"], "")


def test_any_product_may_take_a_free_place():
    assert checked(["A__B"], ["A*XB"]) == (["...."], "")


def test_the_wrong_shelf_is_all_wrong_and_not_out_of_view():
    assert checked(["AAB", "CCD"], ["XXY", "YXX"]) == (["WWW", "WWW"], "")


blocks = st.lists(st.tuples(st.sampled_from("ABCDEF"), st.integers(1, 4)), min_size=1, max_size=5)
plans = st.lists(blocks.map(lambda row: "".join(sku * count for sku, count in row)), min_size=1, max_size=5)
changes = st.tuples(st.sampled_from(["remove", "close up", "add", "replace", "swap"]), st.integers(0, 2**32))


@settings(max_examples=300)
@given(plans, st.lists(changes, max_size=4), st.sampled_from([0, 40, 300]))
def test_any_few_changes_give_no_more_faults_than_were_planted(plan, changes, margin):
    rows, planted = [list(row) for row in plan], 0
    for change, seed in changes:
        rng = np.random.default_rng(seed)
        row, other = (rows[i] for i in rng.integers(len(rows), size=2))
        i, j, sku = rng.integers(len(row)), rng.integers(len(other)), str(rng.choice(list("ABCDEFX")))
        if change == "swap":
            row[i], other[j] = other[j], row[i]
        elif change == "add":
            row.insert(i + rng.integers(2), sku)
        elif change == "close up" and len(row) > 1:
            del row[i]
        else:
            row[i] = sku if change == "replace" else " "
        planted += 2 if change == "swap" else 1
    states, extra = checked(plan, rows, margin=margin)
    assert sum(row.count("E") + row.count("W") for row in states) + len(extra) <= planted
    if not changes:
        assert set("".join(states)) == {"."}


def test_boxes_in_more_rows_than_any_shelf_has_are_not_judged():
    assert checked(["AB"], ["AB"] * 61) == (["??"], "")
