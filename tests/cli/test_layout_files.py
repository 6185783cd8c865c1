"""`--layout` on gen, run and check."""

import json
from pathlib import Path

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import command, flip_bit, refusal
from tests.vectors.placing import fractal_nz, fractal_z_3d, nc1hwc0, ndc1hwc0, nibbles, noise

A, B = noise((20, 35)).view(np.int8), noise((35, 40), seed=1).view(np.int8)
PRODUCT = A.astype(np.int32) @ B.astype(np.int32)
NZ = ("--layout", "y=FRACTAL_NZ")


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path):
    return Path(path).read_bytes()


def dump(name, data):
    (path := Path("got", name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.tobytes())
    return path


def check(*options):
    return command("check", "set", "--got", "got", *options)


def product_set(**options):
    return sim.run("mmad", {"a": A, "b": B}, out="set", **options)


def test_operands_and_accumulators_are_written_with_their_own_c0():
    product_set(layouts=dict.fromkeys("aby", "FRACTAL_NZ"), formats="npy")
    for name, storage in {"a": fractal_nz(A, 32), "b": fractal_nz(B, 32), "y": fractal_nz(PRODUCT, 16)}.items():
        assert read(f"set/mmad/{name}.FRACTAL_NZ.bin") == storage.tobytes()
        assert np.array_equal(np.load(f"set/mmad/{name}.FRACTAL_NZ.npy"), storage)
    assert read("set/mmad/y.bin") == PRODUCT.tobytes()
    (case,) = json.loads(read("set/manifest.json"))["cases"]
    assert case["layouts"]["y"] == {"name": "FRACTAL_NZ", "shape": [3, 2, 16, 16]}
    assert command("check", "set").exit_code == 0
    flip_bit(Path("set/mmad/b.FRACTAL_NZ.bin"))
    assert command("check", "set").exit_code == 1


def test_a_32_bit_operand_has_8_columns_and_an_accumulator_16():
    x = PRODUCT.astype(np.float32)
    sim.run("cast", {"x": x}, {"dtype": "float16", "saturate": True}, out="cast", layouts={"x": "FRACTAL_NZ"})
    sim.run("fixpipe", {"acc": x}, {"dtype": "float16"}, out="fixpipe", layouts={"acc": "FRACTAL_NZ"})
    assert read("cast/cast/x.FRACTAL_NZ.bin") == fractal_nz(x, 8).tobytes()
    assert read("fixpipe/fixpipe/acc.FRACTAL_NZ.bin") == fractal_nz(x, 16).tobytes()


@pytest.mark.parametrize(
    ("name", "options", "c0"),
    [("y.bin", NZ, 16), ("y.FRACTAL_NZ.bin", (), 16), ("y.bin", ("--layout", "y=fractal_nz:8"), 8)],
)
def test_padding_is_ignored_and_a_wrong_element_is_found(name, options, c0):
    product_set()
    dump(f"mmad/{name}", fractal_nz(PRODUCT, c0, fill=-1))
    result = check(*options)
    assert result.exit_code == 0
    assert "800 elements" in result.stdout
    wrong = PRODUCT.copy()
    wrong[19, 39] ^= 1
    dump(f"mmad/{name}", fractal_nz(wrong, c0, fill=-1))
    result = check(*options, "--json", "report.json")
    assert (result.exit_code, json.loads(read("report.json"))["mismatches"]) == (1, 1)
    assert "[19, 39]" in result.stdout


@pytest.mark.parametrize(("name", "options"), [("y.bin", NZ), ("y.FRACTAL_NZ.bin", ())])
def test_c0_comes_from_the_set_that_has_the_layout(name, options):
    product_set(layouts={"y": "FRACTAL_NZ:48"})  # as large as with 16, so only the order tells them apart
    dump(f"mmad/{name}", fractal_nz(PRODUCT, 48))
    assert check(*options).exit_code == 0


def test_c0_comes_from_a_header():
    product_set()
    np.save(dump("mmad/y.npy", b""), fractal_nz(PRODUCT, 8))
    assert check(*NZ).exit_code == 0
    assert "[5, 2, 16, 8]" in refusal("check", "set", "--got", "got", "--layout", "y=FRACTAL_NZ:16")


@pytest.mark.parametrize(
    ("size", "cause"), [(0, "empty"), (3200, "too short"), (6143, "too short"), (6148, "too long")]
)
def test_a_dump_needs_all_its_padding_and_no_more(size, cause):
    product_set()
    dump("mmad/y.bin", (fractal_nz(PRODUCT, 16).tobytes() + bytes(4))[:size])
    assert f"y.bin: {cause}" in refusal("check", "set", "--got", "got", *NZ)


def test_a_right_dump_does_not_hide_a_wrong_one_in_another_layout():
    product_set()
    dump("mmad/y.bin", PRODUCT)
    dump("mmad/y.FRACTAL_NZ.bin", fractal_nz(PRODUCT ^ 1, 16))
    assert check().exit_code == 1


def test_a_link_to_the_sets_blocked_file_is_no_dump():
    product_set(layouts={"y": "FRACTAL_NZ"})
    Path("got/mmad").mkdir(parents=True)
    Path("got/mmad/y.bin").symlink_to(Path("set/mmad/y.FRACTAL_NZ.bin").resolve())
    assert "the set's own file" in refusal("check", "set", "--got", "got", *NZ)


def test_a_layout_that_was_not_named_is_suggested_and_never_assumed():
    product_set()
    dump("mmad/y.bin", fractal_nz(PRODUCT, 16))
    assert "try --layout y=FRACTAL_NZ:16" in refusal("check", "set", "--got", "got")
    sim.run("mmad", {"a": A[:16], "b": B[:, :32]}, out="set")
    dump("mmad/y.bin", fractal_nz(PRODUCT[:16, :32], 16))
    result = check()
    assert result.exit_code == 1
    assert "try --layout y=FRACTAL_NZ:16" in result.stderr


def test_unknown_digits_count_only_outside_the_padding():
    product_set()
    words = np.array([f"{code:08x}" for code in PRODUCT.view(np.uint32).ravel()]).reshape(PRODUCT.shape)
    dump("mmad/y.hex", "\n".join(fractal_nz(words, 16, fill="x" * 8).ravel()).encode())
    assert check(*NZ).exit_code == 0
    words[17, 33] = "x" * 8
    dump("mmad/y.hex", "\n".join(fractal_nz(words, 16, fill="x" * 8).ravel()).encode())
    result = check(*NZ)
    assert result.exit_code == 1
    assert "[17, 33]" in result.stdout


def test_int4_is_blocked_and_then_packed():
    codes = noise((17, 65), 4)
    x = (codes.astype(np.float16) + 8) % 16 - 8
    sim.run("cast", {"x": x}, {"dtype": "int4", "saturate": True}, out="set", layouts={"y": "FRACTAL_NZ"})
    assert read("set/cast/y.FRACTAL_NZ.bin") == nibbles(fractal_nz(codes, 64))
    dump("cast/y.bin", nibbles(fractal_nz(codes, 64, fill=0xF)))
    assert check(*NZ).exit_code == 0
    codes[16, 64] ^= 8  # shares its byte with padding
    dump("cast/y.bin", nibbles(fractal_nz(codes, 64, fill=0xF)))
    result = check(*NZ)
    assert result.exit_code == 1
    assert "[16, 64]" in result.stdout


def test_a_mask_is_written_in_its_outputs_layout():
    inputs = {"acc": np.int32([[25778475], [1]]), "scale": np.uint64([0x38DE8000])}  # the first is unsettled
    sim.run("fixpipe", inputs, {"dtype": "float16"}, out="set", layouts={"y": "FRACTAL_NZ"})
    assert read("set/fixpipe/y.settled.FRACTAL_NZ.bin") == fractal_nz(np.uint8([[0], [1]]), 16).tobytes()


@pytest.mark.parametrize("data_format", ["NCDHW", "NDHWC"])
def test_a_grouped_convolution_in_and_out(data_format):
    x, weights = noise((2, 40, 2, 3, 4)).view(np.int8), noise((20, 8, 2, 1, 3)).view(np.int8)
    scale, attrs = np.full(20, 0x3A800000, np.uint64), {"dtype": "float16", "strides": [1] * 5, "groups": 5}
    y = sim.quant_conv3d(x, weights, scale, **attrs)
    ndc1hwc0(x, 32, fill=9).tofile("x.bin")
    fractal_z_3d(weights, 32, 9, groups=5, per_pack=4).tofile("w.bin")
    x_shape, w_shape = ("2x40x2x3x4", "20x8x2x1x3") if data_format == "NCDHW" else ("2x2x3x4x40", "2x1x3x8x20")
    inputs = {"x": f"x.bin:int8:{x_shape}", "filter": f"w.bin:int8:{w_shape}", "scale": scale}
    layouts = {"x": "NDC1HWC0", "filter": "FRACTAL_Z_3D", "y": "NDC1HWC0"}
    sim.run("quant_conv3d", inputs, attrs | {"data_format": data_format}, out="set", name="c", layouts=layouts)
    assert read("set/c/x.NDC1HWC0.bin") == ndc1hwc0(x, 32).tobytes()
    assert read("set/c/filter.FRACTAL_Z_3D.bin") == fractal_z_3d(weights, 32, 0, groups=5, per_pack=4).tobytes()
    assert read("set/c/y.NDC1HWC0.bin") == ndc1hwc0(y, 16).tobytes()
    dump("c/y.bin", nc1hwc0(y[:, :, 0], 16, fill=np.nan))  # the output's depth is 1
    assert check("--layout", "y=NC1HWC0").exit_code == 0
    assert "NC1HWC0 or NDC1HWC0" in refusal("check", "set", "--got", "got", *NZ)


@pytest.mark.parametrize(
    ("b", "options"),
    [
        ("nz.bin:int8:35x40:FRACTAL_NZ", ()),
        ("nz.bin:int8:35x40", ("--layout", "b=FRACTAL_NZ")),
        ("nz.npy::35x40:FRACTAL_NZ", ()),
        ("plain.npy", ("--layout", "b=FRACTAL_NZ")),
    ],
)
def test_run_reads_an_input_in_a_layout(b, options):
    np.save("a.npy", A)
    np.save("plain.npy", B)
    np.save("nz.npy", fractal_nz(B, 16, fill=5))
    fractal_nz(B, 32, fill=5).tofile("nz.bin")
    assert command("run", "mmad", "--in", "a=a.npy", "--in", f"b={b}", *options, "-o", "set").exit_code == 0
    assert (read("set/mmad/b.bin"), read("set/mmad/y.bin")) == (B.tobytes(), PRODUCT.tobytes())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--in x=x.bin:f16:16x32 --layout x=FRACTAL_NZ", "x.bin: its size fits both"),
        ("--in x=x.bin:f16:20x32 --layout x=FRACTAL_NZ", "x.bin: too short"),
        ("--in x=x.npy --layout x=FRACTAL_NZ", "x.npy: its shape may be that of FRACTAL_NZ"),
        ("--in x=x.npy:::FRACTAL_NZ", "x.npy: a tensor in FRACTAL_NZ needs its logical shape"),
        ("--in x=x.bin:f16:16x32:NZ", "allowed: FRACTAL_NZ"),
        ("--in x=x.npy --layout z=FRACTAL_NZ", "allowed: x, y"),
        ("--in x=x.npy --layout FRACTAL_NZ", "NAME=LAYOUT"),
        ("--in x=x.npy --layout y=NDC1HWC0", "rank 4"),
    ],
)
def test_run_does_not_guess(arguments, cause):
    x = noise((2, 1, 16, 16), 16).view(np.float16)
    x.tofile("x.bin")
    np.save("x.npy", x)
    message = refusal("run", "cast", "--attr", "dtype=int8", "--attr", "saturate=true", *arguments.split(), "-o", "set")
    assert cause in message
    assert message.count("\n") == 1
    assert not Path("set").exists()


def test_gen_names_the_cases_that_a_layout_does_not_fit():
    cases = ("--case", "mmad_int8", "--case", "conv_int8_padded")
    result = command("gen", "smoke", *cases, *NZ, "-o", "set")
    assert "y has no FRACTAL_NZ file in 1 case (conv_int8_padded)" in result.stderr
    dump("mmad_int8/y.bin", read("set/mmad_int8/y.FRACTAL_NZ.bin"))
    dump("conv_int8_padded/y.bin", read("set/conv_int8_padded/y.bin"))
    result = check(*NZ)
    assert result.exit_code == 0
    assert "conv_int8_padded: y is read as row-major" in result.stderr
    assert "needs got" in refusal("check", "set", *NZ)
    assert "allowed (the outputs): y" in refusal("check", "set", "--got", "got", "--layout", "a=FRACTAL_NZ")


def run_grouped(storage, shape, groups, suffix, ending=":FRACTAL_Z_3D"):
    path = Path(f"w{suffix}")
    if suffix == ".npy":
        np.save(path, storage)
    else:
        path.write_bytes(storage.tobytes() if suffix == ".bin" else storage.tobytes().hex("\n").encode())
    inputs = {
        "x": np.ones((1, groups * shape[1], *shape[2:]), np.int8),
        "filter": f"{path}:int8:{'x'.join(map(str, shape))}{ending}",
        "scale": np.full(shape[0], 0x3A800000, np.uint64),
    }
    attrs = {"dtype": "float16", "strides": [1] * 5, "groups": groups}
    sim.run("quant_conv3d", inputs, attrs, out="set", name="c", layouts={"filter": "FRACTAL_Z_3D"})


@pytest.mark.parametrize(("suffix", "ending"), [(".bin", ""), (".npy", ":FRACTAL_Z_3D"), (".hex", ":FRACTAL_Z_3D")])
@pytest.mark.parametrize(
    ("shape", "groups", "per_pack"),
    [
        pytest.param((64, 24, 3, 3, 3), 4, 4, id="another size"),
        pytest.param((32, 16, 5, 5, 5), 2, 2, id="the same size"),
        pytest.param((16, 32, 3, 3, 3), 16, 16, id="the same shape"),
    ],
)
def test_a_filter_in_the_old_unmerged_layout_is_never_misread(shape, groups, per_pack, suffix, ending):
    weights = noise(shape).view(np.int8)
    with pytest.raises(sim.InvalidFile, match=r"groups are stored one by one.*filter\.bin"):
        run_grouped(fractal_z_3d(weights, 32, 0, groups, 1), shape, groups, suffix, ending)
    packed = fractal_z_3d(weights, 32, 0, groups, per_pack)
    run_grouped(packed, shape, groups, suffix, ending)
    assert (read("set/c/filter.bin"), read("set/c/filter.FRACTAL_Z_3D.bin")) == (weights.tobytes(), packed.tobytes())


@pytest.mark.parametrize("depth", [2, 3])
def test_a_sparse_filter_is_in_doubt_only_at_a_size_that_was_stored_unmerged(depth):
    weights = np.zeros((16, 32, depth, 2 * depth - 3, 3), np.int8)
    weights[0, 0, 1, 0, 0] = 1
    arguments = fractal_z_3d(weights, 32, 0, 16, 16), weights.shape, 16, ".bin"
    if depth == 2:
        run_grouped(*arguments)
        assert read("set/c/filter.bin") == weights.tobytes()
    else:
        with pytest.raises(sim.InvalidFile, match="may be stored one by one"):
            run_grouped(*arguments)
