"""DynamicBlockQuant on a bench."""

from collections.abc import Collection, Mapping
from typing import Any

from ascend_sim.calls.interfaces import GroupPorts, float32_port


class _Ports(GroupPorts):
    def settings(self, attrs: Mapping[str, Any], inputs: Collection[str]) -> dict[str, Any]:
        return {name: float32_port(attrs[name]) for name in self.modes}


BLOCK_QUANT_PORTS = _Ports({"min_scale": 32, "dst_type_max": 32}, {"x_type": 6, "y_type": 6})
