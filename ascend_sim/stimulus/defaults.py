"""Default stimulus: inputs whose outputs are varied, defined, and neither mostly zero nor saturated."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.numbers.formats import E4M3, HIFLOAT8, INT4, INT8, UINT8, Format
from ascend_sim.stimulus.distributions import Bits, LogUniform, Normal
from ascend_sim.stimulus.recipe import Recipe, Stimulus
from ascend_sim.stimulus.scale_words import GREATEST_SCALE, LEAST_SCALE, ScaleWords
from ascend_sim.stimulus.sizing import Moments, moments
from ascend_sim.stimulus.source import Source

# The rms to aim at in an output type. Scales vary around it, so the top of the range is reached now and then.
_OUTPUT_RMS = {INT4: 3.0, INT8: 40.0, UINT8: 40.0, E4M3: 32.0, HIFLOAT8: 4.0}
_WIDE_OUTPUT_RMS = 1000.0  # twice this at 8.3 sigma, the end of Normal's tail, still fits int16 and float16
_OFFSETS = {INT8: (-20, 20), UINT8: (108, 148)}


@dataclass(frozen=True)
class Case:
    """A validated call, and the stimulus of the inputs that have one already."""

    call: Call[Any]
    chosen: Mapping[str, Source]
    stimuli: "Stimuli"

    @property
    def target(self) -> Format:
        return self.call.lead_type.format

    @property
    def target_rms(self) -> float:
        return _OUTPUT_RMS.get(self.target, _WIDE_OUTPUT_RMS)

    def format(self, name: str) -> Format:
        return format_of(self.call.inputs[name])

    def default(self, name: str) -> Source:
        fmt = self.format(name)
        if name in self.stimuli.defaults:
            return self.stimuli.defaults[name](self, fmt)
        if fmt.kind == "power":
            return LogUniform(1 / 16, 16)
        return Normal() if fmt.is_float else Bits()

    def source(self, name: str) -> Source:
        return self.chosen[name] if name in self.chosen else self.default(name)

    def moments(self, name: str) -> Moments:
        return moments(self.source(name), self.format(name), self.call.inputs[name].size)

    def rms(self, name: str) -> float:
        """1 for an input with nothing to measure, so that it can divide."""
        return self.moments(name).rms or 1.0


@dataclass(frozen=True)
class Stimuli:
    """An operator's stimulus. An input with no default is normal; integers are random bits, and powers near 1."""

    defaults: Mapping[str, Callable[[Case, Format], Source]] = field(default_factory=dict)
    # What must replace them for every output to be settled. docs/evidence.md says how each operator's is built.
    settled: Callable[[Case], Mapping[str, Stimulus]] = lambda case: {}

    def settled_recipe(self, recipe: Recipe, call: Call[Any], chosen: Collection[str] = ()) -> Recipe:
        """The same shapes and attributes with settled data. The `chosen` inputs keep their distribution."""
        if recipe.users_inputs:
            return replace(recipe, settled=True)  # A user's tensors are never redrawn, so the promise is only checked.
        case = Case(call, {name: s for name in chosen if isinstance(s := recipe.inputs[name].stimulus, Source)}, self)
        stimuli: dict[str, Stimulus] = {name: case.source(name) for name in recipe.inputs}
        stimuli |= self.settled(case) if call.lead_type.size else {}
        inputs = {name: replace(tensor, stimulus=stimuli[name]) for name, tensor in recipe.inputs.items()}
        return replace(recipe, inputs=inputs, settled=True)


def scale_words(case: Case, accumulator_rms: float) -> Source:
    gain = case.target_rms / (accumulator_rms or 1.0)
    gain = min(max(gain, LEAST_SCALE * 2), GREATEST_SCALE / 2)
    return ScaleWords(gain / 2, gain * 2, offsets=_OFFSETS.get(case.target, (0, 0)), signed=case.target != UINT8)


def always(source: Source) -> Callable[[Case, Format], Source]:
    return lambda case, fmt: source
