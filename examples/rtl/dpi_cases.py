"""Lists a set's cases for dpi_tb.sv, and makes the folders of its dump.

Usage: python dpi_cases.py SET DUMP > cases.txt
"""

import json
import math
import sys
from pathlib import Path

BLOCKS = {("cast", "float32", "hifloat8"), ("fixpipe", "int32", "float16")}


def main(vector_set: Path, dump: Path) -> None:
    manifest = json.loads((vector_set / "manifest.json").read_text())
    if manifest.get("lanes", 1) != 1:
        sys.exit("the bench reads one element a line: generate the set without --lanes")
    for case in manifest["cases"]:
        name, op, attrs, inputs = case["name"], case["op"], case["attrs"], case["inputs"]
        y, first_input = case["outputs"]["y"], next(iter(inputs.values()))
        if (op, first_input["dtype"], y["dtype"]) not in BLOCKS:
            sys.exit(f"{name}: neither block computes this case")
        words = math.prod(inputs["scale"]["shape"]) if "scale" in inputs else 0
        flags = attrs["round_mode"] == "hybrid", attrs.get("relu", False), attrs["saturate"]
        (dump / name).mkdir(parents=True, exist_ok=True)
        print(name, op, math.prod(y["shape"]), words, *map(int, flags))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
