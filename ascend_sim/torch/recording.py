"""`record`: a dispatch mode that keeps each modelled call of a run, with the device's own inputs and outputs."""

import inspect
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.torch import aten_calls
from ascend_sim.torch.adapter import current_chip
from ascend_sim.torch.copies import copied, is_nz
from ascend_sim.torch.module_paths import ModulePaths
from ascend_sim.torch.selection import OPERATORS_OF, Selection
from ascend_sim.traces.npu import FUNCTIONS, soc_versions
from ascend_sim.traces.npu.call import NpuCall
from ascend_sim.traces.trace import Trace

# Any other namespace is a library's, whose operators may wrap calls that can be judged.
_OPAQUE_NAMESPACES = ("aten", "npu", "prim", "prims", "profiler", "c10d", "_c10d_functional", "c10d_functional")
# These come whole under inference_mode. So does matmul, which has a kernel of its own on the NPU.
_COMPOSITES = ("aten.linear", "aten.to", "aten.type_as")
_AUTOCAST_KEYS = (torch._C.DispatchKey.AutocastCPU, torch._C.DispatchKey.AutocastPrivateUse1)


@contextmanager
def record(
    chip: ChipLike | None = None,
    *,
    op: str | Sequence[str] = (),
    module: str | Sequence[str] = (),
    limit: int | None = None,
    device: str = "npu",
) -> Iterator[Trace]:
    """Keep the calls that this thread makes in the block. `trace.check()` then judges each on its own inputs.

    `op` and `module` are patterns that a call must match, and `limit` is the most calls to keep. torch's own casts and
    matmuls are kept only if they run on `device`.
    """
    trace = Trace(current_chip() if chip is None else chip)
    selection = Selection(op, module, limit)
    if not (isinstance(device, str) and device.isidentifier()):
        raise InvalidArgument(f"device is {device!r}; allowed: a type of device with no index, such as npu")
    _warn_of_another_chip(trace.chip)
    # Under a mode, compiled functions run uncompiled anyway, but those with fullgraph would raise.
    with torch.compiler.set_stance("force_eager"), _Recorder(trace, selection, device):
        yield trace
    if not trace.calls:
        warnings.warn(
            "no call was recorded; see trace.reasons. Other threads and processes, and replayed graphs, are not seen",
            stacklevel=3,
        )


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, trace: Trace, selection: Selection, device: str) -> None:
        super().__init__()
        self._trace, self._selection, self._device = trace, selection, device
        self._modules = ModulePaths()
        self._seen = 0  # calls of the modelled functions, so that a name does not depend on the selection

    def __torch_dispatch__(
        self, func: Any, types: Sequence[type], args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if not isinstance(func, torch._ops.OpOverload):
            self._trace.skip(str(func), "the calls inside it are not seen")
            return func(*args, **kwargs)
        kind = func._schema.name.replace("::", ".").removeprefix("npu.")
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        if types:
            self._trace.skip(kind, "a tensor subclass, such as HiFloat8Tensor, makes calls of its own")
        elif kind in OPERATORS_OF:
            return self._recorded(kind, func, args, kwargs)
        elif kind in _COMPOSITES and func._overloadname != "out" and tensors[0].device.type == self._device:
            with self:
                return func.decompose(*args, **kwargs)
        elif func.namespace not in _OPAQUE_NAMESPACES and tensors:
            return self._entered(kind, func, tensors, args, kwargs)
        elif not func.is_view or kind in _COMPOSITES:
            self._trace.skip(kind, "not modelled")
        return func(*args, **kwargs)

    def _entered(self, kind: str, func: Any, tensors: list[Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Run a library's operator with the mode on."""
        keys, before = torch._C._dispatch_keys(tensors[0]), self._seen
        for tensor in tensors[1:]:
            keys |= torch._C._dispatch_keys(tensor)
        with ExitStack() as stack:
            # A mode switches off autocast and lazy negation, which the kernel has unless its own rule took them away.
            if not any(map(func.has_kernel_for_dispatch_key, _AUTOCAST_KEYS)):
                stack.enter_context(torch.overrides.enable_reentrant_dispatch())
                stack.enter_context(torch._C._AutoDispatchBelowAutograd())
            stack.enter_context(self)
            below = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.Python)
            result = func.redispatch(keys & below, *args, **kwargs)
        if self._seen == before:
            self._trace.skip(kind, "not modelled")
        return result

    def _recorded(self, kind: str, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        call, name = None, kind
        with self._counting_failure(kind):
            defaults = {each.name: each.default_value for each in func._schema.arguments}
            given = defaults | dict(zip(defaults, args, strict=False)) | dict(kwargs)
            if kind not in FUNCTIONS:
                aten_calls.require_device(self._device, given)
            self._seen += 1
            path = self._modules.current()
            name = ".".join(filter(None, (f"{self._seen:04}", path, kind)))
            self._selection.require_op(kind, *OPERATORS_OF[kind])
            self._selection.require_module(path)
            self._selection.require_room(len(self._trace.calls))
            call = self._mapped(kind, given, defaults)
        result = func(*args, **kwargs)
        if call is not None:
            with self._counting_failure(kind):
                call.add_to(self._trace, name, kind, [copied("the result", each) for each in tree_leaves(result)])
        return result

    def _mapped(self, kind: str, given: dict[str, Any], defaults: Mapping[str, Any]) -> NpuCall:
        """With copies of the inputs, which the call may overwrite."""
        if _asked("is_current_stream_capturing"):
            raise InvalidArgument("a graph was being captured, so there were no values; run eagerly")
        chip = self._trace.chip
        if kind in FUNCTIONS:
            modelled = inspect.signature(FUNCTIONS[kind].mapping).parameters
            for name in sorted(given.keys() - modelled.keys()):
                if isinstance(value := given.pop(name), torch.Tensor) or value != defaults[name]:
                    raise InvalidArgument(f"the argument {name} is not modelled")
        else:
            aten_calls.require_judged(kind, chip, given)
            given.pop("out", None)
        tensors = {name: each for name, each in given.items() if isinstance(each, torch.Tensor)}
        given |= {name: copied(name, each) for name, each in tensors.items()}
        call = FUNCTIONS[kind].mapping(chip, **given) if kind in FUNCTIONS else aten_calls.mapped(kind, chip, given)
        self._selection.require_op(kind, call.op)
        has_4_bits = any(each is not None and format_of(each).is_packed for each in call.inputs.values())
        if has_4_bits and any(map(is_nz, tensors.values())):
            raise InvalidArgument("a 4-bit operand in FRACTAL_NZ may come back scrambled")
        return call

    @contextmanager
    def _counting_failure(self, kind: str) -> Iterator[None]:
        """Nothing that the recorder does may raise into the model."""
        try:
            yield
        except InvalidArgument as error:
            self._trace.skip(kind, str(error))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            self._trace.skip(kind, f"it could not be recorded ({cause})", undecided=True)


def _asked(function: str) -> Any:
    """What this function of torch_npu says, or None without torch_npu."""
    return getattr(getattr(torch, "npu", None), function, lambda: None)()


def _warn_of_another_chip(chip: Chip) -> None:
    if (found := _asked("get_soc_version")) not in (None, *soc_versions(chip)):
        warnings.warn(f"the device's SoC version is {found}, which is no {chip.name}; give record a chip", stacklevel=4)
