"""The Fixpipe on the C reference."""

from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.calls.in_c import input_buffers, masks_in_c
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.fixpipe.model import FixpipePlan
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import check, chip_struct, constant, output, profile_struct, readable, struct
from ascend_sim.native.sharing import share_elements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import UINT64


def masks(call: Call[FixpipePlan], kernel: int) -> dict[str, Mask]:
    setup = kernel, profile_struct(call.chip), _config(call.plan)

    def arguments(part: Call[FixpipePlan]) -> tuple[Any, ...]:
        acc, words = input_buffers(part)
        return *setup, *part.lead_type.shape, acc, len(part.inputs.get("scale", ())), words

    return masks_in_c(call, lib.asim_fixpipe_settled, arguments)


def _config(plan: FixpipePlan) -> Any:
    return struct(
        "asim_fixpipe_config",
        source=plan.source,
        target=plan.target,
        scaled=plan.mode.scaled,
        round_mode=constant(plan.mode.round_mode),
        relu=plan.relu,
        saturate=plan.saturate,
    )


def run(chip: Chip, plan: FixpipePlan, acc: Array, words: Array | None, kernel: int) -> Array:
    setup = kernel, chip_struct(chip), _config(plan)
    acc_buffer, (y, y_buffer) = readable(acc, plan.source), output(acc.shape, plan.target)
    word_count, words_buffer = 0 if words is None else words.size, readable(words, UINT64)
    m, n = acc.shape if word_count > 1 else (acc.size, 1)  # columns matter only if each has its word

    def part(start: int, stop: int) -> None:
        rows, y_rows = acc_buffer + start * n * acc.itemsize, y_buffer + start * n * y.itemsize
        check(lib.asim_fixpipe_on(*setup, stop - start, n, rows, word_count, words_buffer, y_rows))

    share_elements(m, acc.size, part)
    return y
