"""Directed cases of TransQuantParamV2."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.scale.model import FP19
from ascend_sim.numbers.dtypes import Array, Shape, from_codes
from ascend_sim.numbers.formats import FLOAT32, INT16, INT32
from ascend_sim.numbers.scale_word import OFFSET
from ascend_sim.operators.trans_quant_param_v2.operator import TRANS_QUANT_PARAM_V2
from ascend_sim.stimulus import corners as patterns
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe

OFFSET_FORMAT = replace(INT16, name="int9", bits=OFFSET.width, aliases=())
MODE_NAMES = ("truncate", "nearest")

# Ties either way, a carry, a subnormal and a NaN that the cut makes infinite. The lengths are coprime and odd.
_SCALES = np.array([0x7F800001, 0x807FFFFF, 0x3F801000, 0xBF803000, 0x3FFFF000, 0xC2801001, 0x3E99999A], np.uint32)
_OFFSETS = encode(np.array([np.nan, 300, -300, 0.5, 2.5, -1.5, -100.75, 170.25, -3]), FLOAT32)
_LANES = 64
# Truncation has no corners to miss, and the offset's rounding is the same in both modes: they get a sample.
_SAMPLE_STEP = 13


def cases(chip: Chip) -> Iterator[Recipe]:
    yield _case(0, "plain", encode(np.array([1, 2, 0.5, -1, 1.5]), FLOAT32))
    yield _case(0, "plain-offset", *(encode(np.array(v, float), FLOAT32) for v in ([1, 2, -1], [0, 1, -1])))
    for mode in (0, 1):
        yield from _shapes(mode, chip)
    for mode in (0, 1):
        size = len(_OFFSETS) * (_LANES + 1)
        yield _case(mode, "lanes", np.resize(_SCALES, size), np.resize(_OFFSETS, size))
    for mode in (0, 1):
        yield _case(mode, "scale-exponents", patterns.with_tail(_scales(mode), _SCALES))
    for mode in (0, 1):
        offsets = patterns.with_tail(_offsets(mode), _OFFSETS)
        # In the shorter case every special scale meets some offset, in case one field spills into the other.
        scales = np.resize(_scale_ends(), len(offsets)) if mode else _SCALES[-1:]
        yield _case(mode, "offset-boundaries", scales, offsets)


def _shapes(mode: int, chip: Chip) -> Iterator[Recipe]:
    n = 19
    shapes: dict[str, tuple[Shape, Shape | None]] = {
        "single": ((1,), (1,)),
        "one-scale": ((1,), (n,)),
        "one-offset": ((n,), (1,)),
        "row": ((1, n), (1, n)),
        "row-flat-offset": ((1, n), (n,)),
        "row-one-offset": ((1, n), (1, 1)),
    }
    if chip.features.grouped_scales:
        shapes["groups"] = ((3, n), None)
    for name, (scale, offset) in shapes.items():
        offsets = None if offset is None else np.resize(_OFFSETS[::-1], offset)
        yield _case(mode, f"shape-{name}", np.resize(_SCALES[::-1], scale), offsets)


def _scale_ends() -> Array:
    return patterns.joined(patterns.specials(FLOAT32), patterns.edges(FLOAT32, FP19))


def _scales(mode: int) -> Array:
    crossed = patterns.crossings(FLOAT32, FP19)
    if mode:
        return patterns.joined(_scale_ends(), crossed)
    last_codes = ((span.first | (1 << span.fraction_bits) - 1) for span in patterns.binades(FLOAT32, FP19))
    return patterns.joined(_scale_ends(), patterns.both_signs(last_codes, FLOAT32), crossed[::_SAMPLE_STEP])


def _offsets(mode: int) -> Array:
    """The kernel converts to int32 before it clamps, so the ends of that type are corners too."""
    ends = (patterns.specials(FLOAT32), patterns.edges(FLOAT32, OFFSET_FORMAT), patterns.edges(FLOAT32, INT32))
    swept = patterns.joined(patterns.boundaries(FLOAT32, OFFSET_FORMAT), patterns.crossings(FLOAT32, OFFSET_FORMAT))
    return patterns.joined(*ends, swept[::_SAMPLE_STEP] if mode else swept)


def _case(mode: int, purpose: str, scale: Array, offset: Array | None = None) -> Recipe:
    given = {"scale": scale, "offset": offset}
    inputs = {name: from_codes(codes, FLOAT32) for name, codes in given.items() if codes is not None}
    name = f"trans_quant_param_v2-{MODE_NAMES[mode]}-{purpose}"
    return given_recipe(name, TRANS_QUANT_PARAM_V2, inputs, {"round_mode": mode}, settled=True)
