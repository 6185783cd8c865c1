"""Chip profiles: what a chip can do, and its answer to each open question. Plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ascend_sim.base.errors import not_one_of
from ascend_sim.chips.designs import FAMILIES, FEWEST_FRACTION_BITS, AccumulatorDesign, Accumulators, exact_block
from ascend_sim.chips.questions import QUESTION_NAMES, Readings
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, HIFLOAT8, Format


@dataclass(frozen=True)
class BlockQuantFeatures:
    """`method` "divide" divides by a scale from the flushing divider; "reciprocal" multiplies by 127 / amax."""

    method: str
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    row_block_sizes: tuple[int, ...]
    col_block_sizes: tuple[int, ...]
    checks_round_mode: bool


@dataclass(frozen=True)
class Features:
    """What the vendor's documents and kernels say that a chip has. Types are format names."""

    casts: dict[str, tuple[str, ...]] = field(hash=False)  # source -> targets
    mmad_operands: tuple[str, ...]
    fixpipe_modes: tuple[str, ...]
    fixpipe_shift: bool  # whether bits 36:32 of the scale word act
    grouped_scales: bool  # whether trans_quant_param_v2 takes a (g, n) scale
    block_quant: BlockQuantFeatures
    quant_conv3d: bool
    unified_buffer_bytes: int  # decides whether a convolution's groups are merged; an assumed figure
    float32_operands: str  # "split" into pieces of 8 bits by a windowed accumulator, or multiplied "whole"
    hf32_fraction_bits: int
    deq_scale_method: str  # "two_casts" through float32, or one "instruction", which always clamps
    kernel_family: str  # whose quantizers and quantized matmuls it runs: "arch35", which alone has MX, or "a2"

    @property
    def divider_flushes(self) -> bool:
        """Whether a subnormal operand or quotient is a zero to the vector unit's divider."""
        return self.block_quant.method == "divide"


@dataclass(frozen=True)
class Chip:
    """A profile. An answer is assumed, unless its question is in one of two sets.

    `measured` holds those that a device's results for the probes have answered. `observed` holds those that its results
    on ordinary data have, such as published runs: for an accumulator that leaves subnormals, overflow and -0 open.
    An assumed accumulator is taken to keep at least its family's `least_fraction_bits`, or else 13.
    """

    name: str
    features: Features = field(repr=False)
    readings: Readings = field(default=Readings(), repr=False)
    accumulators: Accumulators = field(default=Accumulators(), repr=False)
    measured: frozenset[str] = frozenset()
    observed: frozenset[str] = field(default=frozenset(), repr=False)
    least_fraction_bits: Mapping[str, int] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        for name in sorted(self.measured | self.observed):
            if name not in QUESTION_NAMES:
                raise not_one_of("a measured question", name, QUESTION_NAMES)

    def is_open(self, question: str) -> bool:
        return self.status(question) == "assumed"

    def status(self, question: str) -> str:
        return "measured" if question in self.measured else "observed" if question in self.observed else "assumed"

    def reopened(self) -> "Chip":
        """The same answers, as guesses."""
        return replace(self, measured=frozenset(), observed=frozenset())

    def accumulator(self, operand: Format) -> AccumulatorDesign:
        design: AccumulatorDesign = getattr(self.accumulators, ACCUMULATOR_FAMILY[operand])
        return design

    def with_readings(self, **answers: str) -> "Chip":
        """What was observed does not hold for another answer."""
        readings = replace(self.readings, **answers)
        changed = {name for name, answer in answers.items() if answer != getattr(self.readings, name)}
        return replace(self, readings=readings, observed=self.observed - changed)

    def with_accumulators(self, **designs: AccumulatorDesign) -> "Chip":
        accumulators = replace(self.accumulators, **designs)
        changed = {f"accumulators.{name}" for name, each in designs.items() if each != getattr(self.accumulators, name)}
        return replace(self, accumulators=accumulators, observed=self.observed - changed)


# A float32 operand once it is rounded to the chip's hf32_fraction_bits. Its codes are float32's.
HF32 = replace(FLOAT32, name="hf32", aliases=())
ACCUMULATOR_FAMILY = {
    **{E4M3: "float8", E5M2: "float8", HIFLOAT8: "hifloat8"},
    **{FLOAT16: "float16", BFLOAT16: "float16", FLOAT32: "float32", HF32: "hf32"},
}


@dataclass(frozen=True)
class FixpipeMode:
    """A Fixpipe mode under the vendor's name. A per-channel scale selects the same name with a V in front."""

    name: str
    source: str
    targets: tuple[str, ...]
    scaled: bool = True
    round_mode: str = "rint"


FIXPIPE_MODES = (
    FixpipeMode("DEQF16", "int32", ("float16",)),
    FixpipeMode("REQ8", "int32", ("int8", "uint8")),
    FixpipeMode("QS322BF16_PRE", "int32", ("bfloat16",)),
    FixpipeMode("QF322B8_PRE", "float32", ("int8", "uint8")),
    FixpipeMode("QF322F16_PRE", "float32", ("float16",)),
    FixpipeMode("QF322BF16_PRE", "float32", ("bfloat16",)),
    FixpipeMode("QF322F32_PRE", "float32", ("float32",)),
    FixpipeMode("QF322FP8_PRE", "float32", ("float8_e4m3fn",)),
    FixpipeMode("QF322HIF8_PRE", "float32", ("hifloat8",), round_mode="round"),
    FixpipeMode("QF322HIF8_PRE_HYBRID", "float32", ("hifloat8",), round_mode="hybrid"),
    FixpipeMode("F322F16", "float32", ("float16",), scaled=False),
    FixpipeMode("F322BF16", "float32", ("bfloat16",), scaled=False),
    FixpipeMode("NoQuant", "float32", ("float32",), scaled=False),
    FixpipeMode("NoQuant", "int32", ("int32",), scaled=False),
)

_FLOAT8_TYPES = ("float8_e4m3fn", "float8_e5m2", "hifloat8")
_MX_TYPES = ("float4_e2m1fn", "float4_e1m2", "float8_e8m0fnu")

ASCEND950 = Chip(
    "ascend950",
    Features(
        casts={
            "float32": ("float32", "float16", "bfloat16", *_FLOAT8_TYPES, "int16", "int32", "int64"),
            # No instruction takes float16 to the two OCP types, or bfloat16 to any 8-bit float: kernels widen first.
            "float16": ("float32", "bfloat16", *_FLOAT8_TYPES, "int4", "int8", "uint8", "int16", "int32"),
            "bfloat16": ("float32", "float16", *_FLOAT8_TYPES, "int32", *_MX_TYPES),
            "float8_e4m3fn": ("float32",),
            "float8_e5m2": ("float32",),
            "hifloat8": ("float32", "float16"),
            "int4": ("float16", "bfloat16", "int16"),
            "int8": ("float16", "int16", "int32"),
            "uint8": ("float16", "uint16", "uint32"),
            "int16": ("float32", "float16", "int4", "uint8", "int32", "uint32"),
            "uint16": ("uint8", "uint32"),
            "int32": ("float32", "uint8", "int16", "uint16", "int64"),
            "uint32": ("uint8", "int16", "uint16"),
            "int64": ("float32", "int32"),
            **dict.fromkeys(_MX_TYPES, ("bfloat16",)),
        },
        mmad_operands=("int8", *_FLOAT8_TYPES, "float16", "bfloat16", "float32"),
        fixpipe_modes=tuple(dict.fromkeys(mode.name for mode in FIXPIPE_MODES)),
        fixpipe_shift=False,
        grouped_scales=True,
        block_quant=BlockQuantFeatures(
            method="divide",
            sources=("float16", "bfloat16", "float32"),
            targets=("int8", *_FLOAT8_TYPES),
            row_block_sizes=(1, 64, 128, 256, 512),
            col_block_sizes=(64, 128, 192, 256),
            checks_round_mode=True,
        ),
        quant_conv3d=True,
        unified_buffer_bytes=253_952,
        float32_operands="split",
        hf32_fraction_bits=10,
        deq_scale_method="two_casts",
        kernel_family="arch35",
    ),
    observed=frozenset({"accumulators.float16", "accumulators.float32", "accumulators.hf32"}),
    # No plain float8 run is known. MmadMx was measured to keep 23 bits, and this takes it that Mmad does too.
    least_fraction_bits=dict.fromkeys(FAMILIES, FEWEST_FRACTION_BITS) | {"float8": 23},
)

ASCEND910B = Chip(
    "ascend910b",
    Features(
        casts={
            "float32": ("float32", "float16", "bfloat16", "int16", "int32", "int64"),
            "float16": ("float32", "int4", "int8", "uint8", "int16", "int32"),
            "bfloat16": ("float32", "int32"),
            "int4": ("float16",),
            "int8": ("float16",),
            "uint8": ("float16",),
            "int16": ("float32", "float16"),
            "int32": ("float32", "int16", "int64"),
            "int64": ("float32", "int32"),
        },
        mmad_operands=("int4", "int8", "float16", "bfloat16", "float32"),
        fixpipe_modes=("DEQF16", "REQ8", "QF322B8_PRE", "F322F16", "F322BF16", "NoQuant"),
        fixpipe_shift=True,
        grouped_scales=False,
        block_quant=BlockQuantFeatures(
            method="reciprocal",
            sources=("float16", "bfloat16"),
            targets=("int8",),
            row_block_sizes=(1,),
            col_block_sizes=(128,),
            checks_round_mode=False,
        ),
        quant_conv3d=False,
        unified_buffer_bytes=0,  # no operator of this chip reads it
        float32_operands="whole",
        hf32_fraction_bits=11,
        deq_scale_method="instruction",
        kernel_family="a2",
    ),
    accumulators=Accumulators(float32=exact_block(4)),
    observed=frozenset({"deqf16_overflow"}),
    least_fraction_bits=dict.fromkeys(FAMILIES, FEWEST_FRACTION_BITS),
)

CHIPS = {chip.name: chip for chip in (ASCEND950, ASCEND910B)}
