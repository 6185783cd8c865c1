"""Integer sums that a narrow, saturating or floating accumulator gets wrong."""

from collections.abc import Iterator, Sequence

import numpy as np

from ascend_sim.datapath.accumulate.model import N0, fractal_depth
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import INT32, Format
from ascend_sim.operators.mmad.dots import LONGEST_INSTRUCTION, Dots, column, constant_rows, pick
from ascend_sim.stimulus.probes import Dice
from ascend_sim.stimulus.stream import Stream

SUM_WIDTHS = (16, 24, 30)

# What is left of a large sum: few enough bits that a float16 shows the last one.
_REMAINDERS = (1, -1, 2, -3, 86, -171, 255, -256)
_LOW_BITS = (1, 0x1233, 0x2AAB, 0x7FFF)


def product_widths(fmt: Format) -> list[int]:
    """The SUM_WIDTHS that products alone pass, in a k that a test bench can afford."""
    return [bits for bits in SUM_WIDTHS if 2**bits <= 2**18 * fmt.integer_range[0] ** 2]


def round_trip_widths(fmt: Format) -> list[int]:
    """The SUM_WIDTHS that many columns can afford to pass and come back from."""
    return [bits for bits in SUM_WIDTHS if 2**bits <= 2**12 * fmt.integer_range[0] ** 2]


def extremes(fmt: Format) -> Iterator[Dots]:
    """The largest sums of one block, and of more than one instruction."""
    low, high = fmt.integer_range
    ends = (low, low + 1, -1, 1, high)
    yield constant_rows("block-of-extremes", ends, ends, fractal_depth(fmt))
    yield constant_rows("long-k-of-extremes", (low, high), (low, high), LONGEST_INSTRUCTION + 2)


def carry_chains(fmt: Format) -> Dots:
    """Every bit of the bias, with a carry or a borrow that runs up to it from the first block or from the second."""
    steps = column([0, 1, -1, 2, -2, *fmt.integer_range])
    a = np.zeros((2 * len(steps), fractal_depth(fmt) + 1))
    a[: len(steps), :1] = a[len(steps) :, -1:] = steps
    bias = [sign * 2**bit - less for bit in range(INT32.bits - 1) for sign in (1, -1) for less in (0, 1)]
    bias += [0x55555555, -0x55555555, 0x2AAAAAAB, -0x2AAAAAAB]
    return Dots("carry-chains", a, np.ones((a.shape[1], len(bias))), np.array(bias, np.float64))


def bias_at_the_ends(fmt: Format) -> Dots:
    (low, high), (least, greatest) = fmt.integer_range, INT32.integer_range
    bias = np.array([greatest - high, least + high, greatest, least], np.float64)
    return Dots("bias-to-int32-ends", column([high, high - 1, high - 2, 0, low]), column([1, -1, 0, 0]).T, bias)


def overflow(fmt: Format) -> Dots:
    """Past each end and back: within a block, in the next block, or not at all."""
    high, depth = fmt.integer_range[1], fractal_depth(fmt)
    a = np.zeros((4, depth + 1))
    a[:, 0], a[2, 1], a[3, depth] = (1, high, high, high), -high, -high
    return Dots("overflow-open", a, np.tile([-1.0, 1.0], (depth + 1, 1)), np.array(INT32.integer_range, np.float64))


def overflow_everywhere(fmt: Format) -> Dots:
    """Each accumulator of a tile passes each end of int32. In two more tiles it ends at one, or just short of it."""
    dice, high, depth = Dice("overflow", fmt.name), fmt.integer_range[1], 2 * fractal_depth(fmt)
    a, b = dice.integers(-high, high, (N0, depth)), dice.integers(-high, high, (depth, N0))
    a = np.vstack([a, -a, a, -a])
    sums, (least, greatest) = a @ b, INT32.integer_range
    margins = np.minimum(dice.mixed(sums.shape, 0, dice.patterns(2 * fmt.bits, sums.shape)), np.abs(sums) // 2)
    excess = np.where(np.arange(len(a))[:, np.newaxis] < 2 * N0, margins + 1, -margins)
    bias = np.where(sums > 0, greatest + excess, least - excess) - sums
    return Dots("overflow-in-every-accumulator-open", a * 1.0, b * 1.0, bias.clip(least, greatest) * 1.0)


def past(fmt: Format, bits: int) -> Dots:
    """Products that pass 2^bits in each direction. In half of the columns the bias cancels all but the low bits."""
    totals = _peaks(bits) if bits in round_trip_widths(fmt) else [2**bits + _LOW_BITS[1], -(2**bits) - _LOW_BITS[2]]
    a, b = _leg(fmt, totals * 2)
    cancelling = [left - total for total, left in zip(totals, _REMAINDERS, strict=False)]
    return Dots(f"past-2p{bits}", a, b, np.array([0] * len(totals) + cancelling, np.float64))


def round_trip(fmt: Format, bits: int) -> Dots:
    peaks = _peaks(bits)
    up, down = _leg(fmt, peaks), _leg(fmt, [left - peak for peak, left in zip(peaks, _REMAINDERS, strict=True)])
    return Dots(f"past-2p{bits}-and-back", np.hstack([up[0], down[0]]), np.vstack([up[1], down[1]]))


def products_to_the_ends(fmt: Format) -> Dots:
    return Dots("products-to-int32-ends", *_leg(fmt, INT32.integer_range))


def _peaks(bits: int) -> list[int]:
    """Odd sums just past 2^bits, and past twice that."""
    return [sign * (2 ** (bits + at // 2) + low) for at, low in enumerate(_LOW_BITS) for sign in (1, -1)]


def _leg(fmt: Format, totals: Sequence[int]) -> tuple[Array, Array]:
    """A row of data, and for each total a column of weights whose partial sums move steadily to it and no further.

    The data is large and often odd, so that low bits are at stake all the way. Its last lane is 1, for the remainder.
    """
    high, wanted = fmt.integer_range[1], np.array(totals, np.int64)
    sizes, stream = np.arange(high - high // 32, high + 1), Stream.named("leg", *totals)
    lanes = int(np.abs(wanted).max()) // (int(sizes[0]) * high) + 2
    lanes += -lanes % 256  # The coverage bins see a partial sum that ends on a multiple of this.
    data = pick(stream, sizes, (lanes - 1, 1))
    running = np.cumsum(data, axis=0)
    even_share, left = np.divmod(np.abs(wanted), running[-1])
    weights = even_share + (running <= left)
    weights = np.vstack([weights, np.abs(wanted) - (data * weights).sum(axis=0)]) * np.sign(wanted)
    signs = pick(stream.fork("signs"), np.array([1, -1]), (lanes, 1))
    return (np.vstack([data, [1]]) * signs).T * 1.0, weights * signs * 1.0
