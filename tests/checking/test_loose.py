"""`check OP` and `check_op`."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from safetensors.numpy import save_file

import ascend_sim as sim
from tests.commands import command, contents, flip_bit, refusal
from tests.vectors.placing import fractal_nz, noise

BLOCK = ("check", "dynamic_block_quant", "--in", "x=x.bin:fp16:1x3", "--attr", "dst_type=36")
BOTH = ("--got", "y=y.bin", "--got", "scale=scale.bin")
REPORTS = ("--json", "r.json", "--junit", "r.xml", "--html", "r.html")
TO_INT8 = {"dtype": "int8", "saturate": True}


@pytest.fixture(autouse=True)
def _worked_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.float16([1, -2, 3]).tofile("x.bin")
    np.uint8([0x71, 0xF9, 0x7E]).tofile("y.bin")
    np.uint32([0x3BDB6DB7]).tofile("scale.bin")


def reports():
    suite = ElementTree.parse("r.xml").find("testsuite")
    counts = tuple(int(suite.get(key)) for key in ("tests", "failures", "errors"))
    return json.loads(Path("r.json").read_text()), counts, Path("r.html").read_text()


def test_equal_bits_pass_and_nothing_is_written(tmp_path):
    before = contents(tmp_path)
    result = command(*BLOCK, *BOTH)
    assert result.exit_code == 0
    assert "4 elements" in result.stdout
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["y", "scale"])
def test_one_wrong_bit_in_any_output_fails_in_every_report(name):
    flip_bit(Path(f"{name}.bin"))
    result = command(*BLOCK, *BOTH, *REPORTS)
    report, counts, page = reports()
    assert (result.exit_code, report["elements"], report["mismatches"], counts) == (1, 4, 1, (1, 1, 0))
    assert f"{name}.bin" in result.stdout
    assert "<h1>FAIL</h1>" in page


def test_an_output_with_no_dump_is_not_a_pass_unless_it_is_waived():
    assert "--without scale" in refusal(*BLOCK, "--got", "y=y.bin", *REPORTS)
    report, counts, page = reports()
    assert (report["cases"][0]["not_compared"], counts) == (["scale"], (1, 0, 1))
    assert "<h1>UNDECIDED</h1>" in page
    result = command(*BLOCK, "--got", "y=y.bin", "--without", "scale", *REPORTS)
    assert result.exit_code == 0
    for text in (result.stdout, Path("r.xml").read_text(), Path("r.html").read_text()):
        assert "scale not compared" in text
    flip_bit(Path("y.bin"))
    assert command(*BLOCK, "--got", "y=y.bin", "--without", "scale").exit_code == 1
    assert command(*BLOCK, "--got", "y=y.bin").exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "nothing to compare"),
        ("--without y --without scale", "nothing to compare"),
        ("--got y.bin", "NAME=FILE"),
        ("--got y=", "name is empty"),
        ("--got y=y.bin --got y=y.bin", "twice"),
        ("--got y=y.bin --got scales=scale.bin", "did you mean 'scale'"),
        ("--got y=y.bin --without y", "the outputs that got lacks"),
        ("--got y=gone.bin", "gone.bin: No such file"),
        ("--got y=.", ".: not a regular file"),
        ("--got y=empty.bin", "empty.bin: empty"),
        ("--got y=scale.bin", "scale.bin: too long"),
        ("--got scale=y.bin", "y.bin: too short"),
        ("--got y=y.bin:e5m2", "y.bin: y is float8_e4m3fn [1, 3]"),
        ("--got y=y.bin::3x1", "y.bin: y is float8_e4m3fn [1, 3]"),
        ("--got y=y.bin --layout scale=FRACTAL_NZ", "the tensor of a layout"),
        ("--got y=y.bin:::ND --layout y=FRACTAL_NZ", "both ND and FRACTAL_NZ"),
        ("--got y=y.bin --case a", "--case is for `check SET`"),
        ("--got y=y.bin --repro .", "name another folder"),
    ],
)
def test_bad_arguments_get_one_line_and_leave_no_earlier_pass(arguments, cause):
    Path("empty.bin").touch()
    Path("r.json").write_text('{"verdict": "pass"}')
    message = refusal(*BLOCK, *arguments.split(), "--json", "r.json")
    assert cause in message
    assert message.count("\n") == 1
    assert Path("r.json").read_text() == ""


def test_the_two_forms_of_check_are_not_mixed():
    assert "--in NAME=FILE" in refusal("check", "cast", "--got", "y=y.bin")
    sim.run("cast", {"x": np.float16([1])}, TO_INT8, out="cast")
    assert command("check", "cast").exit_code == 0
    assert "--attr is for `check OP`" in refusal("check", "cast", "--attr", "dtype=int8")
    assert "one --got" in refusal("check", "cast", "--got", "a", "--got", "b")


def test_a_report_cannot_overwrite_a_dump_of_any_name():
    os.rename("y.bin", "y.out")
    assert "the check reads that file" in refusal(*BLOCK, "--got", "y=y.out:e4m3", "--json", "y.out")
    assert Path("y.out").read_bytes() == b"\x71\xf9\x7e"


def test_an_input_cannot_be_its_own_dump():
    """Rounding whole numbers changes no bit, so each of these would pass."""
    x, attrs = np.float32([1, 2]), {"dtype": "float32", "saturate": False}
    np.save("x.npy", x)
    os.symlink("x.npy", "soft.npy")
    os.link("x.npy", "hard.npy")
    save_file({"x": x, "y": x}, "both.safetensors")
    for source, result in [*(("x.npy", f"{name}.npy") for name in ("x", "soft", "hard")), ["both.safetensors#x"] * 2]:
        with pytest.raises(sim.InvalidFile, match="this is the input x"):
            sim.check_op("cast", {"x": source}, attrs, got={"y": result})
    with pytest.raises(sim.InvalidArgument, match="shares its memory"):
        sim.check_op("cast", {"x": x}, attrs, got={"y": x[:]})
    assert sim.check_op("cast", {"x": "both.safetensors#x"}, attrs, got={"y": "both.safetensors#y"}).passed


def test_an_empty_tensor_is_not_a_pass():
    report = sim.check_op("cast", {"x": np.zeros(0, np.float16)}, TO_INT8, got={"y": np.zeros(0, np.int8)})
    assert (report.exit_code, bool(report)) == (2, False)


def test_arrays_are_compared_by_their_bits_and_never_converted():
    def check(y):
        return sim.check_op("cast", {"x": np.float32([[0, 1], [2, 3]])}, dict(TO_INT8, dtype="float16"), got={"y": y})

    y = np.float16([[0, 1], [2, 3]])
    assert all(check(each).passed for each in (y, y.view(np.uint16), y.ravel(), np.asfortranarray(y)))
    assert check(np.float16([[-0.0, 1], [2, 3]])).mismatches == 1
    for bad, cause in [(y.astype(np.float32), "nothing is converted"), (y[0], "shape"), ("gone.bin", "No such file")]:
        with pytest.raises(sim.InvalidArgument, match=cause):
            check(bad)


def test_explain_names_the_fault_and_repro_is_a_set():
    x = np.arange(-40, 40, dtype=np.float16) + 0.5
    np.save("x.npy", x)
    np.trunc(x + np.copysign(0.5, x)).astype(np.int8).tofile("y.bin")
    cast = ("check", "cast", "--in", "x=x.npy", "--attr", "dtype=int8", "--attr", "saturate=true", "--got", "y=y.bin")
    assert command(*cast, "--explain", "--repro", "small", *REPORTS).exit_code == 1
    (case,) = reports()[0]["cases"]
    best = case["explanations"][0]
    assert (case["mismatches"], best["explained"]) == (40, 40)
    assert "away" in best["description"]
    assert sim.open_set("small").cases[0].inputs["x"].size == 1
    assert command("check", "small").exit_code == 0


def test_explain_works_with_one_output_of_two():
    x = np.random.default_rng(0).normal(size=(4, 128)).astype(np.float16)
    y, _ = sim.dynamic_block_quant(x, dst_type=36)
    got = {"y": y.view(np.uint8) & 0x7F}
    report = sim.check_op("dynamic_block_quant", {"x": x}, {"dst_type": 36}, got=got, without="scale", explain=True)
    assert report.cases[0].explanations[0].explained == report.mismatches == np.count_nonzero(x < 0)


def test_settled_only_forgives_an_open_question_and_nothing_else():
    inputs = {"acc": np.int32([[25778475], [1]]), "scale": np.uint64([0x38DE8000])}
    y = sim.fixpipe(**inputs, dtype="float16").view(np.uint16)
    assert sim.settled("fixpipe", *inputs.values(), dtype="float16")["y"].tolist() == [[False], [True]]

    def exit_code(steps, **options):
        got = {"y": (y + np.array(steps)[:, None]).astype(np.uint16)}
        return sim.check_op("fixpipe", inputs, {"dtype": "float16"}, got=got, **options).exit_code

    assert [exit_code([step, 0]) for step in (-1, 1)] == [1, 1]
    assert sorted(exit_code([step, 0], settled_only=True) for step in (-1, 1)) == [0, 1]
    assert exit_code([0, 1], settled_only=True) == 1


def test_the_chip_decides_what_is_allowed():
    assert "ascend910b" in refusal(*BLOCK, *BOTH, "--chip", "ascend910b")


def test_a_tap_is_checked_beside_the_output_and_does_not_stand_for_it():
    ones = np.ones((1, 2, 1, 1, 1), np.int8)
    call = ("quant_conv3d", {"x": ones, "filter": ones, "scale": np.uint64([0x3F800000])})
    attrs = {"dtype": "float16", "strides": [1] * 5}
    report = sim.check_op(*call, attrs, got={"y": np.float16([2]), "acc": np.int32([3])})
    assert {case.name: case.mismatches for case in report.cases} == {"quant_conv3d/acc": 1, "quant_conv3d": 0}
    assert sim.check_op(*call, attrs, got={"acc": np.int32([2])}).exit_code == 2
    assert sim.check_op(*call, attrs, got={"acc": np.int32([2])}, without="y").exit_code == 0


@pytest.mark.parametrize(
    "arguments",
    [
        "--in b=b.bin:int8:35x40 --got y=y.bin --layout b=FRACTAL_NZ --layout y=FRACTAL_NZ",
        "--in b=b.bin:int8:35x40:FRACTAL_NZ --got y=y.bin:::FRACTAL_NZ",
    ],
)
def test_inputs_and_dumps_in_a_layout(arguments):
    a, b = noise((20, 35)).view(np.int8), noise((35, 40)).view(np.int8)
    y = fractal_nz(a.astype(np.int32) @ b, 16, fill=-1)
    np.save("a.npy", a)
    fractal_nz(b, 32, fill=-1).tofile("b.bin")
    y.tofile("y.bin")
    assert command("check", "mmad", "--in", "a=a.npy", *arguments.split()).exit_code == 0
    assert sim.check_op("mmad", {"a": a, "b": b}, got={"y": y}, layouts={"y": "FRACTAL_NZ"}).passed
    flip_bit(Path("y.bin"))
    assert command("check", "mmad", "--in", "a=a.npy", *arguments.split()).exit_code == 1


def test_hex_dumps_take_lanes():
    Path("y.hex").write_text("007ef971\n")
    hex_dump = (*BLOCK, "--got", "y=y.hex", "--without", "scale")
    assert command(*hex_dump, "--lanes", "4").exit_code == 0
    assert command(*hex_dump, "--lanes", "4", "--first-lane", "high").exit_code == 1
    assert command(*hex_dump).exit_code == 2
