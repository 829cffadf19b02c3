"""The last fit's findings, without those that have since been put right."""

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from skulens.calibration.schemas import CatalogueHealth, Confused, Mislabelled, Named, Needy
from skulens.calibration.service import describe
from skulens.calibration.tables import CalibrationRow
from skulens.catalogue.tables import REFERENCE_IDS, ReferenceRow, SkuRow
from skulens.core.database import Database
from skulens.registry.active import active_id

_WITHOUT_PICTURES = 1_000  # listed


def get_health(db: Database) -> CatalogueHealth:
    with db.read() as session:
        model = active_id(session)
        found = row.findings if (row := session.get(CalibrationRow, model)) else {}
        needy, confused, odd = (found.get(name, []) for name in ("needy", "confused", "mislabelled"))
        wanted = {each["sku"] for each in needy + odd} | {each["looks_like"] for each in odd}
        names = _names(session, wanted.union(*(pair["skus"] for pair in confused)))
        suspects = ReferenceRow.id.in_([each["reference"] for each in odd])
        owners = dict(session.execute(select(ReferenceRow.id, ReferenceRow.sku_id).where(suspects)).all())
        empty = select(SkuRow.code, SkuRow.name).where(SkuRow.active, ~exists().where(ReferenceRow.sku_id == SkuRow.id))
        without = [
            Needy(sku=code, name=name, reason="no_pictures", store_photos=0, found=None)
            for code, name in session.execute(empty.order_by(SkuRow.code).limit(_WITHOUT_PICTURES))
        ]
        still = [Needy(**each | dict(names[each["sku"]])) for each in needy if each["sku"] in names]
        count = session.execute(select(func.count()).select_from(empty.subquery())).scalar_one()
        return CatalogueHealth(
            **describe(session, model),
            top1=found.get("top1"),
            top5=found.get("top5"),
            **{count: found.get(count, 0) for count in ("trials", "packshots", "store_photos")},
            need_photos=without + still,
            need_photos_count=count + found.get("needy_count", 0) - len(needy) + len(still),
            confused=[
                Confused(skus=[names[sku] for sku in pair["skus"]], count=pair["count"])
                for pair in confused
                if names.keys() >= set(pair["skus"])
            ],
            mislabelled=[
                Mislabelled(
                    **dict(names[each["sku"]]),
                    reference=REFERENCE_IDS.show(each["reference"]),
                    looks_like=names[each["looks_like"]],
                    confidence=round(each["confidence"], 4),
                )
                for each in odd
                if owners.get(each["reference"]) == each["sku"] and names.keys() >= {each["sku"], each["looks_like"]}
            ],
        )


def _names(session: Session, skus: set[int]) -> dict[int, Named]:
    """Of those that can still be matched."""
    pictured = exists().where(ReferenceRow.sku_id == SkuRow.id)
    rows = session.execute(
        select(SkuRow.id, SkuRow.code, SkuRow.name).where(SkuRow.id.in_(skus), SkuRow.active, pictured)
    )
    return {number: Named(sku=code, name=name) for number, code, name in rows}
