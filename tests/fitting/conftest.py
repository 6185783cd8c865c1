import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import CHIPS


@pytest.fixture(scope="session")
def sets(tmp_path_factory):
    """The probe set of each built-in chip. No test may change them."""
    return {name: sim.probe(tmp_path_factory.mktemp("probes") / name, chip=name).folder for name in CHIPS}
