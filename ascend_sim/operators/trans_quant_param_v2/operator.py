"""TransQuantParamV2."""

import numpy as np

from ascend_sim.calls.arguments import as_choice, bad_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.interfaces import Ports, Ttk
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.scale.model import pack_words
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT32, UINT64
from ascend_sim.operators.trans_quant_param_v2 import native


def trans_quant_param_v2(
    scale: Array,
    offset: Array | None = None,
    *,
    round_mode: int = 0,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Pack float32 scales, cut to fp19, and offsets into 64-bit scale words."""
    return TRANS_QUANT_PARAM_V2.bind({"scale": scale, "offset": offset}, {"round_mode": round_mode}, chip).results(
        backend
    )[0]


class TransQuantParamV2(Operator[int]):
    """The plan is the round mode."""

    name = "trans_quant_param_v2"
    input_names = ("scale", "offset")
    function = trans_quant_param_v2
    asks_questions = False  # The kernel source gives every step.
    ports = Ports({"round_mode": 1}, fixed_bits={"scale": 32, "offset": 32, "y": 64})
    ttk = Ttk()
    swept_input = "scale"
    attribute_help = {"round_mode": "0 truncates the scale; 1 rounds it to nearest even and flushes subnormals"}

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[int]:
        for name, tensor in inputs.items():
            tensor_format(name, tensor, [FLOAT32])
        mode = as_choice("round_mode", attrs["round_mode"], (0, 1))
        shape = _output_shape(inputs["scale"], inputs.get("offset"), chip)
        return Call(self, inputs, {"round_mode": mode}, chip, mode, {"y": TensorType(UINT64, shape)})

    def steps(self, dp: Datapath, call: Call[int]) -> dict[str, Signal]:
        return {"y": pack_words(*_spread_inputs(call), call.plan)}

    def native(self, call: Call[int], kernel: int) -> Tensors:
        return {"y": native.run(call.plan, *_spread_inputs(call), kernel)}


def _spread_inputs(call: Call[int]) -> tuple[Array, Array | None]:
    spread = {name: np.broadcast_to(call.codes(name), call.lead_type.shape) for name in call.inputs}
    return spread["scale"], spread.get("offset")


def _output_shape(scale: Array, offset: Array | None, chip: Chip) -> Shape:
    """The vendor's checks pass more pairs, but on those its layers disagree or its kernel overruns memory."""
    if scale.ndim not in (1, 2) or not scale.size:
        raise bad_shape("scale", scale, "[n], [1, n] or [g, n], not empty")
    grouped = scale.ndim == 2 and len(scale) > 1
    if grouped and not chip.features.grouped_scales:
        raise bad_shape("scale", scale, f"[n] or [1, n] on {chip.name}")
    if offset is None:
        return scale.shape
    if grouped:
        raise bad_shape("scale", scale, "[n] or [1, n] when there is an offset")
    if scale.shape == (1,):
        if offset.ndim != 1 or not offset.size:
            raise bad_shape("offset", offset, "[n], not empty, with a scale of shape [1]")
        return offset.shape
    allowed = dict.fromkeys([scale.shape, scale.shape[-1:], (1,) * scale.ndim, (1,)])
    if offset.shape not in allowed:
        raise bad_shape(
            "offset", offset, f"{', '.join(str(list(s)) for s in allowed)} with a scale of shape {list(scale.shape)}"
        )
    return scale.shape


TRANS_QUANT_PARAM_V2 = TransQuantParamV2()
