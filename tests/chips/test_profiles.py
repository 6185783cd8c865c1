import json
from dataclasses import replace

import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, CHIPS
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
    assert chip == replace(expected, name="board", measured=frozenset({"product_rounding", "accumulators.float16"}))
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
        ("[readings]\ndivider = { reading = 'nearest', status = 'sure' }", "assumed, measured"),
        ("[accumulators.float8]\nblock = 0", "accumulators.float8.block is 0"),
        ("[features]\nquant_conv3d = false", "unified_buffer_bytes"),
        ("name = ", "board.toml"),
    ],
)
def test_a_bad_profile_names_its_fault(tmp_path, text, cause):
    with pytest.raises(sim.InvalidFile, match=cause):
        load(tmp_path, text)
