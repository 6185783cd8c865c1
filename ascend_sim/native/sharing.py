"""How work in the C is shared among threads. They share the outputs, never a sum."""

from collections.abc import Callable
from typing import Any

from ascend_sim.base.threads import over_ranges, thread_count
from ascend_sim.native._c_ref import ffi
from ascend_sim.numbers.formats import Format

LEAST_PER_THREAD = 1 << 19  # elements; fewer take less time than waking a thread
GROUP = 64  # the kernels pad a range to a multiple of this
_PANEL = 32  # the kernels' width in outputs
_LEAST_INTEGER_PRODUCTS, _LEAST_FLOAT_PRODUCTS = 1 << 25, 1 << 22  # that repay waking a thread
# Packing an operand costs about as much as multiplying it this many times.
PACKING_PRODUCTS = 32


def share_sums(operand: Format, lines: int, across: int, depth: int, work: Callable[[int, int], None]) -> None:
    """Call work(start, stop) on ranges of lines. A line has `across` outputs, each a sum of `depth` products."""
    products = _LEAST_FLOAT_PRODUCTS if operand.is_float else _LEAST_INTEGER_PRODUCTS
    worth_a_thread = products // ((across + PACKING_PRODUCTS) * max(depth, 1))
    # Each range packs the other operand again, so a thread takes several only if they are long.
    worth_packing = min(lines // thread_count(), 64 * PACKING_PRODUCTS)
    least = max(worth_a_thread, worth_packing, 1)
    over_ranges(lines, least, work, _PANEL if least >= _PANEL else 1)


def advanced(buffer: Any, index: int, size: int) -> Any:
    """The buffer from this one of its items, which have `size` bytes."""
    return buffer if buffer == ffi.NULL else buffer + index * size


def share_elements(units: int, elements: int, work: Callable[[int, int], None], multiple: int = 1) -> None:
    """Call work(start, stop) on ranges of units, such as rows, that hold this many elements in all."""
    if elements:
        over_ranges(units, -(-LEAST_PER_THREAD * units // elements), work, multiple)
