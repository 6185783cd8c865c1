"""The operands that the Cube multiplies for some elements of an output."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.checking.locating.quantities import Quantities, Quantity, in_step_order
from ascend_sim.chips.designs import UNCUT_JOINS, AccumulatorDesign
from ascend_sim.datapath.accumulate.float_sum import cut, largest_power
from ascend_sim.datapath.accumulate.model import Tile, accumulator_format, fractal_depth
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT32, Format
from ascend_sim.numbers.rounding import leading_power, nearest, spacing
from ascend_sim.numbers.values import decode

MOST_PRODUCTS = 1 << 13  # in one sum


@dataclass(frozen=True)
class Operands:
    """The values of A and B, each as (elements, k). In a convolution A is the filter, and k is the kernel's order."""

    formats: tuple[Format, Format]
    a: Array
    b: Array

    @property
    def depth(self) -> int:
        return int(self.a.shape[1])

    def take(self, rows: Array) -> "Operands":
        return Operands(self.formats, self.a[rows], self.b[rows])

    @classmethod
    def joined(cls, parts: list["Operands"]) -> "Operands":
        """Padded with zeros to a power of two, so that every period divides it."""
        depth = 1 << (max(part.depth for part in parts) - 1).bit_length()
        sides = ([part.a for part in parts], [part.b for part in parts])
        a, b = (np.concatenate([np.pad(x, ((0, 0), (0, depth - x.shape[1]))) for x in side]) for side in sides)
        return cls(parts[0].formats, a, b)


def operands_at(call: Call[Any], index: tuple[Array, ...]) -> tuple[Operands, Quantities] | None:
    """With what they say of each sum as a whole. None for a call with no sums, or with very long ones."""
    if not 0 < call.op.products_per_output(call) <= MOST_PRODUCTS or (sums := call.op.sums(call)) is None:
        return None
    places = sums.arranged(np.arange(call.lead_type.size).reshape(sums.shape))[in_step_order(call, call.lead, index)[1]]
    entries, rows, columns = np.unravel_index(places, sums.shape)
    batches = list(sums.batches(call.chip))
    if (depth := max(matrices.depth for _, matrices in batches)) > MOST_PRODUCTS:
        return None
    a, b = np.zeros((2, len(places), depth))
    first, lanes = slice(0, 1), slice(0, depth)
    for batch, matrices in batches:
        members = range(sums.shape[0])[batch]
        for entry in (int(each) for each in np.unique(entries) if int(each) in members):
            one = slice(members.index(entry), members.index(entry) + 1)
            for side, (values, along) in enumerate(((a, rows), (b, columns))):
                for at in np.unique(along[entries == entry]):
                    cuts = (first, slice(at, at + 1)) if side else (slice(at, at + 1), first)
                    chosen = np.flatnonzero((entries == entry) & (along == at))
                    values[np.ix_(chosen, matrices.k)] = matrices.fetch(Tile(one, *cuts), lanes)[side].ravel()
    codes = np.broadcast_to(np.uint32(0) if sums.bias is None else sums.bias, sums.shape)[entries, rows, columns]
    operand, products = sums.formats[0], a * b
    start = decode(codes, fmt := accumulator_format(operand))
    if fmt.is_float:
        events = {} if sums.is_scaled else _float_events(products, start, call.chip.accumulator(operand))
    else:
        events = _overflows(products, start, fractal_depth(operand))
    flags = {Quantity(name, "flag", is_shown=False): np.asarray(each.any(1)) for name, each in events.items()}
    return Operands(sums.formats, a, b), flags | _of_sums(products, codes, fmt)


def in_blocks(products: Array, size: int) -> Array:
    """As (elements, blocks, size)."""
    return np.pad(products, ((0, 0), (0, -products.shape[1] % size))).reshape(len(products), -1, size)


def _overflows(products: Array, start: Array, size: int) -> dict[str, Array]:
    running = start[:, np.newaxis] + np.cumsum(in_blocks(products, size).sum(axis=2), axis=1)
    below, above = running < INT32.integer_range[0], running > INT32.integer_range[1]
    return {"the sum overflows": below | above, "the sum overflows downward": below, "the sum overflows upward": above}


def _float_events(products: Array, start: Array, design: AccumulatorDesign) -> dict[str, Array]:
    """For each block. The running sum is the exact one rounded, which is near the accumulator's."""
    blocks = np.moveaxis(in_blocks(products, design.block), 2, 0)
    top = largest_power(blocks)
    g = cut(blocks, top, design).sum(axis=0)
    c = nearest(np.cumsum(np.column_stack([start, g[:, :-1]]), axis=1), FLOAT32)
    joint = np.maximum(top, leading_power(c))
    events = {
        "a block's sum is negative": g < 0,
        "a block's sum cancels most of the running sum": np.abs(c + g) < np.abs(c) / 2,
    }
    terms = {"product": (blocks, top), "block sum": (g[np.newaxis], joint), "running sum": (c[np.newaxis], joint)}
    for name, (values, power) in () if design.join in UNCUT_JOINS else terms.items():
        inexact = np.isfinite(values) & (cut(values, power, design) != values)
        events[f"a {name} loses bits in its cut"] = inexact.any(axis=0)
        events[f"a negative {name} loses bits in its cut"] = (inexact & (values < 0)).any(axis=0)
    return events


def _of_sums(products: Array, bias: Array, fmt: Format) -> Quantities:
    sizes, total, start = np.abs(products), products.sum(axis=1), decode(bias, fmt)
    largest, smallest = sizes.max(axis=1), np.where(sizes > 0, sizes, np.inf).min(axis=1)
    running = start[:, np.newaxis] + np.cumsum(products, axis=1)
    peak = np.maximum(np.abs(running).max(axis=1), np.abs(start))
    numbers = {"the sum of the products": total, "the largest product": largest, "the largest running sum": peak}
    found = {Quantity("bias", "code", fmt): bias}
    if fmt.is_float:
        top = leading_power(largest)
        numbers["the smallest product over the largest"] = leading_power(smallest) / top
        numbers["the sum over the largest product"] = leading_power(total + start) / top
        numbers["the sum over the largest running sum"] = leading_power(total + start) / leading_power(peak)
        numbers["the bias over the largest product"] = leading_power(start) / top
        found[Quantity("the rounding of the sum", "rounding")] = np.abs(total + start) / spacing(total + start, FLOAT32)
    found[Quantity("the bias and the products' sum differ in sign", "flag", is_shown=False)] = start * total < 0
    return found | {Quantity(name, "number", is_shown=values is total): values for name, values in numbers.items()}
