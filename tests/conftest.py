import pytest
from hypothesis import HealthCheck, settings

import ascend_sim as sim

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=3000)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def bringup(tmp_path_factory):
    return sim.gen("bringup", tmp_path_factory.mktemp("bringup") / "set")


def pytest_generate_tests(metafunc):
    """A test that takes `backend` runs on every backend that this host has."""
    if "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", sim.backends())
