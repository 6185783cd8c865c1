"""mmad_mx on the C reference."""

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import check, output, profile_struct, readable, struct
from ascend_sim.native.sharing import share_sums
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E8M0, FLOAT32, Format


def multiply(
    chip: Chip, formats: tuple[Format, Format], a: Array, b: Array, scales: list[Array], bias: Array | None, kernel: int
) -> Array:
    """Each scale is plain or paired."""
    (m, k), n, (a_scale, b_scale) = a.shape, b.shape[1], scales
    a_scale = a_scale if a_scale.ndim == 3 else _paired(a_scale)
    b_scale = b_scale if b_scale.ndim == 3 else _paired(b_scale.T).swapaxes(0, 1)
    setup = kernel, profile_struct(chip), struct("asim_mmad_mx_config", a_dtype=formats[0], b_dtype=formats[1])
    operands = readable(a, formats[0]), 0, readable(b, formats[1]), 0, readable(a_scale, E8M0), readable(b_scale, E8M0)
    bias_buffer, (acc, acc_buffer) = readable(bias, FLOAT32), output((m, n), FLOAT32)

    def columns(start: int, stop: int) -> None:
        check(lib.asim_mmad_mx(*setup, m, k, n, start, stop - start, *operands, bias_buffer, acc_buffer))

    share_sums(formats[0], n, m, k, columns)
    return acc


def _paired(rows: Array) -> Array:
    pairs, spare = divmod(rows.shape[1], 2)
    return np.pad(rows, ((0, 0), (0, spare))).reshape(len(rows), pairs + spare, 2)
