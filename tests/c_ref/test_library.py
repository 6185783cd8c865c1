"""The C library as a caller with no Python meets it."""

import shutil
import subprocess

import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import CHIPS
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import chip_struct, constant, struct
from tests.commands import REPOSITORY

MARKER = b"\xa5" * 64
HUGE = 1 << 62
CHIP = chip_struct(CHIPS["ascend950"])


def cast_config(**changes):
    fields = {"source": lib.ASIM_FLOAT32, "target": lib.ASIM_FLOAT16, "round_mode": lib.ASIM_RINT}
    return struct("asim_cast_config", **fields | changes)


def conv_config(**changes):
    ones = dict.fromkeys(("batch", "in_channels", "out_channels", "groups"), 1)
    triples = dict.fromkeys(("input_size", "kernel_size", "strides", "dilations"), (1, 1, 1))
    return struct("asim_conv3d_config", operand=lib.ASIM_INT8, **ones | triples | changes)


def block_config(**changes):
    fields = {"source": lib.ASIM_FLOAT16, "target": lib.ASIM_INT8, "block_rows": 1, "block_cols": 128}
    return struct("asim_block_quant_config", **fields | {"full_scale": 127} | changes)


def convolve(x, y, first=0, count=-1, **changes):
    return lib.asim_conv3d_accumulate(CHIP, conv_config(**changes), first, count, x, x, ffi.NULL, y)


def fixpipe(x, y, m, n, word_count, target=lib.ASIM_FLOAT16):
    config = struct("asim_fixpipe_config", source=lib.ASIM_INT32, target=target, scaled=1, round_mode=lib.ASIM_RINT)
    return lib.asim_fixpipe(CHIP, config, m, n, x, word_count, x, y)


@pytest.mark.parametrize(
    ("status", "call"),
    [
        ("null_pointer", lambda x, y: lib.asim_cast(ffi.NULL, cast_config(), 1, x, y)),
        ("null_pointer", lambda x, y: lib.asim_cast(CHIP, cast_config(), 1, ffi.NULL, y)),
        ("bad_chip", lambda x, y: lib.asim_cast(struct("asim_chip", readings={"divider": 9}), cast_config(), 1, x, y)),
        ("bad_dtype", lambda x, y: lib.asim_cast(CHIP, cast_config(target=5), 1, x, y)),
        ("bad_mode", lambda x, y: lib.asim_cast(CHIP, cast_config(round_mode=lib.ASIM_HYBRID), 1, x, y)),
        ("bad_size", lambda x, y: lib.asim_cast(CHIP, cast_config(), -1, x, y)),
        ("bad_size", lambda x, y: lib.asim_cast(CHIP, cast_config(), HUGE, x, y)),
        ("bad_mode", lambda x, y: lib.asim_trans_quant_param_v2(2, 1, x, x, y)),
        ("bad_size", lambda x, y: lib.asim_trans_quant_param_v2(0, HUGE, x, x, y)),
        ("bad_dtype", lambda x, y: lib.asim_mmad(CHIP, lib.ASIM_INT8, lib.ASIM_FLOAT16, 1, 1, 1, x, x, x, y)),
        ("bad_size", lambda x, y: lib.asim_mmad(CHIP, lib.ASIM_INT8, lib.ASIM_INT8, 1 << 40, 1, 1 << 40, x, x, x, y)),
        ("bad_size", lambda x, y: fixpipe(x, y, 1, 3, 2)),
        ("bad_size", lambda x, y: fixpipe(x, y, 1 << 40, 1 << 40, 1)),
        ("bad_dtype", lambda x, y: fixpipe(x, y, 1, 1, 1, target=lib.ASIM_FLOAT32)),
        ("bad_size", lambda x, y: lib.asim_dynamic_block_quant(CHIP, block_config(block_cols=0), 1, 1, 1, x, y, y)),
        ("bad_size", lambda x, y: lib.asim_dynamic_block_quant(CHIP, block_config(), HUGE, 4, 4, x, y, y)),
        ("bad_size", lambda x, y: convolve(x, y, strides=(1, 0, 1))),
        ("bad_size", lambda x, y: convolve(x, y, kernel_size=(1, 1, 2))),
        ("bad_size", lambda x, y: convolve(x, y, input_size=(2**31 - 1,) * 3)),
        ("bad_size", lambda x, y: convolve(x, y, groups=2)),
        ("bad_size", lambda x, y: convolve(x, y, first=1, count=1)),
    ],
)
def test_a_bad_call_returns_a_status_and_writes_nothing(status, call):
    y = bytearray(MARKER)
    assert call(ffi.from_buffer(bytes(64)), ffi.from_buffer(y)) == constant(status)
    assert y == MARKER


@pytest.mark.parametrize("name", CHIPS)
def test_the_built_in_chips_are_pythons(name):
    built_in = ffi.new("asim_chip *")
    assert lib.asim_builtin_chip(constant(name), built_in) == lib.ASIM_OK
    assert ffi.buffer(built_in)[:] == ffi.buffer(chip_struct(CHIPS[name]))[:]


@pytest.mark.parametrize("compiler", [["cc", "-std=c99", "-pedantic"], ["c++", "-xc++"]], ids=["c99", "c++"])
def test_the_sources_compile_without_a_warning(compiler):
    if not shutil.which(compiler[0]):
        pytest.skip(f"no {compiler[0]}")
    root = REPOSITORY / "c_ref"
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{root / 'include'}"]
    built = subprocess.run([*compiler, *flags, *sim.dpi().source_files], capture_output=True, text=True)
    assert (built.returncode, built.stderr) == (0, "")
