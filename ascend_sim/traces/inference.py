"""Which call a dump shows, where it has only nameless tensors. What could change a bit is asked for, never guessed.

Every way to name the inputs, with every value of each missing attribute, is put to the operator's own validation.
Those that give the dump's output types are the fits. If all fits compute the same bits, any one of them will do.
"""

import hashlib
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.evaluate import evaluate
from ascend_sim.calls.operator import REQUIRED, Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array, Shape, placeholder
from ascend_sim.traces.attribute_values import WITNESSES, names_the_output_type, values_of
from ascend_sim.vectors.device_formats import stored_blocking
from ascend_sim.vectors.layouts import Layout, Logical

INPUTS = "inputs"  # given like an attribute: the names of the dump's inputs, in its order


class Seen(NamedTuple):
    """What a dump says of one tensor."""

    type: TensorType  # with the logical shape
    layout: Layout | None = None  # a blocked one
    storage_shape: Shape = ()
    order: str = ""  # of its axes, as in NDHWC


class Refused(InvalidArgument):
    """The operator takes no such inputs, so the call is not modelled."""


class Missing(InvalidArgument):
    """The user must give these."""

    def __init__(self, op: Operator[Any], names: Sequence[str], namings: Sequence[Sequence[str]] = ()) -> None:
        help = dict(op.attribute_help) | {INPUTS: f"the dump's inputs are {' or '.join(map(','.join, namings))}"}
        wanted = "".join(f"\n--attr {op.name}.{name}=VALUE  ({help[name]})" for name in names)
        super().__init__(f"the dump leaves open what can change bits, so give:{wanted}")


@dataclass(frozen=True)
class Fit:
    places: dict[str, int]  # of each input, in the dump's list
    choices: Attrs  # of what was missing
    call: Call[Any]  # on placeholders

    @cached_property
    def program(self) -> str:
        """Equal for two fits that compute alike on any data."""
        return repr((self.places, self.call.plan, [self.call.op.role(self.call, name) for name in self.places]))


@dataclass
class Inference:
    """For all the dumps of one operator that have the same types, shapes and known attributes."""

    op: Operator[Any]
    inputs: Sequence[Seen | None]  # None is an absent one that kept its place
    outputs: Mapping[str, Seen]
    known: Attrs
    chip: Chip
    _fits: list[Fit] = field(default_factory=list)
    _verdict: InvalidArgument | None = None

    def fit(self, load: Callable[[Fit], dict[str, Array]]) -> Fit:
        """`load` gives one dump's inputs, and is called only if its data must show that the fits agree."""
        if self._verdict is None and not self._fits:
            try:
                self._fits = self._search()
            except InvalidArgument as error:
                self._verdict = error
        if self._verdict is None and (names := self._undetermined(load)):
            self._verdict = Missing(self.op, names, list(dict.fromkeys(tuple(fit.places) for fit in self._fits)))
        if self._verdict:
            raise self._verdict.with_traceback(None)
        return self._fits[0]

    def _search(self) -> list[Fit]:
        op, lead = self.op, next(iter(self.outputs.values())).type.format
        known = self.known | {name: lead.name for name in op.attribute_help if names_the_output_type(name)}
        known.pop(INPUTS, None)
        missing = [name for name in op.attribute_help if name not in known]
        fits = []
        refusals: list[str] = []
        misfits: list[str] = []
        for places in self._namings():
            seen = {name: each for name, at in places.items() if (each := self.inputs[at])}
            tensors = {name: placeholder(*each.type) for name, each in seen.items()}
            pools = {name: self._pool(name, seen) for name in missing}
            if not all(pools.values()):
                raise Missing(op, [name for name in missing if not pools[name]])
            pinned = self._pinned_lists(tensors, seen, known, pools)
            pools |= pinned or {}
            for values in itertools.product(*pools.values()):
                choices = dict(zip(missing, values, strict=True))
                try:
                    call = op.bind(tensors, known | choices, self.chip)
                except InvalidArgument as error:
                    refusals += [] if refusals else [str(error)]
                    continue
                if pinned is None:
                    raise Missing(op, [name for name in missing if name in op.list_attributes])
                if misfit := self._misfit(call, seen):
                    misfits += [] if misfits else [misfit]
                else:
                    fits.append(Fit(places, {INPUTS: tuple(places)} | choices, call))
        if fits:
            return fits
        raise InvalidArgument(misfits[0]) if misfits else Refused(refusals[0])

    def _namings(self) -> list[dict[str, int]]:
        """An absent optional input may be left out, which moves the later ones up."""
        op, required = self.op, self.op.required_inputs
        present = [at for at, each in enumerate(self.inputs) if each]
        if len(present) < len(required):
            raise InvalidArgument(
                f'the dump has {len(present)} of the inputs {", ".join(required)}; dump again with dump_mode "all"'
            )
        # Absent ones past the last that is present tell nothing, unless the list is whole.
        slots = len(op.input_names) if len(self.inputs) >= len(op.input_names) else present[-1] + 1
        if present[-1] >= slots:
            raise Refused(f"it has {present[-1] + 1} inputs, and the model takes {', '.join(op.input_names)}")
        lists = itertools.combinations(op.input_names, slots)
        found = [{names[at]: at for at in present} for names in lists]
        namings = list({tuple(each): each for each in found if set(required) <= set(each)}.values())
        if not namings:
            raise InvalidArgument(f"the dump lacks one of the inputs {', '.join(required)}")
        if (given := self.known.get(INPUTS)) is None:
            return namings
        wanted = [word.strip() for word in given.split(",")] if isinstance(given, str) else given
        if chosen := [each for each in namings if isinstance(wanted, list | tuple) and list(each) == list(wanted)]:
            return chosen
        if len(namings) == 1:
            return namings  # The hint is for other calls of the operator.
        raise InvalidArgument(f"{INPUTS} is {given!r}; allowed: {' or '.join(map(','.join, namings))}")

    def _pool(self, name: str, seen: Mapping[str, Seen]) -> list[Any]:
        """The default comes first. Empty if the values are not known."""
        default = self.op.attribute_defaults[name]
        if name in self.op.list_attributes:
            return [] if default is REQUIRED else [list(default)]
        values = values_of(name, {key: each.type for key, each in seen.items()}, self.chip) or ()
        return sorted(values, key=lambda value: value != default)

    def _pinned_lists(
        self, tensors: Tensors, seen: Mapping[str, Seen], known: Attrs, pools: Mapping[str, list[Any]]
    ) -> dict[str, list[Any]] | None:
        """Each missing list's default, with its neighbours that fit too; None unless these stand for all its values.

        They do if the defaults fit, and at most one list bears on the outputs' shapes: two could offset each other.
        """
        defaults = known | {name: pool[0] for name, pool in pools.items()}
        pinned, shaping = {}, set()
        for name in (name for name in pools if name in self.op.list_attributes):
            fitting = []
            for value in (defaults[name], *_nudged(defaults[name])):
                try:
                    misfit = self._misfit(self.op.bind(tensors, defaults | {name: value}, self.chip), seen)
                except InvalidArgument as error:
                    if (misfit := str(error)).startswith(f"{name} is "):
                        continue  # refused for itself, whatever the others are
                if misfit:
                    shaping.add(name)
                else:
                    fitting.append(value)
            if defaults[name] not in fitting:
                return None
            pinned[name] = fitting
        return pinned if len(shaping) <= 1 else None

    def _misfit(self, call: Call[Any], inputs: Mapping[str, Seen]) -> str:
        """Why this valid call is not the dump's."""
        if call.outputs.keys() != self.outputs.keys() or any(
            not _is_same_type(call.outputs[name], each.type) for name, each in self.outputs.items()
        ):
            found = {name: each.type for name, each in self.outputs.items()}
            return f"the dump has {_listed(found)}, where the model has {_listed(call.outputs)}; check the attributes"
        orders = self.op.ttk.layouts(call.attrs) if self.op.ttk else {}
        for name, each in (*inputs.items(), *self.outputs.items()):
            if each.order and orders.get(name, each.order) != each.order:
                return f"the dump's {name} is {each.order}, and the attributes make it {orders[name]}"
            try:
                if each.layout:
                    stored_blocking(each.layout, Logical.of(call, name), each.storage_shape)
            except InvalidArgument as error:
                return f"{name}: {error}"
        return ""

    def _undetermined(self, load: Callable[[Fit], dict[str, Array]]) -> list[str]:
        """The missing attributes whose fitting values give different bits."""
        if len(self._fits) == 1:
            return []
        digests: dict[str, bytes] = {}

        def bits(fit: Fit) -> bytes:
            if (program := fit.program) not in digests:
                outputs = evaluate(fit.call.with_inputs(load(fit))).values()
                digests[program] = b"".join(hashlib.sha256(codes.data).digest() for codes in outputs)
            return digests[program]

        def disagree(fits: Sequence[Fit], by_data: bool) -> bool:
            distinct = list({fit.program: fit for fit in fits}.values())
            return any(not by_data or bits(fit) != bits(distinct[0]) for fit in distinct[1:])

        names = list(self._fits[0].choices)
        needed = [name for name in names if any(disagree(g, name not in WITNESSES) for g in self._alike_but(name))]
        if needed or not disagree(self._fits, by_data=True):
            return needed
        return [name for name in names if len({repr(fit.choices[name]) for fit in self._fits}) > 1]

    def _alike_but(self, name: str) -> Iterator[list[Fit]]:
        groups = defaultdict(list)
        for fit in self._fits:
            groups[repr([value for key, value in fit.choices.items() if key != name])].append(fit)
        return (group for group in groups.values() if len(group) > 1)


def _nudged(values: Sequence[int]) -> list[list[int]]:
    return [[value + (at == place) for at, value in enumerate(values)] for place in range(len(values))]


def _is_same_type(model: TensorType, dumped: TensorType) -> bool:
    return model.format == dumped.format and (model.shape == dumped.shape or model.size == math.prod(dumped.shape) == 1)


def _listed(tensors: Mapping[str, TensorType]) -> str:
    return ", ".join(f"{name} {fmt} {list(shape)}" for name, (fmt, shape) in tensors.items())
