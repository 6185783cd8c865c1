"""Packing scale words on the C reference."""

from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import check, output, readable
from ascend_sim.native.sharing import GROUP, share_elements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, UINT64


def run(round_mode: int, scale: Array, offset: Array | None, kernel: int) -> Array:
    setup = kernel, round_mode
    scale_buffer, offset_buffer = readable(scale, FLOAT32), readable(offset, FLOAT32)
    words, words_buffer = output(scale.shape, UINT64)

    def part(start: int, stop: int) -> None:
        at = start * scale.itemsize
        inputs = scale_buffer + at, ffi.NULL if offset is None else offset_buffer + at
        check(lib.asim_trans_quant_param_v2_on(*setup, stop - start, *inputs, words_buffer + start * words.itemsize))

    share_elements(scale.size, scale.size, part, GROUP)
    return words
