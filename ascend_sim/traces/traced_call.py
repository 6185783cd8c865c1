"""One call that a device made, and how it is judged."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.limits import MAX_CASE_NAME
from ascend_sim.base.progress import Advance, ignore
from ascend_sim.calls.call import Attrs, Call
from ascend_sim.calls.evaluate import reevaluate
from ascend_sim.checking.explaining.causes import Lead
from ascend_sim.checking.judging import judge
from ascend_sim.checking.results import CaseResult
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import codes_of
from ascend_sim.operators import bind
from ascend_sim.traces.store import StoredTensors
from ascend_sim.vectors.tensor_file import Dump

_ROOM_FOR_A_NUMBER = 10


@dataclass(frozen=True, slots=True)
class TracedCall:
    name: str
    op: str
    inputs: StoredTensors
    attrs: Attrs
    got: StoredTensors  # the device's outputs
    unconfirmed: str = ""

    @property
    def size(self) -> int:
        return sum(math.prod(tensor.shape) for tensor in self.got.stored.values())

    def bound(self, chip: Chip) -> Call[Any]:
        return bind(self.op, dict(self.inputs), self.attrs, chip)


def case_name(name: str) -> str:
    """The nearest that a set allows."""
    return re.sub(r"^[.-]|^$|^(?i:(?=manifest\.json$))|[^A-Za-z0-9_.-]", "_", name)[
        : MAX_CASE_NAME - _ROOM_FOR_A_NUMBER
    ]


@dataclass(frozen=True)
class Judging:
    chip: Chip
    backend: str | None
    settled_only: bool
    explain: bool

    def of(self, traced: TracedCall, advance: Advance = ignore) -> tuple[CaseResult, list[Lead]]:
        """A call that cannot be compared is recorded as such, and does not stop the others."""
        result = CaseResult(traced.name, traced.op, unconfirmed=traced.unconfirmed)
        try:
            call, got = traced.bound(self.chip), {name: codes_of(tensor) for name, tensor in traced.got.items()}
            expected = reevaluate(call, got, self.backend, advance)
        except InvalidArgument as error:
            result.errors.append(str(error))
            return result, []
        result.warnings += [f"{traced.name}: {caution}" for caution in call.op.cautions(call)]
        # What equals the model passes whatever is settled, and so needs no mask.
        differs = any(expected[name] is not got[name] for name in got)
        found = {name: {f"the device's {name}": Dump(codes)} for name, codes in got.items()}
        return result, judge(result, call, expected, found, self.settled_only and differs, self.explain)

    def on_worker(self, traced: TracedCall) -> tuple[CaseResult, list[Lead]]:
        result, leads = self.of(traced)
        return result, [replace(lead, fault=None) for lead in leads]
