import pytest

from tests.support.training import write_split


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Four SKUs, each with six pictures to train on and four to test with. Tests leave it as it is."""
    return write_split(tmp_path_factory.mktemp("dåta 数据"))
