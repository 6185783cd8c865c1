"""Faults in how the Fixpipe is given its words and settings."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.fault import Fault, Site, target, with_attrs, with_input, writes
from ascend_sim.datapath.fault import after, before
from ascend_sim.datapath.fixpipe import model as stages
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import INT8, INT32, UINT8
from ascend_sim.numbers.scale_word import OFFSET
from ascend_sim.operators.cast.faults import SETTING_FAULTS


def _with_product(change: Callable[[Array, Array], Array]) -> Callable[[Site], Replacements]:
    """`change` takes the product and its word."""

    def replacements(site: Site) -> Replacements:
        def noted(words: Array) -> Array:
            site.memo["words"] = words
            return words

        return {stages.select_words: noted, **after(stages.round_product, lambda p, *_: change(p, site.memo["words"]))}

    return replacements


def _offset_added(product: Array, words: Array) -> Array:
    offsets = stages.unpack_offset.correct(words)
    return np.where(offsets == 0, product, product + offsets)


def _per_channel(call: Call[Any]) -> bool:
    return "scale" in call.inputs and call.inputs["scale"].size > 1


# The convolution has a word for each channel too.
WORD_FAULTS = (
    Fault(
        "first_word_for_all",
        "the first channel's scale word used for every channel",
        applies=_per_channel,
        recall=with_input("scale", lambda words: words[:1].repeat(len(words))),
    ),
    Fault(
        "word_of_previous_channel",
        "each channel takes the previous channel's scale word",
        applies=_per_channel,
        recall=with_input("scale", lambda words: np.roll(words, 1)),
    ),
    Fault(
        "word_of_next_channel",
        "each channel takes the next channel's scale word",
        applies=_per_channel,
        recall=with_input("scale", lambda words: np.roll(words, -1)),
    ),
    Fault(
        "words_repeat_every_16",
        "the scale words of the first 16 channels reused for the rest",
        applies=_per_channel,
        recall=with_input("scale", lambda words: np.resize(words[:16], len(words))),
    ),
    Fault(
        "offset_added_to_floats",
        "the word's offset added to a float output",
        _with_product(_offset_added),
        lambda call: "scale" in call.inputs and target(call).is_float,
    ),
)
FAULTS = (
    *SETTING_FAULTS,
    *WORD_FAULTS,
    Fault(
        "sign_bit_ignored",
        "the output's type, not bit 46, decides a byte's range",
        lambda site: {stages.unpack_signed: lambda _: np.array(target(site.whole) == INT8)},
        writes(INT8, UINT8),
    ),
    Fault("relu_ignored", "ReLU ignored", applies=lambda call: call.plan.relu, recall=with_attrs(relu=False)),
    Fault(
        "script_deqf16_as_integer",
        "vendor's Fixpipe example: DEQF16 rounds to an integer and adds the offset",
        _with_product(lambda product, words: np.clip(np.rint(product), -256, 255) + OFFSET.read(words)),
        lambda call: call.plan.mode.name == "DEQF16",
    ),
    Fault(
        "shift_bits_honoured",
        "bits 36:32 of the word shift the accumulator, as on ascend910b",
        lambda site: before(
            stages.int_to_float,
            lambda x, _: stages.shift_accumulator.correct(x, site.piece.call.codes("scale"), site.whole.chip.readings),
        ),
        lambda call: call.plan.source == INT32 and "scale" in call.inputs and not call.chip.features.fixpipe_shift,
    ),
)
