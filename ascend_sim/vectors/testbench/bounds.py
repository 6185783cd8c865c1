"""The file from which the generated bench reads the bounds of unsettled elements. See docs/rtl-benches.md."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_sim.base.threads import NUMPY_THREADS, threaded_map
from ascend_sim.calls.call import Call
from ascend_sim.calls.settling import bound_pieces, bounds
from ascend_sim.datapath.unsettled import ranks
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FORMATS, HIFLOAT8, Format
from ascend_sim.numbers.values import decode, default_nan, float_codes, integer_codes
from ascend_sim.vectors.hex_file import hex_digits


def bounds_lines(call: Call[Any], backend: str | None) -> Iterator[bytes]:
    """A line for each unsettled element of y: the codes of its two ends, then 1 if it may be a NaN and 0 if not.

    The pieces of an element-wise operator come in row-major order, so the lines do too.
    """
    fmt = call.outputs["y"].format
    for unsettled in threaded_map(lambda piece: bounds(piece.call, backend)["y"], bound_pieces(call), NUMPY_THREADS):
        low, high = (_codes(end, fmt) for end in (unsettled.low, unsettled.high))
        words = np.stack([low, high, unsettled.may_be_nan.astype(low.dtype)], axis=1)
        text = np.pad(hex_digits(words, fmt, b"0123456789abcdef"), [(0, 0), (0, 0), (0, 1)], constant_values=ord(" "))
        text[:, -1, -1] = ord("\n")
        yield text.tobytes()


def _codes(values: Array, fmt: Format) -> Array:
    return float_codes(values, fmt) if fmt.is_float else integer_codes(values, fmt)


def code_orders() -> dict[str, Any]:
    """For the template, with types as their GE numbers. Unsigned integers need no entry."""
    by_value = np.argsort(ranks(decode(np.arange(256, dtype=np.uint8), HIFLOAT8)))
    return {
        "signed": [fmt.ge_number for fmt in FORMATS if fmt.kind == "signed"],
        "last_numbers": {fmt: _last_number(fmt) for fmt in FORMATS if fmt.is_float and fmt != HIFLOAT8},
        "hifloat8": HIFLOAT8.ge_number,
        "hifloat8_nan": default_nan(HIFLOAT8),
        "hifloat8_places": np.argsort(by_value).astype(np.uint8)[::-1].tobytes().hex(),
    }


def _last_number(fmt: Format) -> int:
    """The greatest positive code that is not a NaN."""
    return default_nan(fmt) - 1 if fmt.kind == "finite" else (2**fmt.exponent_bits - 1) << fmt.fraction_bits
