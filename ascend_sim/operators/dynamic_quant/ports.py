"""DynamicQuant and DynamicQuantV2 on a bench."""

from collections.abc import Collection, Mapping
from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.calls.interfaces import GroupPorts, float32_port
from ascend_sim.numbers.dtypes import Shape

_MODE_NUMBERS = {"pertoken": 0, "pertensor": 1, "perchannel": 2}


class _Ports(GroupPorts):
    def settings(self, attrs: Mapping[str, Any], inputs: Collection[str]) -> dict[str, Any]:
        return {
            **attrs,
            "smoothed": "smooth_scales" in inputs,
            "quant_mode": _MODE_NUMBERS[attrs.get("quant_mode", "pertoken")],
            "dst_type_max": float32_port(attrs.get("dst_type_max", 0)),
        }

    def group(self, call: Call[Any]) -> Shape:
        return call.plan.group(call.lead_type.shape)


_TYPES = {"x_type": 6, "y_type": 6}
DYNAMIC_QUANT_PORTS = _Ports({"smoothed": 1}, _TYPES)
DYNAMIC_QUANT_V2_PORTS = _Ports({"smoothed": 1, "is_symmetrical": 1, "quant_mode": 2, "dst_type_max": 32}, _TYPES)
