"""The catalogue of faults: named, realistic bugs, each the model with one thing changed. None reaches the C."""

from typing import Any

from ascend_sim.ops import Call
from ascend_sim.verify.faults import block_quant, conv, converter, cube, dequant, frameworks, packing, transport
from ascend_sim.verify.faults.fault import Fault

# Of two faults that explain the same, the earlier is named first.
FAULTS = {
    fault.name: fault
    for module in (converter, packing, dequant, cube, conv, block_quant, frameworks, transport)
    for fault in module.FAULTS
}


def faults_of(call: Call[Any]) -> list[Fault]:
    return [fault for fault in FAULTS.values() if call.op.name in fault.operators and fault.applies(call)]
