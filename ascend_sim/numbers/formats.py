"""Each number format, said once. Plain data: nothing here rounds or imports NumPy."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from ascend_sim.base.errors import not_one_of


@dataclass(frozen=True, repr=False)
class Format:
    """A number format. Code asks for these properties, never for a format's name. The kinds of float are:

    ieee     Sign, exponent and fraction, with infinities and NaN at the top exponent.
    finite   The same, but the top exponent holds numbers: no infinity, and one NaN for each sign.
    bare     The same, but every code is a number.
    power    An exponent alone, with no sign and no zero. The last code is NaN.
    tapered  HiFloat8, whose field widths depend on the exponent. It has one zero and one NaN.
    """

    name: str
    kind: Literal["ieee", "finite", "bare", "power", "tapered", "signed", "unsigned"]
    bits: int
    ge_number: int
    aliases: tuple[str, ...] = ()
    exponent_bits: int = 0
    fraction_bits: int = 0
    dtype_from: Literal["numpy", "ml_dtypes", "ascend_sim"] = "numpy"  # whose dtype labels it in an array
    odd_bias: int | None = None  # where it is not IEEE 754's
    hybrid_bits: int = 14  # of the threshold, when hybrid rounding starts from this format

    def __repr__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.name)  # Every cache is keyed by formats, and hashing all fields is slow.

    @property
    def is_float(self) -> bool:
        return self.kind not in ("signed", "unsigned")

    @property
    def has_sign(self) -> bool:
        return self.kind not in ("unsigned", "power")

    @property
    def has_nan(self) -> bool:
        return self.is_float and self.kind != "bare"

    @property
    def is_packed(self) -> bool:
        """Whether a .bin file holds two codes in a byte. In memory each has a byte of its own."""
        return self.bits == 4

    @property
    def itemsize(self) -> int:
        return (self.bits + 7) // 8

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1 if self.odd_bias is None else self.odd_bias

    @property
    def integer_range(self) -> tuple[int, int]:
        """The least and greatest value of an integer format."""
        low = -(1 << self.bits - 1) if self.kind == "signed" else 0
        return low, low + (1 << self.bits) - 1

    def hex(self, code: int) -> str:
        return f"0x{int(code):0{self.bits // 4}X}"


FLOAT64 = Format("float64", "ieee", 64, 11, ("fp64", "f64", "double"), 11, 52)
FLOAT32 = Format("float32", "ieee", 32, 0, ("fp32", "f32", "float"), 8, 23)
FLOAT16 = Format("float16", "ieee", 16, 1, ("fp16", "f16", "half"), 5, 10, hybrid_bits=2)
BFLOAT16 = Format("bfloat16", "ieee", 16, 27, ("bf16", "bfp16"), 8, 7, "ml_dtypes")
E5M2 = Format("float8_e5m2", "ieee", 8, 35, ("fp8_e5m2", "f8_e5m2", "e5m2"), 5, 2, "ml_dtypes")
E4M3 = Format("float8_e4m3fn", "finite", 8, 36, ("fp8_e4m3fn", "f8_e4m3fn", "e4m3fn", "e4m3"), 4, 3, "ml_dtypes")
HIFLOAT8 = Format("hifloat8", "tapered", 8, 34, ("hif8", "hifp8"), dtype_from="ascend_sim")
E2M1 = Format("float4_e2m1fn", "bare", 4, 40, ("float4_e2m1", "fp4_e2m1", "e2m1"), 2, 1, "ml_dtypes")
E1M2 = Format("float4_e1m2", "bare", 4, 41, ("fp4_e1m2", "e1m2"), 1, 2, "ascend_sim", odd_bias=1)
E8M0 = Format("float8_e8m0fnu", "power", 8, 37, ("float8_e8m0", "fp8_e8m0", "e8m0"), 8, 0, "ml_dtypes")
INT4 = Format("int4", "signed", 4, 29, ("s4",), dtype_from="ml_dtypes")
INT8 = Format("int8", "signed", 8, 2, ("s8",))
INT16 = Format("int16", "signed", 16, 6, ("s16",))
INT32 = Format("int32", "signed", 32, 3, ("s32",))
INT64 = Format("int64", "signed", 64, 9, ("s64",))
UINT8 = Format("uint8", "unsigned", 8, 4, ("u8",))
UINT16 = Format("uint16", "unsigned", 16, 7, ("u16",))
UINT32 = Format("uint32", "unsigned", 32, 8, ("u32",))
UINT64 = Format("uint64", "unsigned", 64, 10, ("u64",))

FORMATS = (
    *(FLOAT64, FLOAT32, FLOAT16, BFLOAT16, E5M2, E4M3, HIFLOAT8, E2M1, E1M2, E8M0),
    *(INT4, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64),
)

_BY_NAME = {name: fmt for fmt in FORMATS for name in (fmt.name, *fmt.aliases)}
_BY_GE_NUMBER = {fmt.ge_number: fmt for fmt in FORMATS}


def format_named(key: object, argument: str = "dtype") -> Format:
    """The format with this name, alias (in any letter case) or GE number."""
    if isinstance(key, str):
        if found := _BY_NAME.get(key.strip().lower()):
            return found
        raise not_one_of(argument, key, (fmt.name for fmt in FORMATS))
    if isinstance(key, Integral) and not isinstance(key, bool) and int(key) in _BY_GE_NUMBER:
        return _BY_GE_NUMBER[int(key)]
    raise not_one_of(argument, key, (f"{fmt.name} ({fmt.ge_number})" for fmt in FORMATS))
