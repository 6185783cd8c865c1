"""mmad on the C reference."""

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import accumulator_format
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import check, constant, output, profile_struct, readable, struct
from ascend_sim.native.sharing import advanced, share_sums
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format


def multiply(
    chip: Chip, formats: tuple[Format, Format], a: Array, b: Array, bias: Array | None, hf32: str | None, kernel: int
) -> Array:
    (m, k), n, accumulator = a.shape, b.shape[1], accumulator_format(formats[0])
    full_bias = bias is not None and bias.ndim == 2
    config = struct(
        "asim_mmad_config",
        a_dtype=formats[0],
        b_dtype=formats[1],
        hf32=constant(hf32) if hf32 else 0,
        full_bias=full_bias,
    )
    setup, (acc, acc_buffer) = (kernel, profile_struct(chip), config), output((m, n), accumulator)
    a_buffer, b_buffer, bias_buffer = readable(a, formats[0]), readable(b, formats[1]), readable(bias, accumulator)

    def rows(start: int, stop: int) -> None:
        a_rows, acc_rows = advanced(a_buffer, start, k * a.itemsize), advanced(acc_buffer, start, n * acc.itemsize)
        bias_rows = advanced(bias_buffer, start * full_bias, n * acc.itemsize)
        check(lib.asim_mmad_with(*setup, stop - start, k, n, 0, n, a_rows, b_buffer, bias_rows, acc_rows))

    def columns(start: int, stop: int) -> None:
        check(lib.asim_mmad_with(*setup, m, k, n, start, stop - start, a_buffer, b_buffer, bias_buffer, acc_buffer))

    share_sums(formats[0], max(m, n), min(m, n), k, rows if m >= n else columns)
    return acc
