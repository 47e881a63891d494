import pytest

from tests.hardware.workloads import tiny_models


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_models(tmp_path_factory.mktemp("tiny"))
