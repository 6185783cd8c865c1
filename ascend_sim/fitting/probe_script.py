"""One file that runs the probes on a board: probe_runner.py, with the calls and their tensors written into it."""

import base64
import zlib
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument, InvalidFile
from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import base_of
from ascend_sim.fitting.probe_calls import invocation_of
from ascend_sim.numbers.dtypes import codes_of, format_of
from ascend_sim.stimulus.probes import Probe
from ascend_sim.traces.npu import soc_versions
from ascend_sim.vectors import bin_file


def require_script_path(path: Path, out: Path) -> None:
    if path.suffix != ".py" or path.resolve().is_relative_to(out.resolve()):
        raise InvalidArgument(f"script is {path}; allowed: a name that ends in .py, outside the set {out}")
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(_runner().splitlines()[0].encode())):
        raise InvalidFile(f"{path}: `probe` did not write it, so it is not replaced; choose another name")


def script_of(probes: Iterable[Probe], chip: Chip) -> str:
    base = base_of(chip)
    entries = [
        entry for probe in probes if (entry := _entry(probe.name, probe.op.bind(probe.inputs, probe.attrs, base)))
    ]
    if not entries:
        raise InvalidArgument(f"no call of torch_npu reaches any of these probes on {base.name}, so there is no script")
    head, _, tail = _runner().partition("PROBES: list[dict[str, Any]] = []")
    head = head.replace('CHIP = ""', f"CHIP = {base.name!r}").replace("] = []", f"] = {list(soc_versions(base))}")
    return "".join([head, "PROBES = [\n", *(f"    {entry!r},\n" for entry in entries), "]", tail])


def _runner() -> str:
    return (files("ascend_sim.fitting") / "probe_runner.py").read_text(encoding="utf-8")


def _entry(name: str, probe: Call[Any]) -> dict[str, Any] | None:
    if (invocation := invocation_of(probe)) is None:
        return None
    return {
        "name": name,
        "function": invocation.function,
        # The cast kernel leaves saturation as it finds it.
        "needs_overflow": invocation.function == "npu_dtype_cast",
        "output_bytes": {name: bin_file.length_of(*output) for name, output in probe.outputs.items()},
        "args": [_literal(value) for value in invocation.args],
        "kwargs": {name: _literal(value) for name, value in invocation.kwargs.items()},
    }


def _literal(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    is_transposed = value.strides[-1] != value.itemsize
    stored, fmt = value.T if is_transposed else value, format_of(value)
    data = base64.b64encode(zlib.compress(b"".join(bin_file.encode(codes_of(stored), fmt)))).decode()
    return {"dtype": fmt.name, "shape": list(stored.shape), "transposed": is_transposed, "data": data}
