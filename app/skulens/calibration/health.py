"""The catalogue's health: the last fit's findings, without those that have since been put right."""

from typing import Any, TypeVar

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from skulens.calibration.schemas import CatalogueHealth, Confused, Mislabelled, Named, Needy, NextPhoto
from skulens.calibration.service import fit_status, matcher_of
from skulens.calibration.tables import CalibrationRow
from skulens.catalogue.dates import is_active, is_in_date
from skulens.catalogue.duplicates import suggest_merges
from skulens.catalogue.skus import summaries_of
from skulens.catalogue.tables import REFERENCE_IDS, ReferenceRow, SkuRow
from skulens.core.database import Database, count_rows
from skulens.outcomes.service import read_weeks
from skulens.registry.active import active_id

_MAX_LISTED = 1_000  # of the SKUs that have no picture
_HAS_PICTURE = exists().where(ReferenceRow.sku_id == SkuRow.id, is_in_date(ReferenceRow))
_WITHOUT_PICTURES = select(SkuRow.code, SkuRow.name).where(is_active(), ~_HAS_PICTURE)
# The figures that are served as the fit stored them, each with its value where the fit has none.
_FIGURES = {"top1": None, "top5": None, "trials": 0, "packshots": 0, "store_photos": 0}

Finding = TypeVar("Finding", bound=Named)


def get_health(db: Database) -> CatalogueHealth:
    """Return the active model's findings about the catalogue, the SKUs that have no picture, and likely doubles."""
    with db.read() as session:
        model = active_id(session)
        row = session.get(CalibrationRow, model)
        findings = row.findings if row else {}
        needy = _named(session, Needy, findings.get("needy", []))
        unlisted = findings.get("needy_count", 0) - len(findings.get("needy", []))
        merges, merge_count = suggest_merges(session)
        return CatalogueHealth(
            **fit_status(session, model, matcher_of(session, model).usual_confidence),
            **{name: findings.get(name, default) for name, default in _FIGURES.items()},
            need_photos=_without_pictures(session) + needy,
            need_photos_count=count_rows(session, _WITHOUT_PICTURES) + len(needy) + unlisted,
            next_photos=_named(session, NextPhoto, findings.get("next_photos", [])),
            confused=_confused(session, findings.get("confused", [])),
            mislabelled=_mislabelled(session, findings.get("mislabelled", [])),
            merges=merges,
            merge_count=merge_count,
            weeks=read_weeks(session),
        )


def _without_pictures(session: Session) -> list[Needy]:
    rows = session.execute(_WITHOUT_PICTURES.order_by(SkuRow.code).limit(_MAX_LISTED))
    return [Needy(sku=code, name=name, reason="no_pictures", store_photos=0, found=None) for code, name in rows]


def _named(session: Session, schema: type[Finding], findings: list[dict[str, Any]]) -> list[Finding]:
    """Return the findings about SKUs that can still be matched, each with its SKU's code and name."""
    names = _names(session, {each["sku"] for each in findings})
    return [schema(**each | dict(names[each["sku"]])) for each in findings if each["sku"] in names]


def _confused(session: Session, pairs: list[dict[str, Any]]) -> list[Confused]:
    names = _names(session, {sku for pair in pairs for sku in pair["skus"]})
    current = [pair for pair in pairs if names.keys() >= set(pair["skus"])]
    return [Confused(skus=[names[sku] for sku in pair["skus"]], count=pair["count"]) for pair in current]


def _mislabelled(session: Session, findings: list[dict[str, Any]]) -> list[Mislabelled]:
    """Return the suspect references that have been neither moved, confirmed nor deleted since the fit."""
    names = _names(session, {each[key] for each in findings for key in ("sku", "looks_like")})
    suspects = ReferenceRow.id.in_([each["reference"] for each in findings]) & ~ReferenceRow.confirmed
    covers = {each.sku: each.cover for each in summaries_of(session, [name.sku for name in names.values()])}
    owners = dict(session.execute(select(ReferenceRow.id, ReferenceRow.sku_id).where(suspects)).all())

    def show(finding: dict[str, Any]) -> Mislabelled:
        own, other = names[finding["sku"]], names[finding["looks_like"]]
        reference = REFERENCE_IDS.show(finding["reference"])
        return Mislabelled(
            **dict(own),
            reference=reference,
            looks_like=other,
            confidence=round(finding["confidence"], 4),
            cover=None if covers[own.sku] == reference else covers[own.sku],
            looks_like_cover=covers[other.sku],
        )

    return [
        show(each)
        for each in findings
        if owners.get(each["reference"]) == each["sku"] and names.keys() >= {each["sku"], each["looks_like"]}
    ]


def _names(session: Session, sku_ids: set[int]) -> dict[int, Named]:
    """Return the code and name of each of these SKUs that can still be matched, by its id."""
    query = select(SkuRow.id, SkuRow.code, SkuRow.name).where(SkuRow.id.in_(sku_ids), is_active(), _HAS_PICTURE)
    return {sku_id: Named(sku=code, name=name) for sku_id, code, name in session.execute(query)}
