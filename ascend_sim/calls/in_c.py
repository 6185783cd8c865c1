"""Running a call that has no sum on a function of the C reference, for its codes or its masks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias

import numpy as np

from ascend_sim.base.threads import thread_count, threaded_map
from ascend_sim.calls.call import Call, Piece, PlanT, Tensors
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.native import sharing
from ascend_sim.native._c_ref import ffi
from ascend_sim.native.binding import check, profile_struct, readable
from ascend_sim.numbers.boxes import crop
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype, format_of

Arguments: TypeAlias = Callable[[Call[PlanT]], tuple[Any, ...]]  # of a piece: all that come before the outputs

_LARGEST_PIECE = 1 << 22


@dataclass(frozen=True)
class InC(Generic[PlanT]):
    """A call on a C function that takes a kernel, a profile, a config, its sizes, every input and then the outputs."""

    call: Call[PlanT]
    for_codes: Any
    for_masks: Any
    config: Any
    sizes: Callable[[Call[PlanT]], Shape]  # of a piece

    def codes(self, kernel: int) -> Tensors:
        return _codes_in_c(self.call, self.for_codes, self._arguments(kernel))

    def masks(self, kernel: int) -> dict[str, Mask]:
        return masks_in_c(self.call, self.for_masks, self._arguments(kernel))

    def _arguments(self, kernel: int) -> Arguments[PlanT]:
        setup = kernel, profile_struct(self.call.chip), self.config
        return lambda part: (*setup, *self.sizes(part), *input_buffers(part))


def input_buffers(call: Call[Any]) -> list[Any]:
    """Every input in the function's order, with NULL for an absent one."""
    return [
        readable(call.codes(name), format_of(call.inputs[name])) if name in call.inputs else ffi.NULL
        for name in call.op.input_names
    ]


def _codes_in_c(call: Call[PlanT], function: Any, arguments: Arguments[PlanT]) -> Tensors:
    outputs = {name: np.empty(shape, code_dtype(fmt)) for name, (fmt, shape) in call.outputs.items()}

    def compute(piece: Piece[PlanT]) -> None:
        places = [crop(outputs[name], piece.boxes[name]) for name in outputs]
        written = [place if place.flags.c_contiguous else np.empty(place.shape, place.dtype) for place in places]
        check(function(*arguments(piece.call), *map(_writable, written)))
        for place, codes in zip(places, written, strict=True):
            if codes is not place:
                place[...] = codes

    _on_pieces(call, compute)
    return outputs


def masks_in_c(call: Call[PlanT], function: Any, arguments: Arguments[PlanT]) -> dict[str, Mask]:
    """The part of a mask for a piece that is wholly settled is never touched, so it takes no memory."""
    found = {name: Mask(np.zeros(output.shape, bool)) for name, output in call.outputs.items()}

    def settle(piece: Piece[PlanT]) -> list[tuple[Mask, int, int]]:
        flags = [np.empty(output.shape, bool) for output in piece.call.outputs.values()]
        questions = ffi.new("uint64_t[]", len(flags))
        check(function(*arguments(piece.call), *map(_writable, flags), questions))
        unsettled = []
        for (name, mask), settled, bits in zip(found.items(), flags, questions, strict=True):
            if bits:
                np.logical_not(settled, out=crop(mask.open, piece.boxes[name]))
                unsettled.append((mask, settled.size - int(np.count_nonzero(settled)), bits))
        return unsettled

    for unsettled in _on_pieces(call, settle):
        for mask, count, bits in unsettled:
            mask.count += count
            mask.question_bits |= bits
    return found


def _on_pieces(call: Call[PlanT], work: Callable[[Piece[PlanT]], Any]) -> list[Any]:
    """Two pieces for each thread, or more if they would be large."""
    elements = max(sharing.LEAST_PER_THREAD, min(_LARGEST_PIECE, -(-call.lead_type.size // (2 * thread_count()))))
    return list(threaded_map(work, call.pieces(elements)))


def _writable(codes: Array) -> Any:
    return ffi.from_buffer(codes, require_writable=True)
