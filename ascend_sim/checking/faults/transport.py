"""Faults between a correct datapath and the dump: layout, byte order, stuck bits and unwritten memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_sim.base.phrases import count_of
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.fault import Fault, target
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format

_FRACTAL_ROWS = 16
_LEAST_EVIDENCE = 16  # elements; in fewer, some bit or tail fits any corruption
_LEAST_ODD_FILL = 4  # elements that must share a fill which is not one of the usual ones


def _garbling(
    name: str, description: str, change: Callable[[Array, Format], Array], output: str = "", **more: Any
) -> Fault:
    """Of the lead output, which the descriptions call y, unless another is named."""

    def garble(call: Call[Any], outputs: Tensors) -> Tensors:
        spoilt = output or call.lead
        return {spoilt: change(outputs[spoilt], call.outputs[spoilt].format).reshape(outputs[spoilt].shape)}

    return Fault(name, description, garble=garble, **more)


def _reversed_in_groups(codes: Array, lanes: int) -> Array:
    padded = np.pad(codes.ravel(), (0, -codes.size % lanes))
    return padded.reshape(-1, lanes)[:, ::-1].ravel()[: codes.size]


def _lanes_reversed(bits: int) -> Fault:
    return _garbling(
        f"lanes_reversed_in_{bits}_bits",
        f"elements in reverse order within each {bits}-bit word",
        lambda y, fmt: _reversed_in_groups(y, bits // fmt.bits),
        applies=lambda call: target(call).bits < bits,
    )


def _fractal(columns: int) -> Fault:
    def to_nz(y: Array, _: Format) -> Array:
        rows, cols = y.shape[-2:]
        padded = np.pad(y.reshape(-1, rows, cols), [(0, 0), (0, -rows % _FRACTAL_ROWS), (0, -cols % columns)])
        return padded.reshape(*padded.shape[:2], -1, columns).swapaxes(1, 2).ravel()[: y.size]

    description = f"y left in the FRACTAL_NZ layout, {columns} columns to a fractal"
    return _garbling(f"fractal_nz_{columns}", description, to_nz, applies=_is_matrix)


def _is_matrix(call: Call[Any]) -> bool:
    return len(call.lead_type.shape) in (2, 3)


def _stuck(output: str, bit: int, level: int) -> Fault:
    def change(codes: Array, _: Format) -> Array:
        mask = codes.dtype.type(1 << bit)
        return codes | mask if level else codes & ~mask

    return _garbling("stuck_bit", f"bit {bit} of {output or 'y'} stuck at {level}", change, output, tailor=_which_bit)


def _which_bit(call: Call[Any], expected: Tensors, got: Tensors) -> Fault | None:
    for name, codes in expected.items():
        if codes.size >= _LEAST_EVIDENCE and (changed := int(np.bitwise_or.reduce(codes ^ got[name], axis=None))):
            always, ever = (int(both.reduce(got[name], axis=None)) for both in (np.bitwise_and, np.bitwise_or))
            if changed.bit_count() == 1 and changed & (always | ~ever):
                return _stuck(name, changed.bit_length() - 1, int(bool(changed & always)))
    return None


def _unwritten(output: str, count: int, fill: int) -> Fault:
    def change(codes: Array, _: Format) -> Array:
        return np.concatenate([codes.ravel()[:-count], np.full(min(count, codes.size), fill, codes.dtype)])

    description = f"unwritten tail: the last {count_of(count, 'element')} of {output or 'y'} left at {fill:#x}"
    return _garbling("unwritten_tail", description, change, output, tailor=_which_tail)


def _which_tail(call: Call[Any], expected: Tensors, got: Tensors) -> Fault | None:
    for name, codes in got.items():
        flat, fmt = codes.ravel(), call.outputs[name].format
        wrong = flat != expected[name].ravel()
        if flat.size >= _LEAST_EVIDENCE and wrong.any():
            count, fill = flat.size - int(wrong.argmax()), int(flat[-1])
            usual = fill in (0, 2**fmt.bits - 1, int(encode(1.0, fmt)))  # TTK fills its buffers with ones
            if (flat[-count:] == fill).all() and (usual or count >= _LEAST_ODD_FILL):
                return _unwritten(name, count, fill)
    return None


def _row_tails(lanes: int) -> Fault:
    return _garbling(
        f"row_tails_unwritten_{lanes}",
        f"unwritten tails: in each row of y, the columns past the last whole {lanes} are left at 0",
        lambda y, _: y * (np.arange(y.shape[-1]) < y.shape[-1] // lanes * lanes),
        applies=lambda call: _is_matrix(call) and call.lead_type.shape[-1] > lanes,
    )


def _bytes_swapped(call: Call[Any], outputs: Tensors) -> Tensors:
    return {name: codes.byteswap() for name, codes in outputs.items()}


FAULTS = (
    Fault(
        "byte_order",
        "bytes in big-endian order",
        applies=lambda call: any(output.format.itemsize > 1 for output in call.outputs.values()),
        garble=_bytes_swapped,
    ),
    _garbling(
        "nibble_order",
        "4-bit codes packed with the even index in the high nibble",
        lambda y, _: _reversed_in_groups(y, 2),
        applies=lambda call: target(call).is_packed,
    ),
    *map(_lanes_reversed, (32, 64, 256)),
    _garbling(
        "transposed",
        "y transposed: its last two axes swapped in memory",
        lambda y, _: y.swapaxes(-1, -2),
        applies=lambda call: len(call.lead_type.shape) >= 2,
    ),
    *map(_fractal, (16, 32)),
    _garbling(
        "one_element_late", "y one element late, after a leading zero", lambda y, _: np.pad(y.ravel(), (1, 0))[:-1]
    ),
    _garbling(
        "one_element_early", "y one element early, with a trailing zero", lambda y, _: np.pad(y.ravel(), (0, 1))[1:]
    ),
    _garbling("rotated_by_one", "y rotated by one element", lambda y, _: np.roll(y, 1)),
    _stuck("", 0, 1),
    _unwritten("", 1, 0),
    *map(_row_tails, (16, 32, 64)),
)
