"""The calls of one run in order of execution, with all that was seen and not judged."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

from ascend_sim.base.distributing import in_order
from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.phrases import count_of
from ascend_sim.base.progress import Meter, Progress
from ascend_sim.calls.arguments import as_bool, as_path
from ascend_sim.calls.call import Call
from ascend_sim.checking.check import require_room_for_repro, write_repro
from ascend_sim.checking.explaining.causes import rank
from ascend_sim.checking.results import NotJudged, Report
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.native.backends import backend_named
from ascend_sim.numbers.dtypes import Array, as_tensor, codes_of, format_of, placeholder
from ascend_sim.operators import bind
from ascend_sim.traces.saving import save_calls
from ascend_sim.traces.store import Store, Stored
from ascend_sim.traces.traced_call import Judging, TracedCall, case_name
from ascend_sim.vectors.declared import as_declared
from ascend_sim.vectors.selection import select


class Trace:
    """A run of a model on a device. `ascend_sim.torch.record` and `load_trace` make one."""

    def __init__(self, chip: ChipLike = "ascend950") -> None:
        self.chip = load_chip(chip)
        self.calls: list[TracedCall] = []
        self._skipped: Counter[tuple[str, str, bool]] = Counter()
        self._names: Counter[str] = Counter()
        self._store = Store()

    def __repr__(self) -> str:
        return f"<Trace on {self.chip.name}: {count_of(len(self.calls), 'call')}, {self._skipped.total():,} not judged>"

    @property
    def unmodelled(self) -> dict[str, int]:
        """How often each kind of call was seen and not judged."""
        counts: Counter[str] = Counter()
        for (kind, _, _), count in self._skipped.items():
            counts[kind] += count
        return dict(counts)

    @property
    def reasons(self) -> dict[str, str]:
        """Why each of `unmodelled` was not judged."""
        found: dict[str, list[str]] = {}
        for kind, reason, _ in self._skipped:
            found.setdefault(kind, []).append(reason)
        return {kind: "; ".join(reasons) for kind, reasons in found.items()}

    def add(
        self,
        name: str,
        op: str,
        inputs: Mapping[str, Array | Stored | None],
        attrs: Mapping[str, Any],
        got: Mapping[str, Array | Stored],
        *,
        unconfirmed: str = "",
        kind: str | None = None,
    ) -> None:
        """Keep one call. One that the operator refuses is counted under `kind`, by default the operator's name.

        `unconfirmed` says why a difference in this call may be the model's error, and sets it apart from findings.
        """
        try:
            given = {key: _tensor(key, each) for key, each in inputs.items() if each is not None}
            call = bind(op, {key: _typed(each) for key, each in given.items()}, attrs, self.chip)
        except InvalidArgument as error:
            return self.skip(kind or op, str(error))
        try:
            results = _results(call, got)
            kept = self._store.keep({key: given[key] for key in call.inputs}), self._store.keep(results)
        except (InvalidArgument, OSError) as error:
            return self.skip(kind or op, f"{name}: {error}", undecided=True)
        self.calls.append(TracedCall(self._unique(name), call.op.name, kept[0], call.attrs, kept[1], unconfirmed))

    def _unique(self, name: str) -> str:
        unique = name
        while unique in self._names:
            self._names[name] += 1
            unique = f"{name}.{self._names[name]}"
        self._names[unique] = 1
        return unique

    def skip(self, kind: str, reason: str, *, undecided: bool = False) -> None:
        """Count one call that was seen and not judged.

        `undecided` is for one that should have been, as when its file is damaged. The run then cannot pass.
        """
        self._skipped[kind, reason, undecided] += 1

    def check(
        self,
        explain: bool = False,
        settled_only: bool = False,
        *,
        repro: str | os.PathLike[str] | None = None,
        chip: ChipLike | None = None,
        op: str | Sequence[str] = (),
        case: str | Sequence[str] = (),
        backend: str | None = None,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> Report:
        """Judge each call on the device's own inputs, so that one wrong call does not spoil those after it.

        The arguments are those of `check`. An executor's workers must see the dumps, or a recording's temporary
        folder, under the same paths.
        """
        judging = Judging(
            self.chip if chip is None else load_chip(chip),
            backend and backend_named(backend),
            as_bool("settled_only", settled_only),
            as_bool("explain", explain) or repro is not None,
        )
        if folder := None if repro is None else as_path(repro, "repro"):
            require_room_for_repro(folder)
        calls = select(self.calls, op, case) if self.calls else []
        meter = Meter(sum(call.size for call in calls), progress)
        if executor is None:
            checked = [judging.of(call, meter.part(call.name, call.size)) for call in calls]
        else:
            checked = []
            for call, each in zip(calls, in_order(judging.on_worker, calls, executor), strict=True):
                meter.part(call.name, call.size)(1.0)
                checked.append(each)
        rank(checked)
        failing = [(call, *each) for call, each in zip(calls, checked, strict=True) if each[0].explanations is not None]
        written = None
        if folder and failing:
            call, result, leads = failing[0]
            if leads and leads[0].fault is None:
                leads = [lead for lead in judging.of(call)[1] if lead.explanation == leads[0].explanation]
            written = write_repro(call.bound(judging.chip), case_name(call.name), result, leads, folder, taps=False)
        skipped = tuple(NotJudged(*key, count) for key, count in self._skipped.items())
        return Report([result for result, _ in checked], written, not_judged=skipped)

    def save(self, out: str | os.PathLike[str], got: str | os.PathLike[str]) -> None:
        """Write the calls as the set `out` and the device's outputs as `got`, for `check OUT --got GOT`."""
        save_calls(self.calls, self.chip, as_path(out, "out"), as_path(got, "got"))


def _tensor(name: str, given: Array | Stored) -> Array | Stored:
    return given if isinstance(given, Stored) else as_tensor(given, name)


def _typed(tensor: Array | Stored) -> Array:
    return placeholder(tensor.format, tensor.shape) if isinstance(tensor, Stored) else tensor


def _results(call: Call[Any], got: Mapping[str, Array | Stored]) -> dict[str, Array | Stored]:
    """The device's outputs, with the model's dtypes and shapes."""
    for name in got.keys() - call.outputs.keys():
        raise not_one_of(f"an output of {call.op.name}", name, call.outputs)
    results: dict[str, Array | Stored] = {}
    for name, output in call.outputs.items():
        if (tensor := got.get(name)) is None:
            raise InvalidArgument(f"the device's {name} is missing")
        if isinstance(tensor, Stored) and (tensor.format, tensor.shape) == output:
            results[name] = tensor
            continue
        array = tensor.load() if isinstance(tensor, Stored) else as_tensor(tensor, name)
        try:
            results[name] = as_declared(codes_of(array), format_of(array), *output)
        except InvalidArgument as error:
            raise InvalidArgument(f"the device's {name}: {error}") from None
    return results
