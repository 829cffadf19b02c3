import pytest

from skulens_training.engine.seeds import seeded
from tests.support.training import write_split


@pytest.fixture(autouse=True)
def same_draws():
    """torch seeds itself anew in each process, so a layer or a batch that a test makes would differ between runs."""
    with seeded(0):
        yield


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Four SKUs, each with six pictures to train on and four to test with. Tests leave it as it is."""
    return write_split(tmp_path_factory.mktemp("dåta 数据"))
