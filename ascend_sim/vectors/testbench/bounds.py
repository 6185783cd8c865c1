"""The file from which the generated bench reads the bounds of unsettled elements. See docs/rtl-benches.md."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_sim.base.threads import NUMPY_THREADS, threaded_map
from ascend_sim.calls.call import Call
from ascend_sim.calls.narrow_bounds import is_narrow
from ascend_sim.calls.settling import bound_pieces, bounds
from ascend_sim.datapath.unsettled import ranks
from ascend_sim.numbers.boxes import Box, box_shape, boxes
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FORMATS, HIFLOAT8, Format
from ascend_sim.numbers.values import decode, default_nan, float_codes, integer_codes
from ascend_sim.vectors.hex_file import hex_digits

FLAGS = {"MAY_BE_NAN": 1, "NARROW": 2, "INTERVAL": 4}


def bounds_lines(call: Call[Any], expected: Array, backend: str | None) -> Iterator[bytes]:
    """A line for each unsettled element of y, in row-major order: the codes of its two ends, then its FLAGS."""
    fmt, shape = call.outputs["y"]
    # The usual pieces may run down the columns, so they lend only their size.
    steps = box_shape(shape, call.op.granule(call), next(bound_pieces(call)).call.lead_type.size)

    def lines_of(box: Box) -> bytes:
        unsettled = bounds(call.op.restrict(call, box).call, backend)["y"]
        narrow = is_narrow(unsettled, expected, box, fmt)
        flags = np.stack([unsettled.may_be_nan, narrow, unsettled.is_interval], axis=1) @ list(FLAGS.values())
        low, high = (_codes(end, fmt) for end in (unsettled.low, unsettled.high))
        words = np.stack([low, high, flags.astype(low.dtype)], axis=1)
        text = np.pad(hex_digits(words, fmt, b"0123456789abcdef"), [(0, 0), (0, 0), (0, 1)], constant_values=ord(" "))
        text[:, -1, -1] = ord("\n")
        return text.tobytes()

    return threaded_map(lines_of, boxes(shape, steps), NUMPY_THREADS)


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
