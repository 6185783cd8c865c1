"""mmad on the C reference."""

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import accumulator_format
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import check, chip_struct, output, readable
from ascend_sim.native.sharing import advanced, share_sums
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format


def multiply(chip: Chip, formats: tuple[Format, Format], a: Array, b: Array, bias: Array | None, kernel: int) -> Array:
    a_format, b_format = formats
    (m, k), n = a.shape, b.shape[1]
    accumulator = accumulator_format(a_format)
    acc, acc_buffer = output((m, n), accumulator)
    setup = kernel, chip_struct(chip), a_format.ge_number, b_format.ge_number
    a_buffer, b_and_bias = readable(a, a_format), (readable(b, b_format), readable(bias, accumulator))

    def rows(start: int, stop: int) -> None:
        a_rows, acc_rows = advanced(a_buffer, start, k * a.itemsize), advanced(acc_buffer, start, n * acc.itemsize)
        check(lib.asim_mmad_on(*setup, stop - start, k, n, a_rows, *b_and_bias, acc_rows))

    def columns(start: int, stop: int) -> None:
        check(lib.asim_mmad_columns_on(*setup, m, k, n, start, stop - start, a_buffer, *b_and_bias, acc_buffer))

    share_sums(chip, a_format, max(m, n), min(m, n), k, rows if m >= n else columns)
    return acc
