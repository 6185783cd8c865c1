"""Bounds of the Fixpipe: the model's stages, forked at each open question."""

from dataclasses import replace

import numpy as np

from ascend_sim.dtypes import Array
from ascend_sim.formats import FLOAT32, HIFLOAT8, INT32
from ascend_sim.model import dequant
from ascend_sim.model.bounds.candidates import Candidates, Unsettled
from ascend_sim.model.rounding import largest_finite, quietly, smallest_normal
from ascend_sim.model.scale_word import SCALE
from ascend_sim.plans import FixpipePlan
from ascend_sim.questions import QUESTIONS, Readings

_EXACT_INTEGERS = 2**24
_EDGE_QUESTIONS = (
    *("deqf16_overflow", "f322bf16_overflow", "finite_overflow", "e4m3_overflow"),
    *("hifloat8_saturation", "float32_saturation", "hybrid_overflow_band"),
)


@quietly
def fixpipe_bounds(plan: FixpipePlan, acc: Array, words: Array | None) -> Unsettled:
    rows = Candidates.of(plan.chip, np.arange(acc.size), acc=acc.ravel())
    if words is not None:
        rows["word"] = np.broadcast_to(words, acc.shape).ravel()
    if plan.mode.name == "NoQuant":
        return _no_quant_bounds(plan, rows)
    fork_fixpipe(plan, rows)
    return rows.unsettled("y", plan.target, open_nan_code(plan))


def open_nan_code(plan: FixpipePlan) -> str | None:
    return "fixpipe_nan_code" if plan.target.is_float and plan.target != HIFLOAT8 else None


def fork_fixpipe(plan: FixpipePlan, rows: Candidates, *mode_questions: str) -> None:
    """From the columns "acc" and "word" to "y". `mode_questions` is runtime_saturation where that sets `saturate`."""
    _fork_operands(plan, rows)
    _fork_product(plan, rows)

    def narrow(rows: Candidates, readings: Readings) -> Array:
        under = _under(plan, readings)
        if mode_questions:
            under = replace(under, saturate=readings.runtime_saturation == "on")
        return dequant.narrow(under, rows["product"], rows["acc"], rows.columns.get("word"))

    if plan.target.is_float:
        # NaN codes need no fork: while that question is open, no NaN is settled.
        # Hybrid rounding moves even the largest finite value up.
        at_edge = ~(np.abs(rows["product"]) < largest_finite(plan.target))
        questions = [name for name in _EDGE_QUESTIONS if _moves_edges(plan, name)]
        rows.fork("y", narrow, *questions, *mode_questions, exposed=at_edge)
    else:
        rows.fork("y", narrow, "byte_nan", exposed=np.isnan(rows["product"]))


def _fork_operands(plan: FixpipePlan, rows: Candidates) -> None:
    rows["x"] = dequant.read_accumulator(rows["acc"], plan.source)
    scaled = "word" in rows.columns
    if plan.source == INT32:
        if scaled and plan.chip.features.fixpipe_shift:
            rows.fork(
                "x",
                lambda r, said: dequant.shift_accumulator(r["x"], r["word"], said),
                "shift_rounding",
                "shift_narrowing",
            )
        long = np.abs(rows["x"]) > _EXACT_INTEGERS
        rows.fork("x", lambda r, said: dequant.int_to_float(r["x"], said.int_to_float), "int_to_float", exposed=long)
    if scaled:
        special = np.isin(SCALE.place(SCALE.read(rows["word"])) >> FLOAT32.fraction_bits & 0xFF, (0, 0xFF))
        questions = "special_scale", "float32_subnormals"
        rows.fork("scale", lambda r, said: dequant.multiplier(r["word"], said), *questions, exposed=special)
    else:
        rows["scale"] = np.ones(len(rows["x"]))


def _fork_product(plan: FixpipePlan, rows: Candidates) -> None:
    def exact_product(rows: Candidates, readings: Readings) -> Array:
        return dequant.exact_product(rows["x"], rows["scale"], plan.relu, readings)

    x, scale = np.abs(rows["x"]), np.abs(rows["scale"])
    tiny = ~(np.minimum(np.minimum(x, scale), x * scale) >= smallest_normal(FLOAT32))  # NaN too
    relu_questions = ("relu_negative", "relu_nan") if plan.relu else ()
    exposed = tiny | (rows["x"] < 0) if plan.relu else tiny
    rows.fork("product", exact_product, "zero_product_sign", "float32_subnormals", *relu_questions, exposed=exposed)
    rows.drop("x", "scale")
    rows.fork(
        "product",
        lambda r, said: dequant.round_product(r["product"], dequant.product_rounding(plan, said)),
        "product_rounding",
    )


def _no_quant_bounds(plan: FixpipePlan, rows: Candidates) -> Unsettled:
    """So few elements are exposed that each combination of readings can run whole."""

    def whole(rows: Candidates, readings: Readings) -> Array:
        return dequant.fixpipe(_under(plan, readings), rows["acc"][np.newaxis], None)[0]

    x = dequant.read_accumulator(rows["acc"], plan.source)
    ordinary = (np.abs(x) >= smallest_normal(FLOAT32)) & np.isfinite(x) & ((x > 0) | (not plan.relu))
    rows = rows.take(np.flatnonzero(~ordinary & (plan.source == FLOAT32)))
    relu_questions = ("relu_negative", "relu_nan") if plan.relu else ()
    scaled_questions = ("noquant_float32", "zero_product_sign", "float32_subnormals", "float32_saturation")
    rows.fork("y", whole, *relu_questions, *scaled_questions)
    copies = "noquant_float32" in plan.chip.measured and plan.chip.readings.noquant_float32 == "copy"
    return rows.unsettled("y", plan.target, None if copies else open_nan_code(plan))


def _under(plan: FixpipePlan, readings: Readings) -> FixpipePlan:
    return replace(plan, chip=replace(plan.chip, readings=readings))


def _moves_edges(plan: FixpipePlan, question: str) -> bool:
    """Whether the question concerns this mode at all, saturating or not."""
    return any(
        len(
            {
                dequant.choose_edges(
                    replace(plan, saturate=saturate, chip=plan.chip.with_readings(**{question: answer}))
                )
                for answer in QUESTIONS[question].readings
            }
        )
        > 1
        for saturate in (False, True)
    )
