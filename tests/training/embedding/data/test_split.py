from collections import Counter
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.data.split import hold_out

shares, seeds = st.floats(0.01, 0.9), st.integers(0, 100)


def pictures_of(rows):
    return [
        Picture(Path(str(i)), sku, "train", group, duplicate_id=duplicate_id)
        for i, (sku, group, duplicate_id) in enumerate(rows)
    ]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), shares, seeds)
def test_each_sku_gives_its_share_and_at_least_one_of_three(sizes, share, seed):
    skus = [str(sku) for sku, size in enumerate(sizes) for _ in range(size)]
    pictures = hold_out(pictures_of((sku, None, i) for i, sku in enumerate(skus)), "test", share=share, seed=seed)
    held = Counter(picture.sku for picture in pictures if picture.part == "test")
    expected = [min(max(round(share * size), 1), size - 1) if size >= 3 else 0 for size in sizes]
    assert [held[str(sku)] for sku in range(len(sizes))] == expected


@given(
    st.lists(st.tuples(st.sampled_from([*"abc", None]), st.sampled_from([*"pqrstuvw", None]), st.integers(0, 60))),
    shares,
    seeds,
)
def test_no_group_or_set_of_duplicates_is_parted_and_no_sku_is_emptied(rows, share, seed):
    pictures = hold_out(pictures_of(rows), "val", share=share, seed=seed)
    train, val = ([picture for picture in pictures if picture.part == part] for part in ("train", "val"))
    assert not {p.duplicate_id for p in train} & {p.duplicate_id for p in val}
    assert {p.group for p in train} & {p.group for p in val} <= {None}
    assert {p.sku for p in train} >= {p.sku for p in val} - {None}


def test_photos_are_held_out_whole_and_by_the_seed():
    pictures = pictures_of((str(i % 5), f"photo {i // 10}", i) for i in range(200))
    splits = [hold_out(pictures, "val", share=0.2, seed=seed) for seed in (0, 0, 1)]
    assert Counter(picture.sku for picture in splits[0] if picture.part == "val") == dict.fromkeys("01234", 8)
    assert splits[0] == splits[1] != splits[2]
