"""Stands in for your device or simulation: runs the cast cases of a set, and saves DUMPS/CASE/y.bin.

python examples/device.py SET DUMPS [--bug]
"""

import argparse
from pathlib import Path

import ascend_sim as sim


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the cast cases of a set.")
    parser.add_argument("vector_set")
    parser.add_argument("dumps", type=Path)
    parser.add_argument("--bug", action="store_true", help="never saturate")
    arguments = parser.parse_args()
    for case in sim.open_set(arguments.vector_set).select(op="cast"):
        attrs = case.attrs | ({"saturate": False} if arguments.bug else {})
        y = sim.cast(**case.inputs, **attrs)  # drive your hardware here
        (arguments.dumps / case.name).mkdir(parents=True, exist_ok=True)
        y.tofile(arguments.dumps / case.name / "y.bin")


if __name__ == "__main__":
    main()
