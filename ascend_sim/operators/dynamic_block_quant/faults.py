"""Faults in DynamicBlockQuant."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array
from ascend_sim.formats import BFLOAT16, E4M3, FLOAT16, FLOAT32, INT8, Format
from ascend_sim.model import block_quant as stages
from ascend_sim.model.divider import divide, divide_flushing
from ascend_sim.model.rounding import leading_power, nearest
from ascend_sim.model.values import decode, sign_bit
from ascend_sim.ops import Call
from ascend_sim.verify.faults.fault import Fault, Replacements, Site, after, before, has_float8, with_attrs, writes

_BLOCK = ("dynamic_block_quant",)
_NEIGHBOURS = {"previous_column": (1, -1), "next_column": (-1, -1), "previous_row": (1, -2), "next_row": (-1, -2)}


def _divides(chip: Chip, op: str) -> bool:
    return chip.features.block_quant.method == "divide"


def _has_tiles(chip: Chip, op: str) -> bool:
    return max(chip.features.block_quant.row_block_sizes) > 1


def _capped(call: Call[Any]) -> bool:
    return call.plan.min_scale_bits != 0


def _maximum_without(left_out: Callable[[Array, Array, Site], Array]) -> Callable[[Site], Replacements]:
    """`left_out` takes each element's row and column in its block. A piece starts at a block's corner."""

    def masked(site: Site, magnitudes: Array, rows: int, cols: int) -> Array:
        row, col = np.ogrid[: magnitudes.shape[1], : magnitudes.shape[2]]
        return magnitudes * ~left_out(row, col, site)

    return lambda site: before(stages.block_maximum, lambda *arguments: masked(site, *arguments))


def _in_the_tail(row: Array, col: Array, site: Site) -> Array:
    """The columns past the last whole 64-lane vector."""
    return col + site.piece.boxes["y"][-1].start >= site.whole.inputs["x"].shape[-1] // 64 * 64


def _finite_only(magnitudes: Array, codes: Array, fmt: Format) -> Array:
    return magnitudes * np.isfinite(decode(codes, fmt))


def _scaled_as_neighbour(shift: int, axis: int) -> Callable[[Site], Replacements]:
    def replacements(site: Site) -> Replacements:
        plan, x = site.whole.plan, site.whole.codes("x")
        if not site.memo:
            magnitudes = stages.magnitude_bits.correct(x.reshape(-1, *x.shape[-2:]), plan.source)
            maxima = stages.block_maximum.correct(magnitudes, plan.block_rows, plan.block_cols)
            site.memo["maxima"] = np.roll(maxima, shift, axis).reshape(site.whole.outputs["scale"].shape)
        maxima = site.memo["maxima"][site.piece.boxes["scale"]]
        own_scale = site.piece.call.run()["scale"]
        return {
            stages.block_maximum: lambda *_: maxima.reshape(-1, *maxima.shape[-2:]),
            stages.write_scale: lambda *_: own_scale,
        }

    return replacements


def _misplaced(name: str, shift: int, axis: int) -> tuple[Fault, Fault]:
    words = name.replace("_", " ")
    return (
        Fault(
            f"scaled_by_{name}",
            f"each block of y uses the scale of the {words} of blocks",
            _BLOCK,
            _scaled_as_neighbour(shift, axis),
        ),
        Fault(
            f"scale_output_from_{name}",
            f"the scale output alone is rotated: each entry is that of the {words}",
            _BLOCK,
            garble=lambda _, outputs: {"scale": np.roll(outputs["scale"], shift, axis)},
        ),
    )


def _full_scale(value: int) -> Replacements:
    def with_value(stage: Any) -> Callable[..., Array]:
        return lambda amax, _, *rest: stage.correct(amax, value, *rest)

    return {
        stage: with_value(stage) for stage in (stages.divide_maximum, stages.multiply_maximum, stages.invert_maximum)
    }


def _via(fmt: Format) -> Fault:
    return Fault(
        f"quotient_via_{fmt}",
        f"quotient rounded via {fmt}",
        _BLOCK,
        before(stages.convert, lambda q, _: nearest(q, fmt)),
    )


def _times_reciprocal(numerator: Array, divisor: Array, readings: Any) -> Array:
    """Ordinary operands only: the flushes and special values stay the divider's."""
    quotient, product = (
        divide_flushing(numerator, divisor, readings),
        nearest(numerator * nearest(1 / divisor, FLOAT32), FLOAT32),
    )
    return np.where((quotient != 0) & np.isfinite(quotient) & np.isfinite(product), product, quotient)


def _eight_decimals(q: Array, _: Format) -> Array:
    """As NumPy's round does it in float32."""
    return np.where(np.abs(q) < 2**24, nearest(np.rint(nearest(q * 1e8, FLOAT32)) / 1e8, FLOAT32), q)


_KEEPS_SUBNORMALS: Replacements = {
    stages.divide_maximum: lambda amax, full_scale, readings: divide(amax, np.array([full_scale * 1.0]), readings),
    stages.divide_elements: divide,
}
_SKIPS_SPECIALS = after(stages.magnitude_bits, _finite_only)
_EIGHT_DECIMALS = before(stages.convert, _eight_decimals)

FAULTS = (
    Fault(
        "maximum_skips_last_lane",
        "a block's last column left out of its maximum",
        _BLOCK,
        _maximum_without(lambda row, col, site: (col + 1) % site.whole.plan.block_cols == 0),
    ),
    Fault(
        "maximum_skips_first_lane",
        "a block's first column left out of its maximum",
        _BLOCK,
        _maximum_without(lambda row, col, site: col % site.whole.plan.block_cols == 0),
    ),
    Fault(
        "maximum_of_first_64_lanes",
        "only a block's first 64 columns enter its maximum",
        _BLOCK,
        _maximum_without(lambda row, col, site: col % site.whole.plan.block_cols >= 64),
    ),
    Fault(
        "maximum_skips_last_row",
        "a block's last row left out of its maximum",
        _BLOCK,
        _maximum_without(lambda row, col, site: (row + 1) % site.whole.plan.block_rows == 0),
        lambda call: call.plan.block_rows > 1,
        possible=_has_tiles,
    ),
    Fault(
        "maximum_of_first_row",
        "only a block's first row enters its maximum",
        _BLOCK,
        _maximum_without(lambda row, col, site: row % site.whole.plan.block_rows > 0),
        possible=_has_tiles,
    ),
    Fault(
        "maximum_skips_tail",
        "columns past the last whole 64 left out of the maximum",
        _BLOCK,
        _maximum_without(_in_the_tail),
    ),
    Fault(
        "maximum_ignores_negatives",
        "negative elements left out of the maximum",
        _BLOCK,
        after(stages.magnitude_bits, lambda bits, codes, fmt: bits * (codes < sign_bit(fmt))),
    ),
    Fault(
        "maximum_skips_specials",
        "inf and NaN left out of the maximum, as in the vendor's script and older kernels",
        _BLOCK,
        _SKIPS_SPECIALS,
    ),
    Fault(
        "maximum_skips_nan",
        "NaN left out of the maximum",
        _BLOCK,
        after(stages.magnitude_bits, lambda bits, codes, fmt: bits * ~np.isnan(decode(codes, fmt))),
    ),
    *(fault for name, where in _NEIGHBOURS.items() for fault in _misplaced(name, *where)),
    Fault(
        "scale_output_inverted",
        "the scale output is F / amax",
        _BLOCK,
        before(stages.write_scale, lambda scale, *_: nearest(1 / scale, FLOAT32)),
    ),
    Fault(
        "scale_via_bfloat16",
        "the scale rounded to bfloat16",
        _BLOCK,
        after(stages.divide_maximum, lambda scale, *_: nearest(scale, BFLOAT16)),
        possible=_divides,
    ),
    Fault(
        "scale_power_of_two",
        "the scale cut to a power of two",
        _BLOCK,
        after(stages.divide_maximum, lambda scale, *_: np.where(np.isfinite(scale), leading_power(scale), scale)),
        possible=_divides,
    ),
    Fault(
        "zero_block_scale_one",
        "an all-zero block gets the scale 1",
        _BLOCK,
        before(stages.write_scale, lambda scale, amax, *_: np.where(amax == 0, 1.0, scale)),
    ),
    Fault(
        "int8_full_scale_128", "a block's maximum maps to 128 instead of 127", _BLOCK, _full_scale(128), writes(INT8)
    ),
    Fault(
        "e4m3_full_scale_240",
        "a block's maximum maps to 240 instead of 448",
        _BLOCK,
        _full_scale(240),
        writes(E4M3),
        possible=has_float8,
    ),
    Fault("min_scale_ignored", "min_scale ignored", _BLOCK, applies=_capped, recall=with_attrs(min_scale=0.0)),
    Fault(
        "min_scale_as_floor",
        "min_scale used as a floor on the scale, not its reciprocal as a cap",
        _BLOCK,
        {stages.divide_cap: lambda min_scale, _: min_scale, stages.apply_cap: np.maximum},
        _capped,
        possible=_divides,
    ),
    Fault(
        "cap_applied_to_infinity",
        "the cap also applies to an infinite scale",
        _BLOCK,
        {stages.apply_cap: np.minimum},
        _capped,
        possible=_divides,
    ),
    Fault(
        "dst_type_max_ignored",
        "dst_type_max ignored, as in the vendor's script",
        _BLOCK,
        applies=lambda call: bool(call.attrs["dst_type_max"]),
        recall=with_attrs(dst_type_max=0.0),
        possible=has_float8,
    ),
    *map(_via, (FLOAT16, BFLOAT16)),
    Fault(
        "script_eight_decimals",
        "vendor's script: the quotient rounded to 8 decimals first",
        _BLOCK,
        _EIGHT_DECIMALS,
        possible=has_float8,
    ),
    Fault(
        "divider_keeps_subnormals",
        "the divider keeps subnormals, as in the vendor's script",
        _BLOCK,
        _KEEPS_SUBNORMALS,
        possible=_divides,
    ),
    Fault(
        "script_block_quant",
        "vendor's script: no inf or NaN in the maximum, subnormals kept, 8 decimals, no dst_type_max",
        _BLOCK,
        {**_SKIPS_SPECIALS, **_KEEPS_SUBNORMALS, **_EIGHT_DECIMALS},
        recall=with_attrs(dst_type_max=0.0),
        possible=has_float8,
    ),
    Fault(
        "reciprocal_for_elements",
        "x multiplied by the scale's reciprocal instead of divided",
        _BLOCK,
        {stages.divide_elements: _times_reciprocal},
        question="divider",
        possible=_divides,
    ),
    Fault(
        "reciprocal_for_scale",
        "amax multiplied by 1 / F instead of divided",
        _BLOCK,
        {stages.divide_maximum: lambda amax, f, readings: _times_reciprocal(amax, np.array([f * 1.0]), readings)},
        question="divider",
        possible=_divides,
    ),
    Fault(
        "reciprocal_for_both",
        "both divisions done as products with reciprocals",
        _BLOCK,
        {
            stages.divide_elements: _times_reciprocal,
            stages.divide_maximum: lambda amax, f, readings: _times_reciprocal(amax, np.array([f * 1.0]), readings),
        },
        question="divider",
        possible=_divides,
    ),
    Fault(
        "script_cap_in_float64",
        "vendor's script: 1 / min_scale formed before min_scale is narrowed to float32",
        _BLOCK,
        lambda site: {
            stages.divide_cap: lambda *_: nearest(1 / np.array([float(site.whole.attrs["min_scale"])]), FLOAT32)
        },
        _capped,
        question="divider",
        possible=_divides,
    ),
    Fault(
        "script_a2_divides_for_scale",
        "vendor's Atlas A2 script: the scale is a quotient, not a product with 1 / 127",
        _BLOCK,
        {stages.multiply_maximum: lambda amax, f: nearest(amax / f, FLOAT32)},
        possible=lambda chip, op: not _divides(chip, op),
    ),
)
