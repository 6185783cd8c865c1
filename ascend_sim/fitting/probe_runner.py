"""Runs ascend-sim's probes through torch_npu, and saves their results for `ascend-sim fit`.

It needs only torch and torch_npu. A probe that this torch_npu refuses is reported and left out.
"""

from __future__ import annotations

import argparse
import base64
import importlib
import sys
import zlib
from pathlib import Path
from typing import Any

import torch

CHIP = ""
SOC_VERSIONS: list[int] = []
PROBES: list[dict[str, Any]] = []


def argument(value: Any, device: str) -> Any:
    if not isinstance(value, dict):
        return value
    data = bytearray(zlib.decompress(base64.b64decode(value["data"])))
    tensor = torch.frombuffer(data, dtype=torch.uint8).view(getattr(torch, value["dtype"])).reshape(value["shape"])
    return tensor.to(device).T if value["transposed"] else tensor.to(device)


def float_matmul(a: Any, b: Any, bias: Any, hf32: bool) -> Any:
    settings = torch.npu.matmul
    if getattr(settings, "cube_math_type", None) is not None:
        raise RuntimeError("cube_math_type is set")
    settings.allow_hf32 = hf32
    return torch.mm(a, b) if bias is None else torch.addmm(bias, a, b)


def results(torch_npu: Any, probe: dict[str, Any], device: str) -> dict[str, bytes]:
    if probe["needs_overflow"]:
        large = torch.full([1], 70000.0).to(device)
        if not torch_npu.npu_dtype_cast(large, torch.float16).cpu().isinf().all():
            raise RuntimeError("this device's casts saturate")
    function = float_matmul if probe["function"] == "float_matmul" else getattr(torch_npu, probe["function"])
    kwargs = {name: argument(value, device) for name, value in probe["kwargs"].items()}
    returned = function(*(argument(value, device) for value in probe["args"]), **kwargs)
    tensors = returned if isinstance(returned, (tuple, list)) else [returned]
    found = [bytes(tensor.cpu().contiguous().flatten().view(torch.uint8).tolist()) for tensor in tensors]
    if list(map(len, found)) != list(probe["output_bytes"].values()):
        raise RuntimeError(f"it returned {list(map(len, found))} bytes, not {probe['output_bytes']}")
    return {name: found[at] for at, name in enumerate(probe["output_bytes"])}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dumps", type=Path, help="a new or empty folder for the results")
    parser.add_argument("--device", default="npu", help="such as npu:1")
    options = parser.parse_args()
    if options.dumps.exists() and (not options.dumps.is_dir() or any(options.dumps.iterdir())):
        parser.error(f"{options.dumps} is not an empty folder, and fit would take what it holds for this run's")
    try:
        torch_npu = importlib.import_module("torch_npu")
    except ImportError as error:
        parser.error(f"torch_npu could not be imported: {error}")
    if hasattr(torch_npu, "npu") and torch_npu.npu.get_soc_version() not in SOC_VERSIONS:
        parser.error(f"the SoC version is {torch_npu.npu.get_soc_version()}, and these probes are for {CHIP}")
    saved = 0
    for probe in PROBES:
        try:
            outputs = results(torch_npu, probe, options.device)
        except Exception as error:
            print(f"left out {probe['name']}: {type(error).__name__}: {error}".splitlines()[0], file=sys.stderr)
            continue
        (options.dumps / probe["name"]).mkdir(parents=True)
        for name, data in outputs.items():
            (options.dumps / probe["name"] / f"{name}.bin").write_bytes(data)
        saved += 1
    print(f"saved {saved} of {len(PROBES)} probes in {options.dumps}")
    return 0 if saved else 2


if __name__ == "__main__":
    sys.exit(main())
