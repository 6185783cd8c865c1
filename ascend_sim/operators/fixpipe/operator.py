"""The Fixpipe."""

from ascend_sim.calls.arguments import as_bool, as_choice, as_format, bad_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.interfaces import Ports
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import FIXPIPE_MODES, Chip, FixpipeMode
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.fixpipe.model import FixpipePlan, scale_and_narrow
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.boxes import Index
from ascend_sim.numbers.describe import describe_element, describe_word
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, INT32, INT64, UINT64, Format
from ascend_sim.operators.fixpipe import native


def fixpipe(
    acc: Array,
    scale: Array | None = None,
    *,
    dtype: object,
    relu: bool = False,
    round_mode: str | None = None,
    saturate: bool = False,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Scale and narrow an accumulator (m, n) by one scale word, one for each column, or none."""
    attrs = {"dtype": dtype, "relu": relu, "round_mode": round_mode, "saturate": saturate}
    return FIXPIPE.bind({"acc": acc, "scale": scale}, attrs, chip).results(backend)[0]


def _choose_mode(
    chip: Chip, source: Format, dtype: object, scaled: bool, round_mode: object
) -> tuple[FixpipeMode, Format]:
    """The mode, and the output's format."""
    modes = [
        mode
        for mode in FIXPIPE_MODES
        if mode.name in chip.features.fixpipe_modes and (mode.source, mode.scaled) == (source.name, scaled)
    ]
    targets = dict.fromkeys(target for mode in modes for target in mode.targets)
    target = as_format("dtype", dtype, targets, f"from {source} with {'a' if scaled else 'no'} scale on {chip.name}")
    by_rounding = {mode.round_mode: mode for mode in modes if target.name in mode.targets}
    if round_mode is None:
        return next(iter(by_rounding.values())), target
    return by_rounding[as_choice("round_mode", round_mode, by_rounding, f"for {target}")], target


class Fixpipe(Operator[FixpipePlan]):
    name = "fixpipe"
    input_names = ("acc", "scale")
    accumulator_names = ("acc",)
    function = fixpipe
    ports = Ports(
        {"relu": 1, "saturate": 1}, {"acc_type": 6, "y_type": 6, "scaled": 1, "round_mode": 3}, {"acc": 32, "scale": 64}
    )
    attribute_help = {
        "dtype": "the output type; with the accumulator's type and the scale it selects the mode",
        "relu": "whether negative accumulators become zero, before the scale and the offset",
        "round_mode": "for hifloat8, round (default) or hybrid; every other mode rounds to nearest even",
        "saturate": "whether a float output clamps overflow and infinities, and turns NaN into 0",
    }

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[FixpipePlan]:
        acc, scale = inputs["acc"], inputs.get("scale")
        source = tensor_format("acc", acc, [INT32, FLOAT32])
        if acc.ndim != 2:
            raise bad_shape("acc", acc, "[m, n]")
        if scale is not None:
            tensor_format("scale", scale, [UINT64, INT64], "(words, as trans_quant_param_v2 packs them)")
            if scale.shape not in ((1,), acc.shape[1:]):
                raise bad_shape("scale", scale, f"[1], or [{acc.shape[1]}] for one word to a column")
        mode, target = _choose_mode(chip, source, attrs["dtype"], scale is not None, attrs["round_mode"])
        plan = FixpipePlan(mode, source, target, as_bool("relu", attrs["relu"]), as_bool("saturate", attrs["saturate"]))
        plain = {
            "dtype": target.name,
            "relu": plan.relu,
            "round_mode": mode.round_mode if target == HIFLOAT8 else None,
            "saturate": plan.saturate,
        }
        return Call(self, inputs, plain, chip, plan, {"y": TensorType(target, acc.shape)})

    def steps(self, dp: Datapath, call: Call[FixpipePlan]) -> dict[str, Signal]:
        return {"y": scale_and_narrow(dp, call.plan, call.codes("acc"), call.optional_codes("scale"))}

    def native(self, call: Call[FixpipePlan], kernel: int) -> Tensors:
        return {"y": native.run(call.chip, call.plan, call.codes("acc"), call.optional_codes("scale"), kernel)}

    def tuned_masks(self, call: Call[FixpipePlan], kernel: int) -> dict[str, Mask]:
        return native.masks(call, kernel)

    def describe_inputs(self, call: Call[FixpipePlan], output: str, index: Index) -> list[str]:
        words = [describe_word("scale", call.inputs["scale"], index[1])] if "scale" in call.inputs else []
        return [describe_element("acc", call.inputs["acc"], index), *words]


FIXPIPE = Fixpipe()
