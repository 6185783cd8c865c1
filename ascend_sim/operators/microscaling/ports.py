"""DynamicMxQuant on a bench."""

from collections.abc import Collection, Mapping
from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.calls.interfaces import GroupPorts, float32_port
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.paired import to_paired


class _Ports(GroupPorts):
    def settings(self, attrs: Mapping[str, Any], inputs: Collection[str]) -> dict[str, Any]:
        return {**attrs, **{name: float32_port(attrs[name]) for name in ("dst_type_max", "max_low_bound")}}

    def group(self, call: Call[Any]) -> Shape:
        return call.plan.block(len(call.lead_type.shape))

    def stored(self, call: Call[Any], per_group: Array) -> Array:
        return to_paired(per_group, call.plan.axis)


MX_QUANT_PORTS = _Ports(
    {"round_mode": 3, "scale_alg": 2, "dst_type_max": 32, "max_low_bound": 32}, {"x_type": 6, "y_type": 6}
)
