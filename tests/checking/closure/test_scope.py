"""Coverage merged over sets, scoped to a block, and waived."""

import json

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import command, refusal

OP = "ascend_anti_quant_v2"


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    scale = np.float32([0.3])
    for name, x in (("positive", [1, 77]), ("negative", [-1, -77])):
        sim.run(OP, {"x": np.int8(x), "scale": scale}, {"dst_type": 1}, out=folder / name, name=name)
    return folder / "positive", folder / "negative"


def hit(measured):
    return {name for name, is_hit in measured.operators[OP].bins.items() if is_hit}


def test_sets_are_merged(sets, tmp_path):
    first, second, both = (hit(sim.coverage(each)) for each in (sets[:1], sets[1:], sets))
    assert first != both == first | second
    assert command("coverage", *sets, sets[0], "--json", tmp_path / "c.json").exit_code == 0
    found = json.loads((tmp_path / "c.json").read_text())["operators"][OP]
    assert (found["cases"], found["bins_hit"]) == (2, len(both))


def test_sets_of_two_chips_are_not(sets, tmp_path):
    sim.run("mmad", {"a": np.int8([[1]]), "b": np.int8([[1]])}, out=tmp_path / "other", chip="ascend910b")
    assert "one chip" in refusal("coverage", sets[0], tmp_path / "other")


def test_a_scope_keeps_the_block_s_own_holes_and_no_others(sets):
    whole, scoped = (sim.coverage(sets, **each).operators[OP] for each in ({}, {"case": "pos*"}))
    assert any("bfloat16" in name for name in whole.missed_bins)
    assert not any("bfloat16" in name or "float8" in name for name in scoped.bins)
    assert {"to float16: below half, negative", "to float16: zero, positive"} <= set(scoped.missed_bins)
    assert "ties_away" in scoped.missed_faults
    assert {*scoped.bins, *scoped.bins_out_of_scope} == set(whole.bins)


def test_holes_are_waived_and_a_waived_case_lends_nothing(sets, tmp_path):
    (tmp_path / "w.toml").write_text(
        '[[waiver]]\nbin = ["*bfloat16*", "no such bin"]\nreason = "no bfloat16"\n'
        '[[waiver]]\nfault = "ties_away"\nreason = "proved formally"\n'
        '[[waiver]]\ncase = "negative"\nreason = "fails"\n'
    )
    measured = sim.coverage(sets, waive=tmp_path / "w.toml")
    found = measured.operators[OP]
    assert hit(measured) == hit(sim.coverage(sets[0]))
    assert set(found.waived_bins.values()) == {"no bfloat16"}
    assert not any("bfloat16" in name for name in found.missed_bins)
    assert found.waived_faults == {"ties_away": "proved formally"}
    assert "ties_away" not in measured.missed_faults
    assert [each.covers for each in measured.unused_waivers] == ["bin 'no such bin'"]
    assert "proved formally" in str(measured)
