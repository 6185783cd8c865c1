"""The power of two that the elements of an MX block share, as a float8_e8m0fnu code."""

import numpy as np

from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, E8M0, FLOAT32, Format
from ascend_sim.numbers.rounding import nearest
from ascend_sim.numbers.values import decode, default_nan, float_codes

NAN_CODE = default_nan(E8M0)


def fields(values: Array, fmt: Format = FLOAT32) -> tuple[Array, Array]:
    """The exponent and fraction fields of magnitudes that the format holds."""
    return np.divmod(float_codes(values, fmt).astype(np.int64), 2**fmt.fraction_bits)


@stage("power.from_exponent")
def from_exponent(amax: Array, emax: int) -> Array:
    """The maximum's exponent, less the output type's largest. The significand plays no part."""
    return _code(fields(amax)[0] - emax, amax)


@stage("power.round_up")
def round_up(scale: Array, lifts_subnormals: bool) -> Array:
    """The power of two at or above a float32 scale. Without `lifts_subnormals`, a subnormal one gives the code 0."""
    exponent, fraction = fields(scale)
    up = np.where(exponent > 0, fraction > 0, lifts_subnormals & (fraction > 2 ** (FLOAT32.fraction_bits - 1)))
    return _code(exponent + up, scale)


@stage("power.shorten_maximum")
def shorten_maximum(codes: Array, source: Format, truncates: bool) -> Array:
    """The maximum as a bfloat16. A float32 is rounded as an integer, so the largest NaNs carry into the sign."""
    if source != FLOAT32:
        return nearest(decode(codes, source), BFLOAT16)
    halves = (np.trunc if truncates else np.rint)(codes / 2**16)
    return np.abs(decode(halves.astype(np.uint16), BFLOAT16))


@stage("power.from_threshold")
def from_threshold(amax: Array, emax: int, limit: float) -> Array:
    """As from the exponent alone, but doubled where the maximum would come out above the limit."""
    exponent, fraction = fields(amax, BFLOAT16)
    return _code(exponent - emax + (fraction > (limit / 2**emax - 1) * 2**BFLOAT16.fraction_bits), amax)


@stage("power.invert")
def invert(codes: Array, zero_clears: bool) -> Array:
    """What a block's elements are multiplied by. With `zero_clears`, the code 0 gives +0."""
    return np.where(zero_clears & (codes == 0), 0.0, 1 / decode(codes, E8M0))


@stage("power.widen")
def widen(codes: Array) -> Array:
    """A code becomes the exponent field of a bfloat16, so the code 0 gives +0."""
    return np.where(codes == 0, 0.0, decode(codes, E8M0))


def _code(exponents: Array, judged: Array) -> Array:
    return np.where(np.isfinite(judged), np.maximum(exponents, 0), NAN_CODE).astype(np.uint8)
