import shutil
import subprocess
from pathlib import Path

import pytest

import ascend_sim as sim
from tests.commands import command, refusal
from tests.sweeping.samples import COMMAND, FIRST, LAST, PLANTED, sweep


@pytest.mark.parametrize("function", ["right", "not_thread_safe", "clobbers_x"])
def test_a_right_function_passes(function, library):
    result = command(*COMMAND, "--library", library, "--function", function, "--threads", 4)
    assert result.exit_code == 0
    assert result.output.endswith(f"PASS: {function} against the model, 1,048,576 inputs compared, 0 mismatches\n")


@pytest.mark.parametrize("settled_only", [False, True])
@pytest.mark.parametrize(("function", "got"), [("one_bug", 0x3F80), ("inverts_one", 0xC07E)])
def test_one_wrong_result_is_found(function, got, settled_only, library):
    swept = sweep(library=library, function=function, settled_only=settled_only)
    assert (swept.exit_code, swept.compared, swept.mismatches, swept.settled_mismatches) == (1, 1 << 20, 1, 1)
    assert swept.first == (PLANTED, 0x3F81, got)


def test_a_wrong_top_bit_of_a_scale_word_is_found(library):
    swept = sim.sweep("trans_quant_param_v2", first=FIRST, last=LAST, library=library, function="packs")
    assert (swept.exit_code, swept.mismatches) == (1, 1)
    assert swept.first == (PLANTED, 0x0000_4000_3F81_2000, 0x8000_4000_3F81_2000)
    assert "got 0x800040003F812000" in str(swept)


def test_settled_only_forgives_what_lies_within_bounds_and_no_more(library):
    around_infinity = {"first": 0x7F7FFF00, "last": 0x7F800200, "library": library}
    strict = sweep(function="other_nan", **around_infinity)
    assert strict.exit_code == 1
    assert "unsettled by cast_nan_code; within" in str(strict)
    assert "512 mismatches (0 settled, 512 unsettled and within bounds)" in str(strict)
    assert sweep(function="other_nan", settled_only=True, **around_infinity).exit_code == 0
    beyond = sweep(function="other_nan_and_a_zero", settled_only=True, **around_infinity)
    assert beyond.exit_code == 1
    assert "no open question excuses: input 0x7F800100" in str(beyond)
    assert "512 unsettled, 1 of those out of bounds" in str(beyond)


def test_bounds_alone_are_no_pass(library):
    swept = sweep(first=0x7F800001, last=0x7F800100, library=library, function="other_nan", settled_only=True)
    assert swept.exit_code == 2
    assert "UNDECIDED" in str(swept)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("skips_one", "its result for 0x3F812345 unwritten"),
        ("skips_a_byte", "its result for 0x3F812345 unwritten"),
        ("too_wide", "past the end of y, whose type is uint16_t"),
        ("exits", "exited with status 0 on the inputs 0x3F800000 to"),
        ("dies", "was killed"),
        ("absent", "has no function 'absent'"),
    ],
)
def test_a_broken_function_decides_nothing_and_leaves_no_file(function, message, library, tmp_path):
    (line,) = refusal(*COMMAND, "--library", library, "--function", function, "--settled-only", "-o", "d").splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_what_is_no_library():
    assert "gone.so: No such file" in refusal(*COMMAND, "--library", "gone.so", "--function", "f")
    Path("text.so").write_text("void f() {}")
    assert "text.so: cannot be loaded" in refusal(*COMMAND, "--library", "text.so", "--function", "f")


def test_a_library_that_is_rebuilt_midway_stops_the_sweep(library):
    shutil.copy(library, "copy.so")
    sim.set_threads(1)
    with pytest.raises(sim.InvalidFile, match="not the build with which the sweep began"):
        sweep(
            library="copy.so",
            function="right",
            progress=lambda *_: Path("copy.so").write_bytes(library.read_bytes() + b"\0"),
        )


@pytest.mark.parametrize("link", [["-L.", "-lcore", "-Wl,-rpath,$ORIGIN"], ["./libcore.so"]], ids=["name", "path"])
def test_a_sweep_is_not_resumed_once_a_linked_library_is_rebuilt(library, link):
    shutil.copy(library, "libcore.so")
    wrapper = "void right(void *, void *, long); void wrapped(void *x, void *y, long n) { right(x, y, n); }"
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-xnone", *link, "-o", "wrapper.so"]
    subprocess.run(build, input=wrapper, text=True, check=True)

    def interrupt(*_):
        raise KeyboardInterrupt

    settings = {"library": "wrapper.so", "function": "wrapped", "out": "digests"}
    with pytest.raises(KeyboardInterrupt):
        sweep(**settings, progress=interrupt)
    Path("libcore.so").write_bytes(library.read_bytes() + b"\0")
    with pytest.raises(sim.InvalidFile, match=r"not resumed.*build"):
        sweep(**settings)
    shutil.copy(library, "libcore.so")
    assert sweep(**settings).resumed > 0


def test_what_a_function_prints_stays_off_standard_output(library, capfd):
    assert sweep(library=library, function="prints").exit_code == 0
    assert capfd.readouterr() == ("", "chatter\n")
