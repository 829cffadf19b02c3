"""A new table and a new kind of stored file, as a later subject would bring them: unowned at first, then declared."""

import io

import pytest
from sqlalchemy import BigInteger, Column, MetaData, Table, Text, insert, select

from skulens.maintenance import doctor
from skulens.maintenance.backups import back_up
from skulens.server.subjects import SUBJECTS
from skulens.storage import content_hash, open_store, picture_name
from skulens.storage.ownership import FileKind, Subject, pictures
from skulens_training.engine.progress import silent
from tests.support.jobs import stored
from tests.support.ownership import unowned_files, unowned_tables
from tests.support.pictures import packshot

NOTES = Table("notes", MetaData(), Column("id", BigInteger), Column("photo", Text), Column("audio", Text))
PHOTO, AUDIO = picture_name(content_hash(io.BytesIO(packshot(1)))), "notes/1.ogg"


@pytest.fixture
def note(api, db, settings):
    api.register("a", packshot(0))
    open_store(settings).put(PHOTO, io.BytesIO(packshot(1)))
    open_store(settings).put(AUDIO, io.BytesIO(b"sound"))
    with db.write() as session:
        NOTES.create(session.connection())
        session.execute(insert(NOTES).values(id=1, photo=PHOTO[3:], audio=AUDIO))


@pytest.fixture
def declared():
    def recordings(session, files):
        return [(name, f"note_{number}") for name, number in session.execute(select(NOTES.c.audio, NOTES.c.id))]

    files = [pictures(NOTES.c.photo, NOTES.c.id, "note_{}".format), FileKind(folder="notes", in_use=recordings)]
    SUBJECTS.append(Subject(files=files))
    yield
    SUBJECTS.pop()


def test_every_table_has_an_owner(db):
    assert unowned_tables(db) == []


@pytest.mark.strays
def test_what_nobody_owns_is_found(note, db, settings):
    assert (unowned_tables(db), sorted(unowned_files(settings))) == (["notes"], sorted([PHOTO, AUDIO]))


def test_the_doctor_keeps_and_checks_what_a_subject_declares(declared, note, settings):
    assert doctor.check_installation(settings, clear=True, deep=True, progress=silent).faults == []
    assert {PHOTO, AUDIO} < set(stored(settings))
    open_store(settings).delete(AUDIO)
    (fault,) = doctor.check_installation(settings, clear=True, deep=True, progress=silent).faults
    assert "note_1 is missing" in fault


def test_a_picture_that_any_subject_names_at_the_last_moment_is_not_cleared(declared, note, db, settings):
    unused = [each for each in open_store(settings).list_files() if each.name == PHOTO]
    assert (len(unused), list(doctor._clear(db, open_store(settings), unused))) == (1, [])


def test_a_backup_takes_the_files_that_a_subject_declares(api, settings, tmp_path):
    open_store(settings).put(AUDIO, io.BytesIO(b"sound"))
    SUBJECTS.append(Subject(files=[FileKind(folder="notes", in_use=lambda *_: [(AUDIO, "note_1")])]))
    try:
        back_up(settings, tmp_path / "backup", silent)
    finally:
        SUBJECTS.pop()
    open_store(settings).delete(AUDIO)
    assert (tmp_path / "backup/files" / AUDIO).read_bytes() == b"sound"
