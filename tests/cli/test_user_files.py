"""Files as a user's own tools write them, through `run`, `check SET --got` and `check OP`."""

import os
from pathlib import Path

import en_dtypes
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import ascend_sim as sim
from tests.commands import command, contents, refusal

FOLDER = Path("我的 数据: #1")
VALUES = np.float32([[1, -2, 3], [4, 6, -7], [-1, 2, -3]])  # exact in every type, and an odd count for int4
TYPES = {name: getattr(ml_dtypes, name) for name in ("bfloat16", "float8_e4m3fn", "float8_e5m2", "int4")}
TYPES |= {"hifloat8": en_dtypes.hifloat8, "float16": np.float16}


def as_codes(path, x):
    np.save(path, x.view(f"u{x.itemsize}"))


def packed(path, x):
    nibbles = [*(x.astype(int).ravel() & 0xF), 0xF]  # the spare nibble holds anything
    path.write_bytes(bytes(int(low | high << 4) for low, high in zip(nibbles[::2], nibbles[1::2], strict=True)))


def checkpoint(path, x):
    save_file({"mask": np.ones(2, bool), "y": x, "y:2": np.zeros_like(x)}, path)


# The type, the suffix, how to save it, and what an input's name needs after the path.
FILES = {
    "V2": ("bfloat16", ".npy", np.save, ":BF16"),
    "V1 e4m3": ("float8_e4m3fn", ".npy", np.save, ":Fp8_E4M3FN"),
    "V1 hifloat8": ("hifloat8", ".npy", np.save, ":HiFP8"),
    "V1 int4": ("int4", ".npy", np.save, ":S4"),
    "f1": ("float8_e5m2", ".npy", np.save, ""),
    "uint16 codes": ("float16", ".npy", as_codes, ":half"),
    "uint8 codes": ("hifloat8", ".npy", as_codes, ":hif8"),
    "int4 in int8": ("int4", ".npy", lambda path, x: np.save(path, x.astype(np.int8)), ":int4"),
    "Fortran": ("bfloat16", ".npy", lambda path, x: np.save(path, np.asfortranarray(x)), ":bfp16"),
    "big-endian": ("float16", ".npy", lambda path, x: np.save(path, x.astype(">f2")), ""),
    "raw": ("bfloat16", ".bin", lambda path, x: x.tofile(path), ":BFloat16:3x3"),
    "packed int4": ("int4", ".bin", packed, ":INT4:3x3"),
    "one tensor": ("float8_e5m2", ".safetensors", lambda path, x: save_file({"out": x}, path), ""),
    "checkpoint": ("bfloat16", ".safetensors", checkpoint, "#y"),
}


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (FOLDER / "cast").mkdir(parents=True)


def cast_to(dtype):
    return "--attr", f"dtype={dtype}", "--attr", "saturate=true"


@pytest.mark.parametrize("kind", FILES)
def test_as_an_input(kind):
    dtype, suffix, save, ending = FILES[kind]
    save(path := FOLDER / f"权重 x{suffix}", VALUES.astype(TYPES[dtype]))
    wide = "float16" if dtype == "int4" else "float32"
    call = ("cast", "--in", f"x={path}{ending}", *cast_to(wide))
    assert command("run", *call, "-o", FOLDER / "金 set").exit_code == 0
    assert (FOLDER / "金 set/cast/y.bin").read_bytes() == VALUES.astype(wide).tobytes()
    VALUES.astype(wide).tofile("y.bin")
    assert command("check", *call, "--got", "y=y.bin").exit_code == 0


@pytest.mark.parametrize("kind", FILES)
def test_as_a_dump_which_needs_no_dtype(kind):
    dtype, suffix, save, _ = FILES[kind]
    np.save("x.npy", VALUES.astype("float16" if dtype == "int4" else "float32"))
    call, path = ("cast", "--in", "x=x.npy", *cast_to(dtype)), FOLDER / "cast" / f"y{suffix}"
    assert command("run", *call, "-o", "set").exit_code == 0
    wrong = VALUES.copy()
    wrong[2, 1] = 3
    for values, status in ((VALUES, 0), (wrong, 1)):
        save(path, values.astype(TYPES[dtype]))
        for arguments in (("set", "--got", FOLDER), (*call, "--got", f"y={path}")):
            result = command("check", *arguments)
            assert result.exit_code == status
            assert ("[2, 1]" in result.stdout) == bool(status)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize(
    ("suffix", "save", "cause"),
    [
        (".npy", lambda path: np.save(path, np.array([Trap()])), "pickles are never loaded"),
        (".npy", lambda path: np.save(path, np.zeros((3, 3), bool)), "no modelled dtype"),
        (".npy", lambda path: np.save(path, VALUES), "nothing is converted"),
        (".npy", lambda path: np.save(path, np.zeros((3, 3), "V1")), "1-byte codes with no dtype"),
        (".npy", lambda path: np.save(path, np.zeros((3, 4), np.uint16)), "has shape [3, 4]"),
        (".npy", lambda path: path.write_bytes(bytes(18)), "not a .npy file"),
        (".bin", lambda path: path.write_bytes(bytes(17)), "too short"),
        (".bin", lambda path: path.write_bytes(bytes(19)), "too long"),
        (".safetensors", lambda path: path.write_bytes(bytes(18)), "not a .safetensors file"),
        (".safetensors", lambda path: save_file({"y": VALUES}, path), "nothing is converted"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_by_every_command(suffix, save, cause):
    save(path := FOLDER / "cast" / f"y{suffix}")
    np.save("x.npy", VALUES)
    sim.run("cast", {"x": VALUES}, {"dtype": "bfloat16", "saturate": True}, out="set")
    as_input = ("cast", "--in", f"x={path}:bf16:3x3", *cast_to("float32"))
    messages = [
        refusal("run", *as_input, "-o", "new"),
        refusal("check", *as_input, "--got", "y=x.npy"),
        refusal("check", "cast", "--in", "x=x.npy", *cast_to("bf16"), "--got", f"y={path}"),
    ]
    assert [message.count("\n") for message in messages] == [1, 1, 1]
    for message in (*messages, refusal("check", "set", "--got", FOLDER)):
        assert any(f"{path}: " in line and cause in line for line in message.splitlines())
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("v2.npy", "v2.npy: the array holds 2-byte codes with no dtype; give it as FILE:DTYPE"),
        ("v2.npy:bf61", "v2.npy: dtype is 'bf61'"),
        ("v2.npy#y", "v2.npy: only a .safetensors file"),
        ("model.safetensors", "model.safetensors: the file holds 3 tensors; name one"),
        ("model.safetensors#z", "model.safetensors: no tensor is named 'z'"),
        ("model.pt:f32", "model.pt: not a whole ZIP file"),
        ("npy.bin:f32", "npy.bin: it starts as a .npy file does"),
        ("gone.npy:f32:3x3", "gone.npy: No such file"),
        ("gone.safetensors#h.0.weight", "gone.safetensors: No such file"),
    ],
)
def test_an_input_that_is_not_fully_named_is_refused(name, cause):
    np.save(FOLDER / "v2.npy", x := VALUES.astype(ml_dtypes.bfloat16))
    checkpoint(FOLDER / "model.safetensors", x)
    (FOLDER / "model.pt").write_bytes(bytes(8))
    (FOLDER / "npy.bin").write_bytes((FOLDER / "v2.npy").read_bytes())
    assert f"{FOLDER}/{cause}" in refusal("run", "cast", "--in", f"x={FOLDER}/{name}", *cast_to("f32"), "-o", "set")


def test_a_tensors_name_may_hold_a_colon():
    checkpoint("model.safetensors", VALUES)
    for name, expected in {"y:2": 0 * abs(VALUES), "y:2:f32:3x3": 0 * abs(VALUES), "y:f32": VALUES}.items():
        assert (
            command("run", "cast", "--in", f"x=model.safetensors#{name}", *cast_to("f16"), "-o", "set").exit_code == 0
        )
        assert Path("set/cast/x.bin").read_bytes() == expected.tobytes()


def test_an_input_named_after_a_layout_is_not_taken_for_row_major():
    a, b = np.random.default_rng(0).integers(-128, 128, (2, 64, 64), np.int8)
    sim.run("mmad", {"a": a, "b": b}, out="first", layouts={"a": "FRACTAL_NZ"})
    call = ("mmad", "--in", "b=first/mmad/b.bin:int8:64x64", "--in")
    blocked = "a=first/mmad/a.FRACTAL_NZ.bin:int8:64x64"
    assert "its name says FRACTAL_NZ" in refusal("run", *call, blocked, "-o", "set")
    assert "its name says FRACTAL_NZ" in refusal("check", *call, blocked, "--got", "y=first/mmad/y.bin")
    (a.astype(np.int32) @ b).tofile("y.bin")
    for order, status in (("FRACTAL_NZ", 0), ("ND", 1)):
        assert command("check", *call, f"{blocked}:{order}", "--got", "y=y.bin").exit_code == status


def test_run_does_not_replace_the_set_that_holds_its_input():
    sim.run("cast", {"x": VALUES}, {"dtype": "float16", "saturate": True}, out="set")
    assert "which holds" in refusal("run", "cast", "--in", "x=set/cast/y.bin:f16", *cast_to("e5m2"), "-o", "set")
    assert Path("set/cast/x.bin").read_bytes() == VALUES.tobytes()


def test_a_repro_does_not_replace_a_set_of_many_cases():
    goldens = contents(sim.gen("smoke", "goldens", op="cast").folder)
    sim.run("cast", {"x": VALUES}, {"dtype": "float16", "saturate": True}, out="set")
    (-VALUES).astype(np.float16).tofile(dump := FOLDER / "cast" / "y.bin")
    loose = ("cast", "--in", "x=set/cast/x.bin:f32", *cast_to("f16"), "--got", f"y={dump}")
    for arguments in (("set", "--got", FOLDER), loose):
        assert "holds a set of" in refusal("check", *arguments, "--repro", "goldens")
        assert command("check", *arguments, "--repro", "repro").exit_code == 1
    assert contents(Path("goldens")) == goldens


@pytest.mark.parametrize("strides", ["1,1,2,2,2", " (1, 1, 2, 2, 2)", "[1,1,2,2,2]", "(1,1,2,2,2,)"])
def test_a_list_as_people_type_it(strides):
    np.save("x.npy", np.ones((1, 1, 3, 3, 3), np.int8))
    np.save("filter.npy", np.ones((1, 1, 1, 1, 1), np.int8))
    np.save("scale.npy", np.uint64([0x3F800000]))
    inputs = [f"--in={name}={name}.npy" for name in ("x", "filter", "scale")]
    result = command("run", "quant_conv3d", *inputs, "--attr", "dtype=f16", "--attr", f"strides={strides}", "-o", "set")
    assert result.exit_code == 0, result.output
    assert Path("set/quant_conv3d/y.bin").read_bytes() == np.ones(8, np.float16).tobytes()


ALIASES = {
    "float32": "fp32 f32 float",
    "float16": "fp16 f16",
    "bfloat16": "bf16 bfp16",
    "hifloat8": "hif8 hifp8",
    "float8_e5m2": "fp8_e5m2 f8_e5m2",
    "float8_e4m3fn": "fp8_e4m3fn f8_e4m3fn",
    **{f"int{bits}": f"s{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
}


@pytest.mark.parametrize("name", ALIASES)
def test_the_vendors_dtype_names_in_any_case(name):
    Path("x.bin").write_bytes(bytes(8))
    for word in (name, *ALIASES[name].split()):
        assert {sim.load_tensor("x.bin", each).dtype for each in (word, word.upper(), word.title())} == {
            sim.dtype(name)
        }
