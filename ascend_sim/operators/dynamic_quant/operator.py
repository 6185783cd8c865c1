"""DynamicQuant and DynamicQuantV2."""

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import as_bool, as_choice, as_float, as_format, bad_shape, require_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.interfaces import Ttk
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.quantizers import check_x, float8_types, is_arch35, shape_along
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.boxes import Index, box_around
from ascend_sim.numbers.describe import describe_element
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32, HIFLOAT8, INT4, INT8, Format
from ascend_sim.numbers.rounding import largest_finite, nearest, quietly
from ascend_sim.operators.dynamic_quant import native
from ascend_sim.operators.dynamic_quant.model import Data, DynamicQuantPlan, quantize_groups
from ascend_sim.operators.dynamic_quant.ports import DYNAMIC_QUANT_PORTS, DYNAMIC_QUANT_V2_PORTS

SOURCES = (FLOAT16, BFLOAT16)
QUANT_MODES = ("pertoken", "pertensor", "perchannel")
_LONGEST_ROW = 75_000
_CORNER = 128  # over the 64 lanes that some faults need
_DST_TYPES = "2 int8, 29 int4, 34 hifloat8, 35 float8_e5m2, 36 float8_e4m3fn"


def dynamic_quant(
    x: Array,
    smooth_scales: Array | None = None,
    *,
    dst_type: object = 2,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> tuple[Array, Array]:
    """Quantize each row by its largest magnitude. Returns y and scale."""
    inputs = {"x": x, "smooth_scales": smooth_scales}
    y, scale = DYNAMIC_QUANT.bind(inputs, {"dst_type": dst_type}, chip).results(backend)
    return y, scale


def dynamic_quant_v2(
    x: Array,
    smooth_scales: Array | None = None,
    *,
    dst_type: object = 2,
    is_symmetrical: bool = False,
    quant_mode: str = "pertoken",
    dst_type_max: float = 0.0,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> tuple[Array, ...]:
    """Quantize each row, column or tensor by its range. Returns y, scale and, unless it is symmetrical, offset."""
    attrs = {"dst_type": dst_type, "is_symmetrical": is_symmetrical, "quant_mode": quant_mode}
    inputs = {"x": x, "smooth_scales": smooth_scales}
    return DYNAMIC_QUANT_V2.bind(inputs, attrs | {"dst_type_max": dst_type_max}, chip).results(backend)


def data_of(call: Call[DynamicQuantPlan]) -> Data:
    x, smooth = call.codes("x"), call.optional_codes("smooth_scales")
    along = shape_along(call.plan.long_axis(x.ndim), x.shape)
    return Data(call.plan, x, smooth if smooth is None else smooth.reshape(along))


class DynamicQuant(Operator[DynamicQuantPlan]):
    name = "dynamic_quant"
    input_names = ("x", "smooth_scales")
    output_names = ("y", "scale")
    function = dynamic_quant
    ports = DYNAMIC_QUANT_PORTS
    unmodelled_inputs = ("group_index",)
    ttk = Ttk("dst_type", absent_inputs=unmodelled_inputs, unwritten={"offset": "scale"})
    attribute_help = {"dst_type": _DST_TYPES}

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[DynamicQuantPlan]:
        x, where = inputs["x"], f"on {chip.name}"
        target = as_format("dst_type", attrs["dst_type"], (INT8, INT4, *float8_types(chip)), where)
        source = check_x(x, SOURCES, target, chip, least_rank=2)
        symmetric = as_bool("is_symmetrical", attrs.get("is_symmetrical", True))
        modes = QUANT_MODES if is_arch35(chip) else QUANT_MODES[:1]
        mode = as_choice("quant_mode", attrs.get("quant_mode", "pertoken"), modes, where)
        if is_arch35(chip) and mode == "pertoken" and x.shape[-1] > _LONGEST_ROW:
            reason = "as the result for a longer one depends on the number of cores, which is not modelled"
            raise bad_shape("x", x, f"rows of up to {_LONGEST_ROW:,} {where}, {reason}")
        limit = as_float("dst_type_max", attrs.get("dst_type_max", 0.0))
        plan = DynamicQuantPlan(source, target, symmetric, mode, _full_scale(target, limit, chip))
        along = plan.long_axis(x.ndim)
        if (smooth := inputs.get("smooth_scales")) is not None:
            tensor_format("smooth_scales", smooth, [source], "with this x")
            line = "row" if mode == "perchannel" else "column"
            require_shape("smooth_scales", smooth, (x.shape[along],), f"one for each {line} of x")
        plain = {"dst_type": target.ge_number, "is_symmetrical": symmetric, "quant_mode": mode, "dst_type_max": limit}
        per_group = TensorType(FLOAT32, (1,) if mode == "pertensor" else x.shape[:along] + x.shape[along + 1 :])
        outputs = {"y": TensorType(target, x.shape), "scale": per_group} | ({} if symmetric else {"offset": per_group})
        return Call(self, inputs, {name: plain[name] for name in self.attribute_help}, chip, plan, outputs)

    def steps(self, dp: Datapath, call: Call[DynamicQuantPlan]) -> dict[str, Signal]:
        return quantize_groups(dp, data_of(call))

    def native(self, call: Call[DynamicQuantPlan], kernel: int) -> Tensors:
        return native.quantize(call).codes(kernel)

    def tuned_masks(self, call: Call[DynamicQuantPlan], kernel: int) -> dict[str, Mask]:
        return native.quantize(call).masks(kernel)

    def follows(self, call: Call[DynamicQuantPlan], name: str) -> tuple[int | None, ...]:
        axes = tuple(range(call.inputs["x"].ndim))
        along = call.plan.long_axis(len(axes))
        if name in ("x", "y", "smooth_scales"):
            return (along,) if name == "smooth_scales" else axes
        return (None,) if call.plan.quant_mode == "pertensor" else axes[:along] + axes[along + 1 :]

    def granule(self, call: Call[DynamicQuantPlan]) -> Shape:
        *outer, columns = call.plan.group(call.lead_type.shape)
        return (*outer, max(columns, 2) if call.plan.target.is_packed else columns)

    def specimen(self, call: Call[DynamicQuantPlan]) -> Call[DynamicQuantPlan]:
        """Only a row's length chooses a kernel. Of another group, which may be huge, a corner will do."""
        least = super().specimen(call)
        if call.plan.quant_mode == "pertoken":
            return least
        corner = (*(slice(2),) * (len(call.lead_type.shape) - 2), slice(_CORNER), slice(_CORNER))
        return least.with_inputs({name: each[corner[-each.ndim :]] for name, each in least.inputs.items()})

    def describe_inputs(self, call: Call[DynamicQuantPlan], output: str, index: Index) -> list[str]:
        shape = call.lead_type.shape
        box = box_around(self.lead_index(call, output, index), shape, call.plan.group(shape))
        group = f"group x[{', '.join(f'{cut.start}:{cut.stop}' for cut in box)}]"
        if output != "y":
            return [f"{group}, from {describe_element('x', call.inputs['x'], tuple(cut.start for cut in box))}"]
        return [*super().describe_inputs(call, output, index), group]


class DynamicQuantV2(DynamicQuant):
    name = "dynamic_quant_v2"
    output_names = ("y", "scale", "offset")  # type: ignore[assignment]
    function = dynamic_quant_v2  # type: ignore[assignment]
    ports = DYNAMIC_QUANT_V2_PORTS
    attribute_help = {
        "dst_type": _DST_TYPES,
        "is_symmetrical": "whether zero maps to zero, with no offset output",
        "quant_mode": "a scale for each row (pertoken), for each column (perchannel), or one for all (pertensor)",
        "dst_type_max": "for hifloat8, what a group's largest element maps to: up to 32768, which 0 also means",
    }


@quietly
def _full_scale(target: Format, dst_type_max: float, chip: Chip) -> float:
    largest = largest_finite(HIFLOAT8) if is_arch35(chip) else 0
    given, least = nearest(np.array([dst_type_max, 1e-6]), FLOAT32).tolist()
    if not 0 <= given <= largest:
        allowed = f"0 to {largest:g}" if largest else "0"
        raise InvalidArgument(f"dst_type_max is {dst_type_max!r}; allowed on {chip.name}: {allowed}")
    if target == HIFLOAT8 and given >= least:
        return float(given)
    return largest_finite(target) if target.is_float else float(target.integer_range[1])


DYNAMIC_QUANT, DYNAMIC_QUANT_V2 = DynamicQuant(), DynamicQuantV2()
