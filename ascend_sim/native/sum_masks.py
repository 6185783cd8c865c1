"""The C's part in the masks of sums: their intervals, and the screen of the outputs that follow them."""

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from ascend_sim.base.threads import over_ranges
from ascend_sim.datapath.accumulate.intervals import Ends, Floor, cannot_overflow
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import check, constant, struct
from ascend_sim.native.sharing import share_elements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E8M0, FLOAT32, Format
from ascend_sim.numbers.rounding import largest_finite, smallest_normal
from ascend_sim.numbers.values import decode

_BLOCK_LINES = 128  # the rows, and the columns, that the C works on at once
_LEAST_PRODUCTS = 1 << 22  # that repay waking a thread


def fill_ends(
    ends: Ends,
    formats: tuple[Format, Format],
    floor: Floor,
    kernel: int,
    a: Array,
    b: Array,
    bias: Array | None,
    scales: Sequence[Array] = (),
    rounding: tuple[int, str] = (0, "rint"),
) -> None:
    """The bounds of a (m, k) times b (k, n), which may have any strides. `scales` are MmadMx's, plain.

    `rounding` is how many bits a float32 operand loses on its way to HF32, and where a tie goes.
    """
    (m, k), n = a.shape, b.shape[1]
    if floor.is_rough:  # The C stops early, and would not see an infinity or NaN that came later.
        products = k * 4.0 * math.prod(map(_largest, (a, b, *scales), (*formats, E8M0, E8M0)))  # HF32 may round up
        start = 0.0 if bias is None else _largest(bias, FLOAT32)
        floor = floor._replace(is_rough=cannot_overflow(floor, k, start + products))
    dtypes = {"a_dtype": formats[0], "b_dtype": formats[1], "dropped_bits": rounding[0], "ties": constant(rounding[1])}
    config = struct("asim_interval_config", **dtypes, **floor._asdict())

    def fill(start: int, stop: int) -> None:
        rows, columns = (slice(start, stop), slice(None)) if m >= n else (slice(None), slice(start, stop))
        tensors = {"a": a[rows], "b": b.T[columns], **ends.mapped(itemgetter((rows, columns)))._asdict()}
        if scales:
            tensors |= {"a_scale": scales[0][rows], "b_scale": scales[1].T[columns]}
        if bias is not None:
            tensors["bias"] = np.broadcast_to(bias, (m, n))[rows, columns]
        views = struct(
            "asim_interval_tensors", **{name: (_address(each), *each.strides) for name, each in tensors.items()}
        )
        check(lib.asimpy_sum_intervals(kernel, config, len(tensors["a"]), k, len(tensors["b"]), views))

    over_ranges(max(m, n), _LEAST_PRODUCTS // (min(m, n) * k), fill, _BLOCK_LINES)


def _largest(codes: Array, fmt: Format) -> float:
    """No value is larger, nor is the smallest normal. It is NaN or infinite if one of them is."""
    if fmt.kind == "tapered":
        specials = np.flatnonzero(~np.isfinite(decode(np.arange(256), fmt))).astype(np.uint8)
        return math.inf if any((codes == code).any() for code in specials) else largest_finite(fmt)
    if fmt.kind == "bare":
        return largest_finite(fmt)
    # The greatest code is the largest negative value, if there is one. Read as signed, it is the largest positive one.
    ends = np.array([codes.max(), max(codes.view(f"i{codes.itemsize}").max(), 0)], codes.dtype)
    return float(np.abs(decode(ends, fmt)).max(initial=smallest_normal(fmt)))


def screen(
    config: Any, kernel: int, ends: Sequence[tuple[Array, Array]], rows: Array, columns: Array, addends: Array
) -> Array:
    """The kind of each element, from each group's low and high codes, which hold (entries, m, n) of them.

    `rows` is (entries, m, groups). `columns` broadcasts to (entries, groups, n), and `addends` to (entries, n).
    """
    (entries, m, groups), kinds = rows.shape, np.empty(ends[0][0].shape, np.uint8)
    n, sides = kinds.size // (entries * m), [[np.ascontiguousarray(pair[side]) for pair in ends] for side in (0, 1)]
    low, high = (ffi.new("uint32_t *[]", [_address(codes) for codes in side]) for side in sides)
    factors = rows, np.broadcast_to(columns, (entries, groups, n)), np.broadcast_to(addends, (entries, n))
    doubles = [ffi.from_buffer("double[]", np.ascontiguousarray(each, float)) for each in factors]

    def fill(start: int, stop: int) -> None:
        lib.asimpy_screen_sums(kernel, config, groups, m, n, start, stop - start, low, high, *doubles, _address(kinds))

    share_elements(entries * m, kinds.size * groups, fill)
    return kinds


def _address(tensor: Array) -> Any:
    """The caller must keep the tensor."""
    return ffi.cast("void *", tensor.ctypes.data)
