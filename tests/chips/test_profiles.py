import json
from dataclasses import replace

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, CHIPS
from ascend_sim.chips.designs import windowed
from ascend_sim.chips.profiles import chip_from_table, chip_to_table


def load(tmp_path, text):
    (tmp_path / "board.toml").write_text(text, encoding="utf-8")
    return sim.load_chip(tmp_path / "board.toml")


def test_a_profile_changes_only_what_it_names(tmp_path):
    chip = load(
        tmp_path,
        """
        base = "Ascend910B"
        [readings]
        divider = "toward_zero"
        product_rounding = { reading = "Trunc", status = "measured" }
        [accumulators.float16]
        block = 8
        status = "measured"
        """,
    )
    expected = ASCEND910B.with_readings(divider="toward_zero", product_rounding="trunc")
    expected = expected.with_accumulators(float16=sim.AccumulatorDesign(block=8))
    measured = frozenset({"product_rounding", "accumulators.float16"})
    assert chip == replace(expected, name="board", measured=measured, least_fraction_bits={})
    assert chip_from_table(json.loads(json.dumps(chip_to_table(chip)))) == chip


def test_a_name_does_not_depend_on_how_its_accents_are_stored(tmp_path):
    assert load(tmp_path, "name = 'cafe\u0301'").name == "caf\u00e9"


@pytest.mark.parametrize("name", CHIPS)
def test_a_built_in_chip_survives_a_manifest(name):
    assert chip_from_table(json.loads(json.dumps(chip_to_table(CHIPS[name])))) == CHIPS[name]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2", "upgrade"),
        ("format = 2\n[features]\nnovelty = 1", "upgrade"),
        ("format = '1'", "format '1'; allowed: the number 1, without quotes$"),
        ("name = ' '", "name is empty"),
        ("format = true", "format True"),
        ("# nothing", "empty"),
        ("base = 'ascend310'", "ascend950"),
        ("readings = 3", "a table"),
        ("[reading]", "did you mean 'readings'"),
        ("[readings]\ndivder = 'nearest'", "did you mean 'divider'"),
        ("[readings]\ndivider = 'near'", "did you mean 'nearest'"),
        ("[readings]\ndivider = { reading = 'nearest', status = 'sure' }", "assumed, observed, measured"),
        ("[accumulators.float8]\nblock = 0", "accumulators.float8.block is 0"),
        ("[features]\nquant_conv3d = false", "unified_buffer_bytes"),
        ("name = ", "board.toml"),
    ],
)
def test_a_bad_profile_names_its_fault(tmp_path, text, cause):
    with pytest.raises(sim.InvalidFile, match=cause):
        load(tmp_path, text)


def loaded(tmp_path, text):
    (tmp_path / "chip.toml").write_text(text)
    return sim.load_chip(tmp_path / "chip.toml")


def test_a_profile_that_states_no_floor_has_the_lowest(tmp_path):
    """16,385 needs 14 fraction bits."""
    a, b = (np.array(each, sim.dtype("e4m3")) for each in ([[128, 1]], [[128], [1]]))
    texts = 'base = "ascend950"', "[accumulators.float8]\nleast_fraction_bits = 14"
    chips = ["ascend950", *(loaded(tmp_path, text) for text in texts)]
    assert [sim.settled("mmad", a, b, chip=chip)["y"].item() for chip in chips] == [True, False, True]


@pytest.mark.parametrize("value", ["12", "33", '"23"', "true"])
def test_a_floor_out_of_range_is_refused(tmp_path, value):
    with pytest.raises(sim.InvalidArgument, match=r"float8\.least_fraction_bits .*13 to 32"):
        loaded(tmp_path, f"[accumulators.float8]\nleast_fraction_bits = {value}")


@pytest.mark.parametrize(
    ("table", "design", "status"),
    [
        ("", windowed(16), "observed"),
        ('status = "assumed"', windowed(16), "assumed"),
        ("fraction_bits = 25", sim.AccumulatorDesign(block=16, fraction_bits=25), "assumed"),
        ('join = "windowed"\nfraction_bits = 25', windowed(16, 25), "assumed"),
    ],
)
def test_what_a_familys_table_leaves_out(tmp_path, table, design, status):
    chip = loaded(tmp_path, f"[accumulators.float16]\n{table}")
    assert (chip.accumulators.float16, chip.status("accumulators.float16")) == (design, status)


def test_the_910b_is_known_to_clamp_unless_a_profile_says_otherwise(tmp_path):
    stored = 'base = "ascend910b"\n[readings]\ndeqf16_overflow = { reading = "clamp", status = "assumed" }'
    a2 = sim.load_chip("ascend910b")
    chips = [a2, "ascend950", loaded(tmp_path, stored), a2.with_readings(deqf16_overflow="inf")]
    masks = [
        sim.settled("fixpipe", np.int32([[70000]]), np.uint64([0x3F800000]), dtype="float16", chip=c) for c in chips
    ]
    assert [mask["y"].item() for mask in masks] == [True, False, False, False]
