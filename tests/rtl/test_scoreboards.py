"""ascend_sim.cocotb without a simulator. The expected codes are worked out from the formats."""

import sys

import numpy as np
import pytest
from cocotb.types import LogicArray

import ascend_sim as sim
from ascend_sim.cocotb import ModelScoreboard, SetScoreboard
from tests.commands import contents
from tests.rtl.simulators import succeed

ONE, TWO, UNSETTLED = 0x3F800000, 0x40000000, 0x47203FFF
HYBRID = {"dtype": "hifloat8", "round_mode": "hybrid", "saturate": False}
RIGHT = [0x08, 0x10, 0x6F]


@pytest.fixture(params=["set", "model"])
def feed(request, tmp_path):
    """Send three casts through either kind of scoreboard, and answer them with `results`."""
    x, folder, dump = [ONE, TWO, UNSETTLED], tmp_path / "set", tmp_path / "dump"

    def through_set(results, **options):
        sim.run("cast", {"x": np.uint32(x).view(np.float32)}, HYBRID, out=folder)
        with SetScoreboard(folder, "cast", dump=dump, **options) as scoreboard:
            assert list(scoreboard.stimulus()) == [{"in_x": code, "in_round_mode": 7, "in_saturate": 0} for code in x]
            return scoreboard, [scoreboard.observe(result) for result in results]

    def through_model(results, **options):
        with ModelScoreboard("cast", {"x": "float32"}, out=folder, dump=dump, **options) as scoreboard:
            assert [scoreboard.expect({"x": code}, **HYBRID) for code in x] == RIGHT
            return scoreboard, [scoreboard.observe(result) for result in results]

    return through_set if request.param == "set" else through_model


def checked(folder):
    return sim.check(folder / "set", folder / "dump")


def test_right_results_pass_in_every_form(feed, tmp_path):
    scoreboard, equal = feed([0x08, LogicArray("00010000"), "XXXX01101111"])
    assert equal == [True, True, True]
    assert scoreboard.report.elements == checked(tmp_path).elements == 3
    assert checked(tmp_path).passed


@pytest.mark.parametrize("wrong", [0x09, LogicArray("0000100X"), LogicArray("Z0001000"), "L0001000"], ids=str)
def test_a_wrong_or_unknown_bit_fails(feed, tmp_path, wrong):
    with pytest.raises(AssertionError, match="FAIL: 3 elements compared"):
        feed([wrong, *RIGHT[1:]])
    report = checked(tmp_path)
    assert (report.exit_code, report.mismatches, report.outputs[0].unknown) == (1, 1, not isinstance(wrong, int))


def test_settled_only_forgives_another_reading_and_nothing_else(feed):
    with pytest.raises(AssertionError, match="1 unsettled"):
        feed([0x08, 0x10, 0x6E])
    scoreboard, equal = feed([0x08, 0x10, 0x6E], settled_only=True)
    assert (scoreboard.report.elements, equal) == (2, [True, True, False])
    for beyond in (0x08, "0110111X"):
        with pytest.raises(AssertionError, match="FAIL"):
            feed([0x08, 0x10, beyond], settled_only=True)


@pytest.mark.parametrize(
    ("results", "reason"), [([], "only 0 of 3"), (RIGHT[:2], "only 2 of 3"), ([*RIGHT, 0], "an extra result, after 3")]
)
def test_a_wrong_number_of_results_fails_and_replaces_an_older_pass(feed, tmp_path, results, reason):
    feed(RIGHT)
    with pytest.raises(AssertionError, match=reason):
        feed(results)
    assert checked(tmp_path).exit_code == 2


@pytest.mark.parametrize("result", [-1, 0x108, "1000", 8.0, None, "0x000008 "], ids=repr)
def test_a_result_that_is_no_code_is_refused(feed, result):
    with pytest.raises(sim.InvalidArgument, match="the result is"):
        feed([result])


def test_a_set_must_be_run_to_its_end(tmp_path):
    sim.run("cast", {"x": np.float32([1, 2])}, HYBRID, out=tmp_path / "set")
    with (
        pytest.raises(AssertionError, match="only 1 of 2"),
        SetScoreboard(tmp_path / "set", "cast", dump=tmp_path / "dump") as scoreboard,
    ):
        scoreboard.observe(0x08 if next(scoreboard.stimulus()) else None)


@pytest.mark.parametrize(("count", "at_least", "reason"), [(0, 0, "nothing was compared"), (2, 3, "only 2 of 3")])
def test_too_little_live_stimulus_fails(tmp_path, count, at_least, reason):
    def send():
        folders = {"out": tmp_path / "set", "dump": tmp_path / "dump"}
        with ModelScoreboard("cast", {"x": "float32"}, at_least=at_least, **folders) as scoreboard:
            for _ in range(count):
                scoreboard.expect({"x": ONE}, **HYBRID)
                scoreboard.observe(0x08)

    with pytest.raises(AssertionError, match=reason):
        send()


def test_the_live_model_packs_scales(tmp_path):
    dtypes, folders = {"scale": "float32", "offset": "float32"}, {"out": tmp_path / "set", "dump": tmp_path / "dump"}
    with ModelScoreboard("trans_quant_param_v2", dtypes, **folders) as scoreboard:
        for offset, field in [(ONE, 1), (TWO, 2)]:
            scoreboard.expect({"scale": ONE | 0x1FFF, "offset": offset})
            scoreboard.observe(1 << 46 | field << 37 | ONE)
    assert scoreboard.report.elements == 2


def test_stimulus_repeats_each_columns_word_and_can_name_the_types(tmp_path):
    inputs = {"acc": np.int32([[1, 2], [3, -1]]), "scale": np.uint64([ONE, TWO])}
    sim.run("fixpipe", inputs, {"dtype": "float16", "relu": True}, out=tmp_path / "set")
    with SetScoreboard(tmp_path / "set", "fixpipe", dump=tmp_path / "dump") as scoreboard:
        sent = list(scoreboard.stimulus(type_ports=True))
        for result in (0x3C00, 0x4400, 0x4200, 0):
            scoreboard.observe(result)
    modes = {"in_relu": 1, "in_saturate": 0, "in_acc_type": 3, "in_y_type": 1, "in_scaled": 1, "in_round_mode": 1}
    pairs = [(1, ONE), (2, TWO), (3, ONE), (0xFFFFFFFF, TWO)]
    assert sent == [{"in_acc": acc, "in_scale": word, **modes} for acc, word in pairs]


def test_misuse_that_could_skip_the_verdict_or_harm_the_set_is_refused(tmp_path):
    folder = sim.run("cast", {"x": np.float32([1])}, HYBRID, out=tmp_path / "set", formats="memh").folder
    before = contents(folder)
    with pytest.raises(sim.InvalidArgument, match="`with` block"):
        next(SetScoreboard(folder, "cast", dump=tmp_path / "dump").stimulus())
    with pytest.raises(sim.InvalidArgument, match="would lie in a vector set"):
        SetScoreboard(folder, "cast", dump=folder)
    with pytest.raises(sim.InvalidArgument, match="no case is of fixpipe"):
        SetScoreboard(folder, "fixpipe", dump=tmp_path / "dump")
    assert contents(folder) == before


def test_arguments_of_the_wrong_type_are_refused_at_once(tmp_path):
    folders = {"out": tmp_path / "set", "dump": tmp_path / "dump"}
    with pytest.raises(sim.InvalidArgument, match="at_least is None"):
        ModelScoreboard("cast", {"x": "float32"}, at_least=None, **folders)
    with (
        pytest.raises(sim.InvalidArgument, match="a mapping with the bits of x"),
        ModelScoreboard("cast", {"x": "float32"}, **folders) as scoreboard,
    ):
        scoreboard.expect(ONE, **HYBRID)


def test_the_module_does_not_import_cocotb():
    assert succeed(sys.executable, "-c", "import sys, ascend_sim.cocotb; print('cocotb' in sys.modules)") == "False\n"


def test_folders_that_cannot_be_written_are_refused_before_the_simulation(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(sim.InvalidFile, match="not replaced"):
        ModelScoreboard("cast", {"x": "float32"}, out=tmp_path, dump=tmp_path.with_name("dump"))
    with pytest.raises(sim.InvalidFile, match="is a file"):
        ModelScoreboard("cast", {"x": "float32"}, out=tmp_path / "set", dump=notes)
