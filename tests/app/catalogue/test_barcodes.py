import importlib
import random

import pytest

from skulens.catalogue.barcodes import canonical
from skulens.catalogue.search import searchable


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("04252614", "042100005264"),
        ("0 123450 5", "012000003455"),
        ("01234531", "012300000451"),
        ("01234543", "012340000053"),
        ("01234565", "012345000065"),
        ("00000001234565", "012345000065"),
        ("14252611", "142100005261"),
    ],
)
def test_a_upc_e_is_its_upc_a(short, full):
    assert canonical(short) == canonical(full) == f"00{full}"


def test_an_ean_8_is_not_expanded():
    assert [canonical(each) for each in ("96385074", "11234562")] == ["00000096385074", "00000011234562"]


def test_the_migration_gives_old_skus_the_search_text_of_new_ones():
    migration = importlib.import_module("skulens_migrations.versions.0014_search_without_accents")
    rng = random.Random(0)
    for barcode in (f"{rng.randrange(2 * 10**7):08}" for _ in range(2_000)):
        migrated = set(migration._extended(f"é1\nflatbrød\n{barcode}").split("\n"))
        assert migrated | {barcode.zfill(14)} == {
            *searchable("É1", "FLATBRØD", [barcode]).split("\n"),
            barcode.zfill(14),
        }
