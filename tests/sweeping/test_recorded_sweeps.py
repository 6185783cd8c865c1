"""vectors/sweeps.json against today's model. `make sweeps` checks the overall digests."""

import json

import pytest

from ascend_sim.chips.chip import ASCEND950
from ascend_sim.numbers.formats import FLOAT32, format_named
from ascend_sim.operators.cast.operator import round_modes
from tests.benchmarks.exhaustive import CASTS, RECORD, SWEEPS, sample_digests, title

ENTRIES = json.loads(RECORD.read_text())["sweeps"]


def test_every_cast_to_8_bits_and_both_packings_are_recorded():
    targets = [format_named(str(target)) for target in ASCEND950.features.casts["float32"]]
    assert set(CASTS) == {(t.name, mode) for t in targets if t.bits <= 8 for mode in round_modes(FLOAT32, t)}
    assert [(entry["op"], entry["attrs"]) for entry in ENTRIES] == SWEEPS
    assert len({entry["overall"] for entry in ENTRIES}) == len(SWEEPS)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: title(entry["op"], entry["attrs"]))
def test_the_samples_have_not_drifted(entry, backend):
    assert sample_digests(entry["op"], entry["attrs"], backend) == entry["samples"]
