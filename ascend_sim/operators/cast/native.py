"""Cast on the C reference."""

from ascend_sim.chips.chip import Chip
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import check, constant, output, profile_struct, readable, struct
from ascend_sim.native.sharing import GROUP, share_elements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.operators.cast.model import CastPlan


def run(chip: Chip, plan: CastPlan, x: Array, kernel: int) -> Array:
    config = struct(
        "asim_cast_config",
        source=plan.source,
        target=plan.target,
        round_mode=constant(plan.round_mode),
        saturate=plan.saturate,
    )
    setup = kernel, profile_struct(chip), config
    x_buffer, (y, y_buffer) = readable(x, plan.source), output(x.shape, plan.target)

    def part(start: int, stop: int) -> None:
        span = stop - start, x_buffer + start * x.itemsize, y_buffer + start * y.itemsize
        if plan.deq_scale is None:
            check(lib.asim_cast_with(*setup, *span))
        else:
            check(lib.asim_cast_deq(profile_struct(chip), plan.saturate, plan.deq_scale, *span))

    share_elements(x.size, x.size, part, GROUP)
    return y
