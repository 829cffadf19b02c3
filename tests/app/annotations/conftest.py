import itertools

import pytest

from skulens.annotations import read_annotations
from tests.support.boxes import written


@pytest.fixture
def read(tmp_path):
    """Write files into a new folder, and read it."""
    folders = (tmp_path / str(i) for i in itertools.count())
    return lambda files: read_annotations(written(next(folders), files))
