"""Directed cases for quant_batch_matmul: every row of types on settled data, then sums, words and roundings."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.calls.call import Attrs, Call, Tensors
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array, Shape, placeholder
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E8M0, FLOAT16, FLOAT32, INT4, INT8, INT32, UINT64, Format
from ascend_sim.numbers.scale_word import OFFSET, SIGNED
from ascend_sim.operators.mmad_mx.cases import every_scale_code, settled_case
from ascend_sim.operators.quant_batch_matmul.operator import QUANT_BATCH_MATMUL
from ascend_sim.operators.quant_batch_matmul.plan import GROUP, ORDERS, TYPES, Groups, Types
from ascend_sim.operators.quant_batch_matmul.stimulus import STIMULI
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.probes import Dice, bits, numbers
from ascend_sim.stimulus.random_cases import matrix_of
from ascend_sim.stimulus.recipe import Recipe

_BATCHES: list[tuple[Shape, Shape]] = [((), ()), ((2,), ()), ((2, 1), (3,)), ((), (2,)), ((2,), (2,))]
_BLOCKWISE = ("tile", "block")


class _Variant(NamedTuple):
    row: Types
    operand: Format
    target: Format
    scales: str


def cases(chip: Chip) -> Iterator[Recipe]:
    for place, variant in enumerate(_variants(chip)):
        yield _random(chip, place, variant)
    yield from _integer_cases(chip)
    yield from _float_cases() if chip.features.kernel_family == "arch35" else ()


def shaped(call: Call[Any], dice: Dice, size: int) -> Call[Any]:
    variant, place = dice.choice(_variants(call.chip)), dice.integer(0, 999)
    entries = math.prod(np.broadcast_shapes(*_batches(place, variant)))
    m, n = matrix_of(size // entries, dice)
    k = 2 * dice.integer(1, 3 * GROUP // 2 if variant.scales in _BLOCKWISE else 80)
    types, attrs = _arguments(place, variant, (m, k, n))
    return call.op.bind({name: placeholder(*each) for name, each in types.items()}, attrs, call.chip)


def _variants(chip: Chip) -> list[_Variant]:
    return [
        _Variant(row, operand, target, scales)
        for row in TYPES[chip.features.kernel_family]
        for operand, target in itertools.product(row.operands, row.targets)
        for scales in _kinds_of_scale(row, operand)
    ]


def _kinds_of_scale(row: Types, operand: Format) -> list[str]:
    if row.pertoken_scale == E8M0:
        return ["mx"]
    return ["channel", "lone", *_BLOCKWISE * (operand.is_float and row.pertoken_scale is not None)]


def _random(chip: Chip, place: int, variant: _Variant) -> Recipe:
    row, operand, target, scales = variant
    sizes = 6, 98, 34 if place else 66
    if scales in _BLOCKWISE:  # These are large, so one operand type has a third block of k for all.
        sizes = 130 if scales == "block" else 6, 260 if operand == E4M3 else 132, 130
    types, attrs = _arguments(place, variant, sizes)
    name = f"quant_batch_matmul-{operand}-to-{target}-{scales}-{types['scale'][0]}"
    return settled_case(chip, name + "-pertoken" * bool(row.pertoken_scale), QUANT_BATCH_MATMUL, STIMULI, types, attrs)


def _batches(place: int, variant: _Variant) -> tuple[Shape, Shape]:
    return _BATCHES[0 if variant.operand == INT4 or variant.scales == "block" else place % 5]


def _arguments(place: int, variant: _Variant, sizes: Shape) -> tuple[dict[str, tuple[Format, Shape]], Attrs]:
    """The transposes, the batch axes and the types of scale and bias take turns."""
    (row, operand, target, scales), (m, k, n), turn = variant, sizes, place // 2
    first, second = _batches(place, variant)
    flips = operand != INT4 and turn % 2 == 1, turn % 4 > 1

    def left(*axes: int) -> Shape:
        return *first, *(axes[::-1] if flips[0] else axes)

    def right(*axes: int) -> Shape:
        return *second, *(axes[::-1] if flips[1] else axes)

    attrs: dict[str, Any] = {"dtype": target.name, "transpose_x1": flips[0], "transpose_x2": flips[1]}
    scale: Shape = (n if scales == "channel" else 1,)
    tokens: Shape = (1 if scales == "lone" and operand.is_float else m,)
    if scales == "mx":
        pairs = -(-k // 64)
        scale, tokens, attrs["group_size"] = (*right(pairs, n), 2), (*left(m, pairs), 2), Groups(1, 1, 32).packed
    elif scales in _BLOCKWISE:
        groups = Groups(GROUP if scales == "block" else 1, GROUP, GROUP)
        rows, depth, columns = -(-m // groups.m), -(-k // GROUP), -(-n // GROUP)
        scale, tokens, attrs["group_size"] = right(depth, columns), left(rows, depth), groups.packed
    types = {
        "x1": (operand, left(m, k)),
        "x2": (operand, right(k, n)),
        "scale": (row.scales[turn % len(row.scales)], scale),
    }
    types |= {"pertoken_scale": (row.pertoken_scale, tokens)} if row.pertoken_scale else {}
    if scales in ("channel", "mx"):
        types["bias"] = row.biases[turn % len(row.biases)], (2, 1, n) if len(first or second) == 1 else (n,)
    return types, attrs


def _given(corner: str, inputs: Tensors, target: Format, **attrs: Any) -> Recipe:
    name, attrs = f"quant_batch_matmul-{corner}", attrs | {"dtype": target.name}
    return given_recipe(name, QUANT_BATCH_MATMUL, inputs, attrs, settled=not corner.endswith("-open"))


def outer(rows: Any, columns: Any, fmt: Format = INT8) -> Tensors:
    """Operands whose sums are single products."""
    return {"x1": numbers(np.reshape(rows, (-1, 1)), fmt), "x2": numbers(np.reshape(columns, (1, -1)), fmt)}


def _integer_cases(chip: Chip) -> Iterator[Recipe]:
    dice, one = Dice("quant_batch_matmul"), numbers([1], FLOAT32)
    x1, x2 = dice.integers(-128, 127, (8, 96)), dice.integers(-128, 127, (96, 32))
    x1[0], x2[:, 0] = -128, -128
    operands = {"x1": numbers(x1, INT8), "x2": numbers(x2, INT8)}
    wide = numbers(dice.integers(2**21 - 2**31, 2**31 - 2**21, (32,)), INT32)
    yield _given("widest-sums", operands | {"scale": one, "bias": wide}, INT32)

    small = outer(dice.integers(1, 60, (16,)) * dice.signs((16,)), dice.integers(1, 127, (64,)))
    words = numbers(dice.floats(23, -6, -3, (64,)), FLOAT32).view(np.uint32).astype(np.uint64)
    words |= OFFSET.place(dice.integers(0, 511, (64,)).astype(np.uint64))
    words |= SIGNED.place(dice.integers(0, 1, (64,)).astype(np.uint64))
    yield _given("words-to-int8", small | {"scale": bits(words, UINT64)}, INT8)
    halves = bits([0x4020_3F00_0000], UINT64)  # a scale of 0.5 and an offset of 1
    yield _given("ties-to-int8", outer([1, -1], range(1, 17)) | {"scale": halves, "offset": one}, INT8)
    carries = outer([15, -15, 1], [17, 15, 127]) | {"scale": bits([0x4000_3F00_0000], UINT64)}  # 127.5 rounds up
    yield _given("carry-past-int8", carries, INT8)
    yield _given("offset-that-the-word-lacks", carries | {"offset": one}, INT8)
    yield _given("zero-times-infinity-to-int8", outer([0], [1]) | {"scale": bits([0x4000_7F80_0000], UINT64)}, INT8)
    yield _given("words-to-float16", small | {"scale": bits(words, UINT64)}, FLOAT16)
    yield _given("float16-overflow-open", outer([100, -100], [7]) | {"scale": bits([0x42C8_0000], UINT64)}, FLOAT16)
    specials = {
        "scale": numbers([np.inf, np.nan, -np.inf, 2], FLOAT32),
        "pertoken_scale": numbers([1, 2.0**-120, 0], FLOAT32),
    }
    yield _given("special-scales-open", outer([1, -3, 5], [1, 2, 3, 4]) | specials, BFLOAT16)
    yield _given("one-long-scale", small | {"scale": numbers([300.3], FLOAT32)}, BFLOAT16)

    scales = {"scale": numbers(dice.floats(23, -8, -5, (32,)), FLOAT32)}
    scales["pertoken_scale"] = numbers(dice.floats(23, -2, 0, (8,)), FLOAT32)
    for order in ORDERS[: 2 if chip.features.kernel_family == "a2" else 1]:
        yield _given(f"long-scales-{order}", operands | scales, FLOAT16, scale_order=order)
        yield _given(f"tie-and-zero-{order}", order_matters(), FLOAT16, scale_order=order)
    for bias in (INT32, FLOAT32, FLOAT16):
        biased = operands | scales | {"bias": numbers(dice.integers(-999, 999, (32,)), bias)}
        yield _given(f"long-scales-and-{bias}-bias-open", biased, FLOAT16)
    for target, exponents in ((FLOAT16, (-26, -24, -16, -15, -14, 0, 14)), (BFLOAT16, (-100, 0, 100))):
        values = _around_ties(target, exponents)
        scales = {"scale": numbers(values, FLOAT32), "pertoken_scale": numbers([1, 1], FLOAT32)}
        yield _given(f"roundings-to-{target}", outer([1, -1], np.ones(len(values))) | scales, target)


def order_matters() -> Tensors:
    """Sums of 695 and 0, under scales for which A2's two orders differ in a last bit and in the sign of a zero."""
    operands = {"x1": numbers([[100, 95]], INT8), "x2": numbers([[6, 0], [1, 0]], INT8)}
    return operands | {"scale": numbers([0.3, -1], FLOAT32), "pertoken_scale": numbers([1.25], FLOAT32)}


def _around_ties(fmt: Format, exponents: tuple[int, ...]) -> Array:
    steps = 2**fmt.fraction_bits
    rests = [0, 0.25, 0.5 - 2.0**-12, 0.5, 0.5 + 2.0**-12, 0.625, 0.75]
    places = np.add.outer([steps, steps + 1, steps + 2, 2 * steps - 1], rests).ravel()
    return np.outer(np.ldexp(1 / steps, exponents), places).ravel()


def _float_cases() -> Iterator[Recipe]:
    dice = Dice("quant_batch_matmul", "float")
    operands = {
        "x1": numbers(dice.floats(3, -2, 7, (8, 384)), E4M3),
        "x2": numbers(dice.floats(3, -2, 7, (384, 32)), E4M3),
    }
    for corner, scale, tokens in (("channel", (32,), (8,)), ("lone", (1,), (1,)), ("tile", (3, 1), (8, 3))):
        scales = {"scale": dice.floats(23, -8, -5, scale), "pertoken_scale": dice.floats(23, -8, -5, tokens)}
        inputs = operands | {name: numbers(values, FLOAT32) for name, values in scales.items()}
        yield _given(f"inexact-sums-{corner}-open", inputs, BFLOAT16, group_size=GROUP << 16 if corner == "tile" else 0)
    largest = outer([448, -448], [448, 416], E4M3) | {"scale": bits([0x3F80_0000], UINT64)}
    yield _given("largest-products", largest, FLOAT32)
    zero = outer([1], [1], E4M3) | {"scale": numbers([[-1]], FLOAT32), "pertoken_scale": numbers([[0]], FLOAT32)}
    yield _given("negative-zero-in-a-block", zero, FLOAT32, group_size=Groups(1, GROUP, GROUP).packed)
    yield _given("every-mx-scale-code", as_matmul(every_scale_code(E4M3)), FLOAT32)


def as_matmul(inputs: Tensors) -> Tensors:
    """From those of mmad_mx, with an even number of blocks."""
    left, right = inputs["a_scale"], inputs["b_scale"]
    right = right if right.ndim == 3 else right.reshape(-1, 2, right.shape[1]).swapaxes(1, 2)
    return {"x1": inputs["a"], "x2": inputs["b"], "scale": right, "pertoken_scale": left.reshape(len(left), -1, 2)}
