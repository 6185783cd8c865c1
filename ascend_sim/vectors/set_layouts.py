"""The layouts that a user asks for by tensor name, over the cases of a set."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.calls.call import Call
from ascend_sim.vectors.layouts import Blocking, Layout, Logical, blocking_for, parse_layout

Layouts: TypeAlias = dict[str, Layout]  # by tensor name


def parse_layouts(layouts: Mapping[str, str] | None) -> Layouts:
    if layouts is not None and not isinstance(layouts, Mapping):
        raise InvalidArgument(f"layouts is {layouts!r}; allowed: a mapping such as {{'y': 'FRACTAL_NZ'}}")
    return {name: parse_layout(text, f"the layout of {name}") for name, text in (layouts or {}).items()}


def require_names(layouts: Layouts, names: Iterable[str], where: str = "") -> None:
    known = dict.fromkeys(names)
    for name in layouts:
        if name not in known:
            raise not_one_of("the tensor of a layout", name, known, where)


def tensors_of(call: Call[Any], taps: bool) -> dict[str, Logical]:
    tensors = {name: Logical.of(call, name) for name in (*call.inputs, *call.outputs)}
    return tensors | {name: Logical.of(tap, tap.lead) for name, tap in (call.op.taps(call) if taps else {}).items()}


def case_blockings(call: Call[Any], layouts: Layouts, taps: bool) -> tuple[dict[str, Blocking], dict[str, str]]:
    """By tensor name: those that fit, and why the others do not."""
    blockings, reasons = {}, {}
    for name, tensor in tensors_of(call, taps).items() if layouts else ():
        if name in layouts:
            try:
                blockings[name] = blocking_for(layouts[name], tensor)
            except InvalidArgument as error:
                reasons[name] = str(error)
    return blockings, reasons


def layout_warnings(calls: Mapping[str, Call[Any]], layouts: Layouts, taps: bool) -> list[str]:
    """Name the cases that a layout does not fit, and refuse one that fits none."""
    if not layouts:
        return []
    require_names(layouts, (name for call in calls.values() for name in tensors_of(call, taps)))
    fitting: set[str] = set()
    left_out: dict[tuple[str, str], list[str]] = defaultdict(list)
    for case, call in calls.items():
        blockings, reasons = case_blockings(call, layouts, taps)
        fitting.update(blockings)
        for name_and_reason in reasons.items():
            left_out[name_and_reason].append(case)
    warnings = []
    for (name, reason), cases in left_out.items():
        if name not in fitting:
            raise InvalidArgument(f"{name} of {cases[0]} cannot be in {layouts[name]}: {reason}")
        warnings.append(
            f"{name} has no {layouts[name]} file in {count_of(len(cases), 'case')} ({first_of(cases)}): {reason}"
        )
    return warnings
