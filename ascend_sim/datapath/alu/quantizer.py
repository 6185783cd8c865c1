"""How every vector quantizer ends: scale each element, add an offset, and round once."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.alu.instructions import total, vector_unit
from ascend_sim.datapath.alu.model import divide
from ascend_sim.datapath.convert.model import SATURATING, to_float, to_integer
from ascend_sim.datapath.forked import Forked, Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT64, Format

# The product of three such magnitudes is a normal float32.
_TAME = 2.0**-40, 2.0**40
_REACH = 2.0**-21  # over the relative error of a multiply, a quotient that is 1.5 ulp off, and an add
_FLOAT8_BOUNDARY_BITS = 4  # the most fraction bits of a tie between two 8-bit floats

add_offset = total.as_step("quantizer.add_offset", "The scaled element plus the offset, as a float32.")


@stage("quantizer.convert")
def convert(values: Array, fmt: Format, round_mode: str, clamps: bool) -> Array:
    """One rounding into the output's type. A kernel's route to an integer, by int16 and float16, gives the same."""
    return (
        to_float(values, fmt, round_mode, SATURATING) if fmt.is_float else to_integer(values, fmt, round_mode, clamps)
    )


def fuses(readings: Readings) -> bool:
    return readings.multiply_add == "fused"


def quantize(
    dp: Datapath,
    x: Array,
    target: Format,
    round_mode: str,
    factors: Sequence[Signal] = (),
    divisor: "Signal | None" = None,
    offset: "Signal | None" = None,
    may_wrap: bool = False,
) -> Signal:
    """The codes of x * factors / divisor + offset, from the left. The operands broadcast to x."""
    unit, given = vector_unit(dp), [*factors, *(each for each in (divisor, offset) if each is not None)]
    spread = (dp.moved(each, partial(np.broadcast_to, shape=x.shape)) for each in given)
    q, *operands = dp.focus(lambda: _suspects(x, factors, divisor, offset, target, round_mode), x, *spread)
    addend = operands.pop() if offset is not None else None
    *first, last = operands
    for factor in first:
        q = unit.multiply(q, factor)
    if divisor is not None:
        q = divide(dp, q, last)
        q = q if addend is None else unit.add(q, addend, add_offset)
    else:
        q = unit.multiply(q, last) if addend is None else unit.multiply_add(q, last, addend, fuses, add=add_offset)
    asks = not target.is_float and (may_wrap or dp.features.kernel_family == "arch35")

    def work(readings: Readings, each: Array) -> Array:
        return convert(each, target, round_mode, not asks or readings.quantizer_overflow == "saturates")

    return dp.each(work, q)


def _suspects(
    x: Array,
    factors: Sequence[Signal],
    divisor: "Signal | None",
    offset: "Signal | None",
    target: Format,
    round_mode: str,
) -> Array:
    """The flat indices of all but the elements that lie, by any route, well inside one code's range."""
    if round_mode == "hybrid":  # its threshold is made of the low bits
        return np.arange(x.size)
    term, reach = x, np.full(1, _REACH)
    steps: list[tuple[Callable[..., Array], Signal | None]] = [(np.multiply, factor) for factor in factors]
    steps.append((np.divide, divisor))
    for apply, operand in steps:
        if operand is not None:
            own, doubt = _with_doubt(operand)
            relative = doubt / np.abs(own)
            term, reach = apply(term, own), reach + np.where(relative < 2.0**-10, 2 * relative, np.nan)
    slack = np.abs(term) * reach
    if offset is not None:
        own, doubt = _with_doubt(offset)
        term, slack = term + own, slack + (np.abs(own) * _REACH + 2 * doubt)
    low, high = term - slack, term + slack
    if target.is_float:
        kept = np.uint64(FLOAT64.fraction_bits - _FLOAT8_BOUNDARY_BITS)
        safe = (low.view(np.uint64) >> kept == high.view(np.uint64) >> kept) & np.isfinite(slack)
    else:
        whole, (least, greatest) = np.rint if round_mode == "rint" else np.floor, target.integer_range
        safe = (whole(low) == whole(high)) & (low >= least) & (high <= greatest)
    return np.flatnonzero(~(safe & _is_tame(x)))


def _with_doubt(signal: Signal) -> tuple[Array, Array]:
    """The operand, and how far off its other candidates lie. That is NaN if a step could flush or overflow."""
    forked = Forked.of(signal)
    own, (owners, others, _) = forked.table, forked.others
    doubt = np.where(_is_tame(own), 0.0, np.nan)
    np.maximum.at(doubt, owners, np.where(_is_tame(others), np.abs(others - own[owners]), np.nan))
    return forked.per_element(own).reshape(forked.shape), forked.per_element(doubt).reshape(forked.shape)


def _is_tame(values: Array) -> Array:
    magnitudes = np.abs(values)
    return (magnitudes < _TAME[1]) & ((magnitudes > _TAME[0]) | (magnitudes == 0))
