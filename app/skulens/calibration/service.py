"""Reading and storing a model's fit, and the operator's choices about it. A job does the fitting itself."""

from typing import Any

from sqlalchemy.orm import Session

from skulens.calibration.cascades import cascade_status, lacks_its_draft
from skulens.calibration.schemas import Calibration, CalibrationUpdate, Coverage
from skulens.calibration.tables import CalibrationRow, CalibrationSettingsRow
from skulens.catalogue.dates import next_date
from skulens.catalogue.state import last_matching_change, lock_catalogue
from skulens.core.database import Database, now
from skulens.core.problems import Invalid
from skulens.datasets.schemas import CATALOGUE
from skulens.datasets.service import find_dataset, summary_of
from skulens.matching.confidence import Calibrated, Confidence
from skulens.matching.matcher import MIN_HELD_OUT, MIN_SKUS, Level, Matcher
from skulens.matching.metric import MIN_STORE_PHOTOS
from skulens.registry.active import active_id
from skulens.registry.builtin_models import heuristic_for
from skulens.registry.service import find_model, require_model

_PRECISIONS = (0.8, 0.9, 0.95, 0.98, 0.99)  # whose coverage is shown, beside the chosen one's
_MIN_COVERAGE = 0.15  # the share of known crops matched, below which the operator is warned
_NEEDED = f"{MIN_HELD_OUT} store photos of at least {MIN_SKUS} SKUs, each SKU with pictures from two photos or more"
_NOTES = {
    Level.DEFAULTS: (
        f"The catalogue is too small to fit, so confidence is the encoder's rule of thumb. A fit needs {_NEEDED}. With "
        f"packshots alone, {MIN_STORE_PHOTOS} unlabelled store photos help: "
        "set store_photos, or keep crops for review."
    ),
    Level.CENTRED: (
        "Packshots are compared as store photos would be, but confidence is still a rule of thumb. "
        f"Calibrating it needs {_NEEDED}."
    ),
    Level.FITTED: "The metric and the confidence are fitted to this catalogue, and checked on held-out references.",
}
_NOT_YET = "Nothing has been fitted for this model yet, so confidence is the encoder's rule of thumb."


def read_choices(session: Session) -> CalibrationSettingsRow:
    """Return the one row of the operator's choices."""
    return session.get_one(CalibrationSettingsRow, 1)


def matcher_of(session: Session, model: str) -> Matcher:
    """Return a model's fitted matcher, or its encoder's default one if nothing is fitted."""
    row = session.get(CalibrationRow, model)
    if row and row.level != Level.DEFAULTS:
        return Matcher.from_bytes(row.matcher)
    return Matcher.unfitted(heuristic_for(require_model(session, model).origin.get("encoder")))


def get_calibration(db: Database) -> Calibration:
    """Return the active model's fit, the operator's choices, and the coverage at several precisions."""
    with db.read() as session:
        choices, model = read_choices(session), active_id(session)
        matcher = matcher_of(session, model)
        confidence = matcher.usual_confidence
        threshold = round(confidence.threshold(choices.precision), 4)
        precisions = sorted({*_PRECISIONS, choices.precision})
        fitted = confidence if isinstance(confidence, Calibrated) else None
        coverage = [_coverage(fitted, each) for each in precisions] if fitted else []
        status = fit_status(session, model, confidence)
        return Calibration.from_row(
            choices,
            **status,
            threshold=threshold,
            coverage=coverage,
            cascade_status=cascade_status(session, model),
            second_look=matcher.reranker is not None,
            fitted_stranger_share=fitted and fitted.stranger_share,
            label_noise=fitted and round(fitted.label_noise, 4),
        )


def update_calibration(db: Database, *, body: CalibrationUpdate) -> Calibration:
    """Change the choices that are given, and return the calibration."""
    if body.store_photos == CATALOGUE:
        raise Invalid("invalid_request", "store_photos: the catalogue's own are always used. Name an uploaded dataset.")
    with db.write() as session:
        choices = read_choices(session)
        if body.store_photos:
            dataset = summary_of(session, body.store_photos)
            if dataset.boxes or dataset.created_at is None:
                detail = f"store_photos: {dataset.name} has photos of whole shelves. Name a dataset of crops."
                raise Invalid("invalid_request", detail)
        if body.cascade not in (None, choices.cascade):
            lock_catalogue(session)
            choices.fits = CalibrationSettingsRow.fits + 1  # so that every process reads the fit again
        for name, value in body.model_dump(exclude_unset=True).items():
            setattr(choices, name, value)
    return get_calibration(db)


def fit_status(session: Session, model: str, confidence: Confidence) -> dict[str, Any]:
    """Return the fields that `Calibration` and `CatalogueHealth` share, given the model's current confidence."""
    row = session.get(CalibrationRow, model)
    level = Level(row.level) if row else Level.DEFAULTS
    precision = read_choices(session).precision
    return {
        "model": model,
        "level": level,
        "note": _NOTES[level] if row else _NOT_YET,
        "warning": _warning(confidence, precision) if isinstance(confidence, Calibrated) else None,
        "fitted_at": row and row.created_at,
        "up_to_date": is_up_to_date(session, model),
    }


def _coverage(confidence: Calibrated, precision: float) -> Coverage:
    threshold, _, known, strangers = confidence.operating_point(precision).round(4).tolist()
    return Coverage(precision=precision, threshold=threshold, known_matched=known, strangers_matched=strangers)


def _warning(confidence: Calibrated, precision: float) -> str | None:
    """Return a warning with a remedy if few crops get a match at this precision, and otherwise None."""
    matched = {each: confidence.operating_point(each)[2] for each in (precision, *_PRECISIONS)}
    if matched[precision] >= _MIN_COVERAGE:
        return None
    text = f"At a precision of {100 * precision:g}%, only {matched[precision]:.0%} of your products' crops get a match."
    if lower := max((each for each in _PRECISIONS if matched[each] >= _MIN_COVERAGE), default=None):
        text += f" At {lower:.0%}, {matched[lower]:.0%} would."
    return f"{text} It helps to put mislabelled references right, and to add store photos."


def is_up_to_date(session: Session, model: str) -> bool:
    """Return whether a model's fit has seen the catalogue's last change, its dates and the operator's choices."""
    row = session.get(CalibrationRow, model)
    if row is None:
        return not last_matching_change(session)
    has_share = row.stranger_share == read_choices(session).stranger_share
    has_choices = has_share and sample_holds(session, row) and not lacks_its_draft(session, row)
    date = next_date(session, row.created_at)
    return row.version == last_matching_change(session) and has_choices and (date is None or now() < date)


def sample_holds(session: Session, row: CalibrationRow) -> bool:
    """Return whether a fit's store photos are those that the operator wants. They outlast their dataset."""
    if not read_choices(session).store_photos:
        return not row.sample_of
    return store_photos_file(session) in (None, row.sample_of)


def store_photos_file(session: Session) -> str | None:
    """Return the file of the chosen dataset of store photos, or None if none is chosen or it has been deleted."""
    dataset = find_dataset(session, read_choices(session).store_photos or "")
    return dataset.file if dataset else None


def store_calibration(session: Session, row: CalibrationRow) -> None:
    """Store a fit, unless a stored one has seen more changes. Every process takes it up with its next lookup."""
    lock_catalogue(session)  # so that the model is neither activated nor deleted meanwhile
    old = session.get(CalibrationRow, row.model)
    if find_model(session, row.model) and (old is None or old.version <= row.version):
        unfitted = {row.level, old.level if old else Level.DEFAULTS} == {Level.DEFAULTS}  # so no index need be rebuilt
        if active_id(session) == row.model and not unfitted:
            read_choices(session).fits += 1
        session.merge(row)
