import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import flip_bit, perfect_dump


@pytest.fixture
def one_flipped_bit(tmp_path):
    """A real check, in which y[1, 0] is 0x41 (20.0) and not 0x40 (16.0)."""
    x = np.array([[1, 2, 0.5], [16, 224, -1]], np.float32)
    golden = sim.run("cast", {"x": x}, {"dtype": "hifloat8", "saturate": True}, out=tmp_path / "set")
    dump = perfect_dump(golden, tmp_path / "dump")
    flip_bit(dump / "cast/y.bin", byte=3)
    return sim.check(golden.folder, dump)


@pytest.fixture(scope="session")
def smoke_all_wrong(tmp_path_factory):
    """A real check with a mismatch in every output of every operator."""
    folder = tmp_path_factory.mktemp("reports")
    golden = sim.gen("smoke", folder / "set")
    dump = perfect_dump(golden, folder / "dump")
    for file in dump.rglob("*.bin"):
        flip_bit(file)
    return sim.check(golden.folder, dump)
