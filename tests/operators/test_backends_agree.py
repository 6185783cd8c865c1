"""The NumPy model against the C, which was written apart from it."""

import numpy as np
import pytest
from hypothesis import given

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.numbers.dtypes import code_dtype, from_codes
from ascend_sim.numbers.formats import format_named
from ascend_sim.operators import OPERATORS, bind
from ascend_sim.operators.cast.operator import round_modes
from tests.random_calls import C_BACKENDS, any_profile, assert_same_codes, calls, generators

NARROW_CASTS = [
    (format_named(source), format_named(target))
    for source, targets in ASCEND950.features.casts.items()
    for target in targets
    if format_named(source).bits <= 16
]


def every_code(fmt):
    return from_codes(np.arange(1 << fmt.bits, dtype=code_dtype(fmt)), fmt)


def assert_backends_agree(call):
    expected = call.run("numpy")
    for backend in C_BACKENDS:
        assert_same_codes(call, call.run(backend), expected)


def test_there_is_a_second_implementation():
    assert "c-portable" in C_BACKENDS


@pytest.mark.parametrize(("source", "target"), NARROW_CASTS, ids=str)
def test_every_narrow_input_of_every_cast(source, target):
    for round_mode in round_modes(source, target):
        for saturate in (False, True):
            attrs = {"dtype": target.name, "round_mode": round_mode, "saturate": saturate}
            assert_backends_agree(bind("cast", {"x": every_code(source)}, attrs))


@pytest.mark.parametrize("source", ["float16", "bfloat16"])
@pytest.mark.parametrize("dst_type", [2, 34, 35, 36])
def test_every_16_bit_input_of_block_quantization(source, dst_type):
    codes = every_code(format_named(source))
    attrs = {"dst_type": dst_type, "round_mode": "round" if dst_type == 34 else "rint"}
    for x in (
        codes.reshape(-1, 1),
        codes.reshape(-1, 1024),
        np.random.default_rng(0).permutation(codes).reshape(-1, 4),
    ):
        assert_backends_agree(bind("dynamic_block_quant", {"x": x}, attrs))
        if dst_type == 2:
            assert_backends_agree(bind("dynamic_block_quant", {"x": x}, attrs, "ascend910b"))


@pytest.mark.parametrize("real", ["float16", "bfloat16"])
@pytest.mark.parametrize("storage", ["int4", "int8", "int16"])
def test_every_narrow_input_of_shlo(real, storage):
    zero_point, scale = np.array(5).astype(sim.dtype(storage)), np.array(1.5).astype(sim.dtype(real))
    inputs = {"x": every_code(format_named(real)), "zero_point": zero_point, "scale_inv": scale}
    assert_backends_agree(bind("shlo.quantize", inputs, {"dtype": storage, "on_undefined": "x86"}))
    inputs = {"x": every_code(format_named(storage)), "zero_point": zero_point, "scale": scale}
    assert_backends_agree(bind("shlo.dequantize", inputs, {}))


@pytest.mark.parametrize(
    ("a", "b"), [("e4m3", "e4m3"), ("e4m3", "e5m2"), ("e5m2", "e5m2"), ("hifloat8", "hifloat8"), ("int8", "int8")]
)
def test_every_product_of_8_bit_operands(a, b):
    inputs = {"a": every_code(format_named(a))[:, np.newaxis], "b": every_code(format_named(b))[np.newaxis]}
    assert_backends_agree(bind("mmad", inputs, {}))


@pytest.mark.parametrize("op", OPERATORS)
def test_any_call_under_the_default_and_any_other_readings(op):
    @given(calls(op), generators)
    def agree(call, rng):
        assert_backends_agree(call)
        assert_backends_agree(call.under(any_profile(rng, call.chip)))

    agree()


@pytest.mark.parametrize("op", OPERATORS)
def test_pieces_give_the_bits_of_the_whole(op):
    @given(calls(op), generators)
    def agree(call, rng):
        call = call.under(any_profile(rng, call.chip))
        pieces = call.pieces(max(1, call.outputs["y"].size // int(rng.integers(2, 9))))
        assert_same_codes(call, call.assemble(pieces, lambda piece: piece.run()), call.run())

    agree()
