import pytest


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Hypothesis runs all its examples within one test, so each overwrites the files of the one before."""
    return tmp_path_factory.mktemp("fuzz")
