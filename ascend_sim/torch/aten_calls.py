"""torch's own casts and float matmuls, where the vendor's kernels are known well enough to judge their bits."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.traces.npu.call import NpuCall
from ascend_sim.traces.npu.carriers import uncarried
from ascend_sim.traces.npu.casts import npu_dtype_cast, widened

CASTS, MATMULS = ("aten._to_copy",), ("aten.mm", "aten.matmul", "aten.addmm", "aten.addmm_")
OPERATORS_OF = dict.fromkeys(CASTS, ("cast",)) | dict.fromkeys(MATMULS, ("mmad", "fixpipe"))

# Up to these, no kernel splits K, whatever the number of cores.
_LONGEST_HF32_SUM, _LONGEST_FLOAT32_SUM = 1792, 1024
_TILE, _SHORTEST_SPLIT_SUM = 256, 4096
_KEEP_TYPES, _HF32_MODES = 0, (1, 3)


def require_device(device: str, arguments: Mapping[str, Any]) -> None:
    """Elsewhere, and in a transfer, it is not the vendor's kernel that computes."""
    places = [each.device for each in arguments.values() if isinstance(each, torch.Tensor)]
    if any(place and place.type != device for place in (*places, arguments.get("device"))):
        raise InvalidArgument(f"it did not run wholly on the {device}")


def require_judged(kind: str, chip: Chip, arguments: Mapping[str, Any]) -> None:
    """Refuse, before any tensor is copied, a call whose bits cannot be judged."""
    if kind in CASTS:
        if arguments["dtype"] in (None, arguments["self"].dtype):
            raise InvalidArgument("it only copies")
        return
    a, b, bias = _operands(arguments)
    if not is_arch35(chip):
        raise InvalidArgument(f"the float matmuls of {chip.name} split K by rules that are not public")
    if os.environ.get("VLLM_BATCH_INVARIANT") == "1":
        raise InvalidArgument("VLLM_BATCH_INVARIANT replaces the vendor's kernels")
    types = {each.dtype for each in (a, b, bias) if each is not None} | {arguments.get("out_dtype") or a.dtype}
    if (a.ndim, b.ndim) != (2, 2) or types not in ({torch.float16}, {torch.bfloat16}, {torch.float32}):
        raise InvalidArgument("only 2-D operands of one float type are modelled")
    is_plain = bias is None or bias.shape in ((b.shape[1],), (1, b.shape[1]))
    if not is_plain or arguments.get("alpha", 1) != 1 or arguments.get("beta", 1) != 1:
        raise InvalidArgument("only a bias of [N] or [1, N], with alpha and beta 1, goes into the Cube")
    if a.dtype == torch.float32:
        may_split = len(b) > (_LONGEST_HF32_SUM if _hf32() else _LONGEST_FLOAT32_SUM)
    else:
        may_split = _may_split_16_bits(len(a), *b.shape)
    if may_split or len(b) < 2:
        raise InvalidArgument("the order of summation is not known: K is 1, or long enough to be split")


def _may_split_16_bits(m: int, k: int, n: int) -> bool:
    """Whether the 950 would split K with any number of Cube cores."""
    tiles, padded_k = math.ceil(m / _TILE) * math.ceil(n / _TILE), math.ceil(k / _TILE) * _TILE
    if padded_k >= max(_SHORTEST_SPLIT_SUM, _TILE * tiles):
        return True
    if m % _TILE or n % _TILE or k < _SHORTEST_SPLIT_SUM:
        return False
    return any(0 < tiles % cores <= cores / 2 for cores in range(1, min(tiles, k // 64) + 1))


def mapped(kind: str, chip: Chip, arguments: Mapping[str, Any]) -> NpuCall:
    if kind in CASTS:
        call = npu_dtype_cast(chip, arguments["self"], arguments["dtype"])
        return replace(call, unconfirmed="Tensor.to is assumed to run the kernel of npu_dtype_cast")
    left, right, bias = _operands(arguments)
    a, b = uncarried("a", left), uncarried("b", right)
    inputs = {"a": a, "b": b, "bias": None if bias is None else widened(chip, uncarried("bias", bias)).ravel()}
    unconfirmed = "that the kernel's tiles cut K only between the Cube's blocks is assumed"
    if format_of(a) == FLOAT32:
        return NpuCall("mmad", inputs, {"hf32": _hf32()}, unconfirmed)
    (sums,) = NpuCall("mmad", inputs, {}).bound(chip).results(None)
    return NpuCall("fixpipe", {"acc": sums}, {"dtype": format_of(a)}, f"acc is the model's sum, and {unconfirmed}")


def _operands(arguments: Mapping[str, Any]) -> tuple[Any, Any, Any]:
    if "mat1" in arguments:
        return arguments["mat1"], arguments["mat2"], arguments["self"]
    return arguments["self"], arguments["mat2" if "mat2" in arguments else "other"], None


def _hf32() -> str | None:
    """The precision of float32 products is global state, so it is read at each call."""
    settings = getattr(getattr(torch, "npu", None), "matmul", None)
    chosen = getattr(settings, "cube_math_type", None)
    if chosen is None:
        return "round" if getattr(settings, "allow_hf32", False) else None
    if int(chosen) not in (_KEEP_TYPES, *_HF32_MODES):
        raise InvalidArgument(f"cube_math_type {int(chosen)} is not modelled")
    return "round" if int(chosen) in _HF32_MODES else None
