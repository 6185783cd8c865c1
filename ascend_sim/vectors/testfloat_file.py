"""A cast's vectors in the style of Berkeley TestFloat. There is no field of flags, which the model does not have."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.vectors.hex_file import hex_digits

_DIGITS = b"0123456789ABCDEF"


def case_files(case: str, call: Call[Any], outputs: Tensors) -> dict[str, Iterable[bytes]]:
    return (
        {f"{case}/testfloat.txt": _lines(call, outputs)}
        if call.op.has_testfloat_form and call.op.is_portable(call.attrs)
        else {}
    )


def _lines(call: Call[Any], outputs: Tensors) -> Iterator[bytes]:
    for x, y in zip(flat_chunks(call.codes("x")), flat_chunks(outputs[call.lead]), strict=True):
        space, newline = (np.full((len(x), 1), ord(character), np.uint8) for character in " \n")
        operand, result = hex_digits(x, call.plan.source, _DIGITS), hex_digits(y, call.plan.target, _DIGITS)
        yield np.hstack([operand, space, result, newline]).tobytes()
