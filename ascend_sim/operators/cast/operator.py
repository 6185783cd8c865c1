"""The Cast instruction."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import as_bool, as_choice, as_float, as_format, tensor_format
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.interfaces import Ports, Ttk
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E4M3, E5M2, FLOAT16, FLOAT32, HIFLOAT8, INT32, Format, format_named
from ascend_sim.numbers.values import decode
from ascend_sim.operators.cast import model, native
from ascend_sim.operators.cast.model import CastPlan

_FIVE_MODES = ("rint", "floor", "ceil", "round", "trunc")


def cast(
    x: Array,
    dtype: object,
    *,
    round_mode: str | None = None,
    saturate: bool,
    deq_scale: float | None = None,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Convert each element as the Cast instruction does."""
    return CAST.bind(
        {"x": x}, {"dtype": dtype, "round_mode": round_mode, "saturate": saturate, "deq_scale": deq_scale}, chip
    ).results(backend)[0]


def round_modes(source: Format, target: Format) -> tuple[str, ...]:
    """The modes that a pair takes, its default first."""
    if target == HIFLOAT8:
        return ("round", "hybrid")
    if target in (E4M3, E5M2):
        return ("rint",)
    return (*_FIVE_MODES, "odd") if (source, target) == (FLOAT32, FLOAT16) else _FIVE_MODES


class _Ttk(Ttk):
    def from_row(self, attrs: Attrs) -> tuple[Attrs, list[str]]:
        remark = (
            "round_mode or saturate is not in the row, so the cast takes its default rounding and does not saturate; "
            "the vendor's Cast operator may do otherwise"
        )
        renamed = {"dtype" if name == "dst_type" else name: value for name, value in attrs.items()}
        return {"saturate": False} | renamed, [] if {"round_mode", "saturate"} <= attrs.keys() else [remark]

    def to_row(self, attrs: Attrs) -> Attrs:
        others = {name: value for name, value in attrs.items() if name != "dtype"}
        return others | {"dst_type": format_named(attrs["dtype"]).ge_number}

    def concern(self, attrs: Mapping[str, Any]) -> str:
        return "TTK runs the vendor's Cast operator, which may not follow the round_mode and saturate of {}"


class Cast(Operator[CastPlan]):
    name = "cast"
    input_names = ("x",)
    function = cast
    ports = Ports({"round_mode": 3, "saturate": 1}, {"x_type": 6, "y_type": 6})
    ttk = _Ttk("dtype")
    swept_input = "x"
    has_testfloat_form = True
    own_attributes = ("deq_scale",)
    attribute_help = {
        "dtype": "the output type; `show CHIP` lists the pairs",
        "round_mode": "rint (default), floor, ceil, round, trunc; odd (float32 to float16); hifloat8: round, hybrid",
        "saturate": "true or false: whether overflow and infinities clamp, and NaN becomes 0",
        "deq_scale": "from int32 to float16, which needs it: a factor, which is first rounded to float16",
    }

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[CastPlan]:
        x, casts = inputs["x"], chip.features.casts
        source = tensor_format("x", x, casts, f"on {chip.name}")
        if attrs["deq_scale"] is None:
            hint = " (float16 needs deq_scale)" if source == INT32 else ""
            target = as_format("dtype", attrs["dtype"], casts[source.name], f"from {source} on {chip.name}{hint}")
        else:
            tensor_format("x", x, [INT32], "with deq_scale")
            target = as_format("dtype", attrs["dtype"], [FLOAT16], "with deq_scale")
        modes, given = round_modes(source, target), attrs["round_mode"]
        unset = given is None or (isinstance(given, str) and given == "none")
        mode = modes[0] if unset else as_choice("round_mode", given, modes, f"from {source} to {target}")
        saturate = as_bool("saturate", attrs["saturate"])
        plain = {"dtype": target.name, "round_mode": mode, "saturate": saturate}
        plan = CastPlan(
            source, target, mode, saturate, None if attrs["deq_scale"] is None else _deq_code(attrs["deq_scale"])
        )
        if plan.deq_scale is not None:
            plain["deq_scale"] = float(decode(np.array(plan.deq_scale, np.uint16), FLOAT16))
        return Call(self, inputs, plain, chip, plan, {"y": TensorType(target, x.shape)})

    def steps(self, dp: Datapath, call: Call[CastPlan]) -> dict[str, Signal]:
        codes = call.codes("x").ravel()
        if call.plan.deq_scale is not None:
            return {"y": dp.each(partial(model.dequantize, call.plan, dp.features.deq_scale_method), codes)}
        (x,) = dp.focus(lambda: model.suspects(call.plan, codes), codes)
        return {"y": dp.each(partial(model.convert, call.plan), x)}

    def native(self, call: Call[CastPlan], kernel: int) -> Tensors:
        return {"y": native.run(call.chip, call.plan, call.codes("x"), kernel)}

    def tuned_masks(self, call: Call[CastPlan], kernel: int) -> dict[str, Mask]:
        return native.masks(call, kernel)


def _deq_code(given: object) -> int:
    code = encode(as_float("deq_scale", given), FLOAT16)
    if not np.isfinite(decode(code, FLOAT16)):
        raise InvalidArgument(f"deq_scale is {given!r}; allowed: a number that is finite once it is rounded to float16")
    return int(code)


CAST = Cast()
