import json
import shutil

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import command, flip_bit, perfect_dump, refusal


@pytest.fixture
def golden(tmp_path):
    x = np.array([[1, 2, 0.5], [16, 224, -1]], np.float32)
    return sim.run("cast", {"x": x}, {"dtype": "hifloat8", "saturate": True}, out=tmp_path / "set", formats="npy")


@pytest.fixture
def dump(golden, tmp_path):
    return perfect_dump(golden, tmp_path / "dump")


def edit_manifest(golden, change):
    path = golden.folder / "manifest.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def test_a_dump_of_the_documented_codes_passes_and_says_how_much_was_compared(golden, dump):
    (dump / "cast/y.bin").write_bytes(bytes([0x08, 0x10, 0x18, 0x40, 0x4F, 0x88]))
    result = command("check", golden.folder, "--got", dump)
    assert result.exit_code == 0
    assert "PASS: 6 elements compared exactly" in result.output


def test_every_single_flipped_bit_is_found(golden, dump):
    for byte, bit in np.ndindex(6, 8):
        flip_bit(dump / "cast/y.bin", byte, bit)
        report = sim.check(golden.folder, dump)
        assert (report.exit_code, report.mismatches, bool(report)) == (1, 1, False)
        assert report.cases[0].outputs[0].first[0].index == divmod(byte, 3)
        flip_bit(dump / "cast/y.bin", byte, bit)


def test_a_mismatch_shows_index_input_and_both_results(golden, dump):
    flip_bit(dump / "cast/y.bin", byte=3)
    result = command("check", golden.folder, "--got", dump)
    assert result.exit_code == 1
    for part in ("y[1, 0]", "expected 0x40 (16.0)", "got 0x41 (20.0)", "0x41800000 (16.0)"):
        assert part in result.output


@pytest.mark.parametrize(("size", "cause"), [(None, "missing"), (0, "empty"), (5, "too short"), (7, "too long")])
def test_a_dump_of_the_wrong_size_decides_nothing(golden, dump, size, cause):
    path = dump / "cast/y.bin"
    data = path.read_bytes() + b"\0"
    path.unlink()
    if size is not None:
        path.write_bytes(data[:size])
    assert f"{path}: {cause}" in refusal("check", golden.folder, "--got", dump)


def test_a_missing_output_outranks_a_mismatch_in_another(tmp_path):
    x = np.arange(1, 9, dtype=np.float16).reshape(2, 4)
    golden = sim.run("dynamic_block_quant", {"x": x}, out=tmp_path / "set")
    dump = perfect_dump(golden, tmp_path / "dump")
    flip_bit(dump / "dynamic_block_quant/y.bin")
    (dump / "dynamic_block_quant/scale.bin").unlink()
    report = sim.check(golden.folder, dump)
    assert (report.exit_code, report.mismatches) == (2, 1)


def test_the_set_is_never_its_own_dump(golden, dump, tmp_path):
    (tmp_path / "link").symlink_to(golden.folder)
    assert "the set itself" in refusal("check", golden.folder, "--got", tmp_path / "link")
    (dump / "cast/y.bin").unlink()
    (dump / "cast/y.bin").symlink_to(golden.folder / "cast/y.bin")
    assert "the set's own file" in refusal("check", golden.folder, "--got", dump)


def test_a_copied_golden_file_does_not_hide_a_wrong_dump_beside_it(golden, tmp_path):
    dump = shutil.copytree(golden.folder, tmp_path / "copy")
    assert sim.check(golden.folder, dump).passed
    flip_bit(dump / "cast/y.npy", byte=-1)
    assert sim.check(golden.folder, dump).mismatches == 1


def test_a_transposed_npy_dump_is_refused(golden, dump):
    np.save(dump / "cast/y.npy", np.load(golden.folder / "cast/y.npy").T)
    assert "shape [3, 2]" in refusal("check", golden.folder, "--got", dump)


@pytest.mark.parametrize("file", ["x.bin", "y.bin", "y.npy"])
def test_an_altered_set_fails_alone_and_judges_no_dump(golden, dump, file):
    assert sim.check(golden.folder).passed
    flip_bit(golden.folder / "cast" / file, byte=-4 if file == "x.bin" else -1)
    result = command("check", golden.folder)
    assert result.exit_code == 1
    assert f"cast/{file} does not match its hash" in result.output
    assert "altered" in refusal("check", golden.folder, "--got", dump)


def test_a_set_alone_is_recomputed_and_not_only_hashed(tmp_path):
    x = np.array([16], np.float32)
    golden = sim.run("cast", {"x": x}, {"dtype": "hifloat8", "saturate": True}, out=tmp_path / "set")
    edit_manifest(golden, lambda manifest: manifest["cases"][0]["attrs"].update(round_mode="hybrid"))
    assert sim.check(golden.folder).mismatches == 1


def test_chip_recomputes_the_expected_bits(tmp_path):
    x = np.array([[18, 9]], np.float16)
    golden = sim.run("dynamic_block_quant", {"x": x}, {"dst_type": 2}, out=tmp_path / "set")
    dump = perfect_dump(golden, tmp_path / "dump")
    y = sim.check(golden.folder, dump, chip="ascend910b").cases[0].outputs[0]
    assert [(m.expected, m.got) for m in y.first] == [(64, 63)]


def test_comparing_no_element_is_no_pass(tmp_path):
    golden = sim.run("cast", {"x": np.zeros(0, np.float32)}, {"dtype": "f16", "saturate": True}, out=tmp_path / "set")
    assert "0 elements compared" in refusal("check", golden.folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(cases=[]), "no case"),
        (lambda m: m.update(format=2, cases="other"), "upgrade"),
        (lambda m: m.update(cases=m["cases"] * 2), "two cases"),
        (lambda m: m["cases"][0].update(outputs={}), "lists the outputs"),
        (lambda m: m["cases"][0].update(name="../up"), "case name"),
        (lambda m: m["cases"][0].update(op="matmul"), "matmul"),
        (lambda m: m["cases"][0]["inputs"]["x"].update(file="../x.bin"), "inside the set"),
        (lambda m: m["cases"][0]["inputs"]["x"].update(file="/x.bin"), "inside the set"),
        (lambda m: m["cases"][0]["inputs"]["x"].update(shape=[10**15]), "too short"),
        (lambda m: m["cases"][0]["inputs"]["x"].pop("sha256"), "sha256"),
    ],
)
def test_a_damaged_manifest_is_refused(golden, change, cause):
    edit_manifest(golden, change)
    assert cause in refusal("check", golden.folder)


def test_a_link_out_of_the_set_is_not_followed(golden, tmp_path):
    (golden.folder / "cast/x.bin").rename(tmp_path / "x.bin")
    (golden.folder / "cast/x.bin").symlink_to(tmp_path / "x.bin")
    assert "outside the set" in refusal("check", golden.folder)


def test_a_manifest_may_name_its_chip_and_no_more(golden):
    edit_manifest(golden, lambda manifest: manifest.update(chip={"name": "ascend950"}))
    assert sim.check(golden.folder).passed


def test_a_selection_that_matches_nothing_is_refused(golden):
    assert "did you mean 'cast'" in refusal("check", golden.folder, "--case", "casts")
    assert "mmad" in refusal("check", golden.folder, "--op", "cast", "--op", "mmad")


@pytest.mark.parametrize(("zeros", "warned"), [(900, False), (901, True)])
def test_an_output_of_nearly_one_code_is_warned_of(tmp_path, zeros, warned):
    x = np.concatenate([np.zeros(zeros), np.arange(1, 1001 - zeros)]).astype(np.float32)
    golden = sim.run("cast", {"x": x}, {"dtype": "float16", "saturate": True}, out=tmp_path / "set")
    assert bool(golden.warnings) == warned
    assert ("one code 0x0000" in command("check", golden.folder).stderr) == warned
