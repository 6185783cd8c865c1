import subprocess
from pathlib import Path

import pytest

import ascend_sim as sim
from tests.tools import require_tool


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("library") / "functions.so"
    source = Path(__file__).with_name("functions.c")
    subprocess.run([require_tool("cc"), "-O1", "-shared", "-fPIC", source, "-o", built], check=True)
    return built


@pytest.fixture(autouse=True)
def _own_folder_and_threads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    sim.set_threads(None)
