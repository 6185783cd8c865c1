"""The masks and bounds of sums that the C speeds up are those that the steps give in NumPy."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

import ascend_sim as sim
from ascend_sim.calls.settling import bounds, derived_masks, masks
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.chips.designs import FAMILIES
from ascend_sim.chips.questions import QUESTION_NAMES
from ascend_sim.datapath.accumulate.bounds import _ends
from ascend_sim.datapath.accumulate.intervals import Floor
from ascend_sim.datapath.codec import encode
from ascend_sim.native import sum_masks
from ascend_sim.native.backends import kernel_of
from ascend_sim.numbers.dtypes import format_of, from_codes
from ascend_sim.numbers.formats import (
    BFLOAT16,
    E4M3,
    E5M2,
    E8M0,
    FLOAT16,
    FLOAT32,
    HIFLOAT8,
    INT64,
    UINT64,
    format_named,
)
from ascend_sim.numbers.rounding import largest_finite
from ascend_sim.operators import bind
from ascend_sim.operators.mmad import screening
from ascend_sim.operators.mmad.stack import Stack
from ascend_sim.operators.mmad_mx.model import ScaledStack
from tests.datapath.test_intervals import KINDS_OF_DATA, bounded_call
from tests.operators.test_flush_to_zero import flushing  # noqa: F401
from tests.random_calls import C_BACKENDS, any_profile, calls, choose, generators, random_profile

OPERATORS = ["mmad", "mmad_mx", "quant_conv3d", "quant_batch_matmul"]


def fitted(rng, chip):
    """Any answers, of which none, some or nearly all are known."""
    if rng.random() < 0.25:
        return chip
    other = any_profile(rng, chip) if rng.random() < 0.5 else random_profile(rng, chip)
    share = choose(rng, [0, 0.2, 0.5, 0.9])
    measured, observed = (frozenset(name for name in QUESTION_NAMES if rng.random() < p) for p in (share, share / 2))
    floors = choose(rng, [{}, *(dict.fromkeys(FAMILIES, bits) for bits in (13, 18, 23, 23))])
    return replace(other, measured=measured, observed=observed - measured, least_fraction_bits=floors)


def with_ordinary_data(rng, call):
    """Such as the screen can judge: outputs that lie near ties, near zero, or around the end of float16."""
    inputs, size = {}, 2.0 ** choose(rng, [-9, -3, 0, 0, 4, 7])
    for name, tensor in call.inputs.items():
        fmt, values = format_of(tensor), rng.normal(size=tensor.shape)
        if "scale" in name:
            values = np.round(values * choose(rng, [1, 4, 2**20])) + 0.5 if rng.random() < 0.8 else np.sign(values)
            values = values / np.abs(values).max(initial=1) * size
        elif not fmt.is_float:
            values = values * 2.0 ** choose(rng, [1, fmt.bits - 3, fmt.bits - 7])
        elif rng.random() < 0.4:
            values = np.round(values * 3)
        if fmt in (UINT64, INT64):
            codes = encode(values, FLOAT32).astype(np.uint64) | rng.integers(0, 2**10, values.shape, np.uint64) << 37
        else:
            codes = (
                rng.integers(124, 131, values.shape, np.uint8) if fmt == E8M0 else encode(values, fmt, saturate=True)
            )
        inputs[name] = from_codes(codes, fmt)
    return call.with_inputs(inputs)


def assert_as_derived(call, backends=C_BACKENDS, around=np.errstate):
    expected, listed = derived_masks(call, "numpy")["y"], bounds(call, "numpy")["y"]
    for backend in backends:
        with around():
            mask, found = masks(call, backend)["y"], bounds(call, backend)["y"]
        assert (mask.count, mask.questions, mask.question_bits) == (
            expected.count,
            expected.questions,
            expected.question_bits,
        )
        assert np.array_equal(mask.open, expected.open)
        assert [column.tobytes() for column in found] == [column.tobytes() for column in listed]


@pytest.fixture
def audited(monkeypatch):
    """A mask hides a screen's mistake on one element behind the others. This tries every element on its own."""
    mask, kinds = screening.Screened.mask, set()

    def mask_with_audit(screened, fmt, *arguments):
        every = replace(screened, kinds=np.ones_like(screened.kinds), axes=None).forked().unsettled(fmt)
        flat = screened.kinds.ravel()
        kinds.update(flat.tolist())
        assert np.isin(np.flatnonzero(flat >= screening.OPEN), every.elements).all()
        for kind, questions in zip(flat[every.elements].tolist(), every.questions.tolist(), strict=True):
            assert kind == screening.SUSPECT or not questions & ~screened.questions[kind]
        return mask(screened, fmt, *arguments)

    monkeypatch.setattr(screening.Screened, "mask", mask_with_audit)
    monkeypatch.setattr(screening, "_FIRST_SAMPLE", 1)
    return kinds


@pytest.mark.parametrize("op", OPERATORS)
def test_any_call_under_any_profile(op, audited, flushing):  # noqa: F811
    @given(calls(op), generators)
    def same(call, rng):
        call = call.under(fitted(rng, call.chip))
        call = with_ordinary_data(rng, call) if rng.random() < 0.7 else call
        call = choose(rng, [*[call] * 4, *call.op.taps(call).values()])
        assert_as_derived(call, [choose(rng, C_BACKENDS)], choose(rng, [np.errstate, flushing]))

    same()
    assert audited > {0, screening.SUSPECT}


def _normal(rng, shape, dtype, size=1.0):
    fmt = format_named(dtype)
    return from_codes(encode(rng.normal(size=shape) * size, fmt, saturate=True), fmt)


def _layer(rng, path, gain, m=37, k=390, n=270):
    """Inputs and attributes. The sizes pass those of the C's tiles."""
    operand, size = ("int8", 40) if path.startswith("int8") else (choose(rng, ["e4m3", "e5m2", "hifloat8"]), 2)
    inputs = {"x1": _normal(rng, (m, k), operand, size), "x2": _normal(rng, (n, k), operand, size)}
    scale = gain / size**2
    inputs |= {"scale": _normal(rng, n, "float32", scale), "pertoken_scale": _normal(rng, m, "float32", 8)}
    if path.endswith("packed"):
        inputs |= {"scale": sim.trans_quant_param_v2(inputs["scale"]), "pertoken_scale": None}
    elif path == "block":
        inputs["scale"] = _normal(rng, (-(-n // 128), -(-k // 128)), "float32", scale * 8)
        inputs["pertoken_scale"] = _normal(rng, (m, -(-k // 128)), "float32")
    elif path == "mx":
        inputs = {name: _normal(rng, (lines, k), "e4m3", 60) for name, lines in (("x1", m), ("x2", n))}
        for name, lines in (("pertoken_scale", m), ("scale", n)):
            inputs[name] = from_codes(rng.integers(120, 128, (lines, -(-k // 64), 2), np.uint8), E8M0)
    else:
        inputs["bias"] = _normal(rng, n, "float32", scale * size**2 * 100)
    group_size = {"block": (1 << 32) + (128 << 16) + 128, "mx": (1 << 32) + (1 << 16) + 32}.get(path, 0)
    return inputs, {"transpose_x2": True, "group_size": group_size}


@pytest.mark.parametrize("path", ["int8_vector", "int8_packed", "vector", "packed", "block", "mx"])
def test_layers(path, audited, monkeypatch):
    """The first call overflows float16 here and there."""
    monkeypatch.setattr(screening, "_PIECE_ELEMENTS", 37 * 200)
    rng = np.random.default_rng(len(path))
    for place, dtype in enumerate(["float16", "float16", "bfloat16", *["float32"] * ("int8" not in path)]):
        inputs, attrs = _layer(rng, path, choose(rng, [2.0**-20, 1]) if place else 2**12)
        chip = sim.load_chip("ascend910b" if "int8" in path and place == 1 else "ascend950")
        call = bind("quant_batch_matmul", inputs, attrs | {"dtype": dtype}, fitted(rng, chip) if place else chip)
        assert_as_derived(call, [C_BACKENDS[-1 - place % len(C_BACKENDS)]])
    assert 0 in audited
    assert max(audited) >= screening.OPEN


@pytest.mark.parametrize("known", [None, "apart", "fused"])
def test_a_chain_of_blocks_leaves_no_suspect_in_ordinary_data(known, audited):
    """Short operands make most sums exact, so that the roundings of the chain decide."""
    rng, chip = np.random.default_rng(0), sim.load_chip("ascend950")
    if known:
        chip = replace(chip.with_readings(matmul_multiply_add=known), measured=frozenset(["matmul_multiply_add"]))
    for backend, dtype in zip(itertools.cycle(C_BACKENDS), ["float16", "bfloat16", "float32"]):
        inputs, attrs = _layer(rng, "block", 2.0**-12, k=640, n=130)
        inputs |= {name: _normal(rng, inputs[name].shape, "e4m3", 130) for name in ("x1", "x2")}
        assert_as_derived(bind("quant_batch_matmul", inputs, attrs | {"dtype": dtype}, chip), [backend])
    assert 0 in audited
    assert screening.SUSPECT not in audited
    assert max(audited) >= screening.OPEN


def test_a_fused_step_just_below_a_tie_is_not_rounded_twice():
    """1 + 2^-23 meets a term of 2^-24 - 2^-70, which a double loses and an unfused multiply rounds up."""
    x1, x2 = np.zeros((2, 256)), np.zeros((2, 256))
    x1[:, ::128], x2[:, ::128], x1[:, 1::128], x2[:, 1::128] = 64, 32, 2.0**-6, 2.0**-6
    inputs = {"x1": from_codes(encode(x1, E4M3), E4M3), "x2": from_codes(encode(x2, E4M3), E4M3)}
    inputs["pertoken_scale"] = np.float32([[1, 2.0**-20]] * 2)
    inputs["scale"] = np.float32([[2.0**-11, 2.0**-15 * (1 - 2.0**-23)]])
    attrs = {"dtype": "float32", "transpose_x2": True, "group_size": (1 << 32) + (128 << 16) + 128}
    call = bind("quant_batch_matmul", inputs, attrs, "ascend950")
    assert masks(call)["y"].questions == ("matmul_multiply_add",)
    assert_as_derived(call)


def test_a_long_integer_is_rounded_even_under_a_power_of_two(audited):
    chip = sim.load_chip("ascend950").with_readings(int_to_float="exact")
    inputs = {"x1": np.int8([[1]]), "x2": np.int8([[1]]), "bias": np.int32([65520 * 512 - 2])}
    inputs["scale"] = sim.trans_quant_param_v2(np.float32([1 / 512]))
    for bias in (inputs["bias"], inputs["bias"] * 4):
        assert_as_derived(bind("quant_batch_matmul", inputs | {"bias": bias}, {"dtype": "float16"}, chip))


@pytest.mark.parametrize("fmt", [E4M3, E5M2, HIFLOAT8, FLOAT16, BFLOAT16, FLOAT32], ids=str)
def test_intervals_on_data_made_to_break_them(fmt, flushing):  # noqa: F811
    rng = np.random.default_rng(fmt.ge_number)
    for kind, k in itertools.product(KINDS_OF_DATA, (3, 300)):
        call = bounded_call(rng, kind, fmt, k, choose(rng, [13, 18, 23]))
        assert_as_derived(call, around=flushing)


@pytest.mark.parametrize("late", [1, np.inf, np.nan, 2.0**63])
@pytest.mark.parametrize("operand", ["e4m3", "hifloat8", "bfloat16"])
def test_a_mask_of_sums_looks_past_the_first_lost_bit(operand, late):
    """The last lane may still make a sum anything, and the first columns stay exact to the end."""
    rng, fmt = np.random.default_rng(0), format_named(operand)
    a, b = rng.normal(size=(3, 700)), rng.normal(size=(700, 70))
    a[0], b[:, :2], b[:600, 2] = rng.integers(1, 3, 700), 1, 1
    a[1, -1] = b[-1, 50] = -late
    inputs = {name: from_codes(encode(each, fmt), fmt) for name, each in {"a": a, "b": b}.items()}
    call = bind("mmad", inputs, {}, sim.load_chip("ascend950").reopened())
    assert not masks(call)["y"].open[0, :2].any()
    assert_as_derived(call)


@pytest.mark.parametrize("shape", [(300, 140, 3), (2, 260, 300), (130, 129, 131)])
def test_intervals_of_many_tiles_on_any_number_of_threads(shape, monkeypatch):
    monkeypatch.setattr(sum_masks, "_LEAST_PRODUCTS", 1)
    rng, (m, k, n) = np.random.default_rng(0), shape
    inputs = {"a": _normal(rng, (k, m), "float16").T, "b": _normal(rng, (k, n), "float16")[::-1]}
    call = bind("mmad", inputs | {"bias": _normal(rng, (m, n), "float32")}, {}, "ascend910b")
    for threads in "13":
        monkeypatch.setenv("ASCEND_SIM_THREADS", threads)
        assert_as_derived(call, C_BACKENDS[-1:])


def _near_the_limits(rng, fmt, lines, k):
    """Lines of values that whole numbers of 16 bits just hold, or just fail to."""
    top, size = largest_finite(fmt), 2.0 ** rng.integers(-14, 1, (choose(rng, [1, lines]), 1))
    bulk = choose(rng, [rng.normal(size=(lines, k)) / 3, rng.normal(size=(lines, k)) / 90, np.ones((lines, k))])
    small = rng.normal(size=bulk.shape) * 2.0 ** -rng.integers(6, choose(rng, [13, 17, 24]), bulk.shape)
    values = np.where(rng.random(bulk.shape) < choose(rng, [0, 0.003, 0.05, 0.3]), small, bulk)
    values[rng.random(bulk.shape) < choose(rng, [0, 0, 0.5, 0.97])] = 0
    values[:, rng.integers(k)] = 1
    return encode(values * top * (size if fmt.bits == 8 and rng.random() < 0.6 else 1), fmt, saturate=True)


@pytest.mark.parametrize("name", ["e4m3", "e5m2", "hifloat8", "e2m1", "e1m2"])
def test_intervals_near_the_limits_of_the_short_kernel(name, flushing):  # noqa: F811
    rng, fmt = np.random.default_rng(len(name)), format_named(name)
    for _ in range(40):
        m, k, n = choose(rng, [3, 32, 34]), choose(rng, [64, 128, 320]), choose(rng, [6, 32, 40])
        a, b = _near_the_limits(rng, fmt, m, k), _near_the_limits(rng, fmt, n, k).T
        if fmt.bits == 4 or (fmt != HIFLOAT8 and rng.random() < 0.4):
            least, span = choose(rng, [0, 60, 120, 224]), choose(rng, [1, 3, 8, 31])
            scales = (rng.integers(least, least + span, shape, np.uint8) for shape in ((m, k // 32), (k // 32, n)))
            sums = ScaledStack.of((fmt, fmt), a, b, None, False, *scales)
        else:
            odd = slice(k - rng.integers(4))
            sums = Stack.of((fmt, fmt), a[:, odd], b[odd].copy(choose(rng, ["C", "F"])), None, False)
        floor = Floor(choose(rng, [13, 23, 23]), restarts=rng.random() < 0.5, may_flush_operands=not sums.is_scaled)
        with np.errstate(all="ignore"):
            expected = _ends(ASCEND950, sums, floor, None)
        for backend in C_BACKENDS:
            with flushing():
                found = _ends(ASCEND950, sums, floor, kernel_of(backend))
            assert all(map(np.array_equal, found, expected))


@pytest.mark.parametrize(
    ("a", "b"),
    [([256] + [2.0**-6] * 127,) * 2, ([7 * 2.0**-9] * 128, [9 * 2.0**-9] + [240] * 127)],
    ids=["finenesses pass an int32", "flushed products pass a float"],
)
def test_sums_that_the_short_kernel_must_decline(a, b):
    inputs = {"a": encode(np.array([a]), E4M3), "b": encode(np.array([b]).T, E4M3)}
    assert_as_derived(bind("mmad", {name: from_codes(each, E4M3) for name, each in inputs.items()}, {}, "ascend950"))
