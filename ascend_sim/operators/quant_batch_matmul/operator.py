"""QuantBatchMatmulV3."""

from dataclasses import replace

from ascend_sim.calls.call import Attrs, Call, Piece, Tensors, TensorType
from ascend_sim.calls.interfaces import Ttk
from ascend_sim.calls.operator import Operator, Role
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.accumulate.bounds import candidates
from ascend_sim.datapath.accumulate.model import accumulator_format
from ascend_sim.datapath.accumulate.step import accumulate
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath, Forking
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.boxes import Box, Index
from ascend_sim.numbers.describe import describe_code, describe_element, describe_word
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.operators.mmad.operator import describe_vector
from ascend_sim.operators.mmad.screening import Screened, screened_masks, screening
from ascend_sim.operators.mmad.stack import Stack, shorter_side
from ascend_sim.operators.quant_batch_matmul import model, native, screen
from ascend_sim.operators.quant_batch_matmul.plan import GROUP, MatmulPlan, Route, as_known, planned


def quant_batch_matmul(
    x1: Array,
    x2: Array,
    scale: Array,
    offset: Array | None = None,
    bias: Array | None = None,
    pertoken_scale: Array | None = None,
    *,
    dtype: object,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    group_size: int = 0,
    scale_order: str | None = None,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Multiply batches of 8-bit or 4-bit matrices, then apply x2's `scale` and x1's `pertoken_scale`."""
    inputs = {"x1": x1, "x2": x2, "scale": scale, "offset": offset, "bias": bias, "pertoken_scale": pertoken_scale}
    transposes = {"transpose_x1": transpose_x1, "transpose_x2": transpose_x2}
    attrs = {"dtype": dtype, "group_size": group_size, "scale_order": scale_order}
    return QUANT_BATCH_MATMUL.bind(inputs, attrs | transposes, chip).results(backend)[0]


class QuantBatchMatmul(Operator[MatmulPlan]):
    name = "quant_batch_matmul"
    vendor_names = ("QuantBatchMatmulV3",)
    input_names = ("x1", "x2", "scale", "offset", "bias", "pertoken_scale")
    unmodelled_inputs = ("y_scale", "x1_offset", "y_offset")
    function = quant_batch_matmul
    ttk = Ttk("dtype", word_inputs=("scale",), op_name="quant_batch_matmul_v3")
    own_attributes = ("scale_order",)
    attribute_help = {
        "dtype": "y's type: 1 float16, 27 bfloat16; for int8 operands also 2 int8, 3 int32; for float ones 0 float32",
        "transpose_x1": "whether x1 is [..., K, M]",
        "transpose_x2": "whether x2 is [..., N, K]",
        "group_size": "for scales in groups, gm * 2^32 + gn * 2^16 + gk; a field of 0 is inferred",
        "scale_order": "on ascend910b, acc_first or scales_first; by default a rule on the shape decides",
    }

    def __init__(self, stops_at_the_accumulator: bool = False, route: Route | None = None) -> None:
        """`route` is that of a whole call, for a piece whose own lengths would give another."""
        self.stops_at_the_accumulator, self.route = stops_at_the_accumulator, route

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[MatmulPlan]:
        plan = planned(inputs, attrs, chip)
        plain = {
            "dtype": plan.target.ge_number,
            "transpose_x1": plan.transposes[0],
            "transpose_x2": plan.transposes[1],
            "group_size": plan.groups.packed if plan.groups else int(attrs["group_size"]),
            "scale_order": plan.scale_order,
        }
        y = TensorType(
            accumulator_format(plan.formats[0]) if self.stops_at_the_accumulator else plan.target, plan.shape
        )
        return Call(self, inputs, plain, as_known(chip, plan), plan._replace(route=self.route or plan.route), {"y": y})

    def steps(self, dp: Datapath, call: Call[MatmulPlan]) -> dict[str, Signal]:
        if self.stops_at_the_accumulator:
            return {"y": accumulate(dp, model.sums_of(call))}
        return {"y": screen.screened(forking, call).forked() if (forking := screening(dp)) else model.output(dp, call)}

    def tuned_masks(self, call: Call[MatmulPlan], kernel: int) -> dict[str, Mask]:
        groups = -(-call.plan.depth // GROUP) if call.plan.route.path == "block" else 1
        return screened_masks(call, kernel, self._screened, groups)

    def _screened(self, dp: Forking, call: Call[MatmulPlan]) -> Screened:
        if self.stops_at_the_accumulator:
            return Screened.of_sums(dp, candidates(dp, model.sums_of(call), roughly=True))
        return screen.screened(dp, call)

    def native(self, call: Call[MatmulPlan], kernel: int) -> Tensors:
        if self.stops_at_the_accumulator:
            return call.stepped(kernel)
        return {"y": native.run(call, self.route is None, kernel)}

    def taps(self, call: Call[MatmulPlan]) -> dict[str, Call[MatmulPlan]]:
        if call.plan.route.path == "block":
            return {}
        return {"acc": QuantBatchMatmul(True, self.route).validate(call.inputs, call.attrs, call.chip)}

    def role(self, call: Call[MatmulPlan], name: str) -> Role:
        is_sum = name == "y" and (self.stops_at_the_accumulator or call.plan.route.path == "raw")
        return Role("accumulator") if is_sum else super().role(call, name)

    def follows(self, call: Call[MatmulPlan], name: str) -> tuple[int | None, ...]:
        shape, lead = call.shape_of(name), call.plan.shape
        rows, columns = len(lead) - 2, len(lead) - 1
        if name not in ("x1", "x2") and not (call.plan.groups and name in ("scale", "pertoken_scale")):
            return (rows if shape[0] > 1 else None,) if name == "pertoken_scale" else super().follows(call, name)
        side = name in ("x2", "scale")
        batch = call.inputs["x2" if side else "x1"].shape[:-2]
        along = [axis if size > 1 else None for axis, size in enumerate(batch, rows - len(batch))]
        last: list[int | None] = [None, columns] if side else [rows, None]
        return (*along, *(last[::-1] if call.plan.transposes[side] else last), None)[: len(shape)]

    def granule(self, call: Call[MatmulPlan]) -> Shape:
        """Two rows and two columns keep 4-bit axes even, and nearly every piece on its own path as a call."""
        groups = call.plan.groups if call.plan.route.path == "block" else None
        return (*(1 for _ in call.plan.shape[:-2]), *(groups[:2] if groups else (2, 2)))

    def restrict(self, call: Call[MatmulPlan], box: Box) -> Piece[MatmulPlan]:
        piece = super().restrict(call, box)
        if piece.call.plan.route == call.plan.route:
            return piece
        op = QuantBatchMatmul(self.stops_at_the_accumulator, call.plan.route)
        return replace(piece, call=op.validate(piece.call.inputs, call.attrs, call.chip))

    def shared_axis(self, call: Call[MatmulPlan]) -> int:
        return shorter_side(call.plan.shape)

    def sums(self, call: Call[MatmulPlan]) -> Stack:
        return model.sums_of(call)

    def products_per_output(self, call: Call[MatmulPlan]) -> int:
        return call.plan.depth

    def describe_inputs(self, call: Call[MatmulPlan], output: str, index: Index) -> list[str]:
        route, piece = call.plan.route, call.isolate("y", index)
        order = f", {model.order_of(call.plan, call.chip.readings)}" if route.order_by_rule else ""
        lines = [f"{call.plan.depth:,} products on the {route.path} path{order}"]
        for tap in piece.call.op.taps(piece.call).values():
            within = tuple(at - cut.start for at, cut in zip(index, piece.boxes["y"], strict=True))
            lines.append(f"accumulator = {describe_code(int(tap.run()['y'][within]), tap.lead_type.format)}")
        box = tuple(slice(at, at + 1) for at in index)
        for name in (name for name in ("scale", "pertoken_scale", "bias") if name in call.inputs):
            tensor, part = call.inputs[name], self._box_of(call, name, box)
            if name == "scale" and route.path == "packed":
                lines.append(describe_word(name, tensor, index[-1]))
            elif call.plan.groups and name != "bias":
                lines.append(describe_vector(f"{name} along k", tensor[part].ravel()))
            else:
                lines.append(describe_element(name, tensor, tuple(cut.start for cut in part)))
        return lines


QUANT_BATCH_MATMUL = QuantBatchMatmul()
