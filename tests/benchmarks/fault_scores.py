"""The coverage of the bringup suite, beside that of random data in the very same cases and shapes."""

import tempfile
from dataclasses import replace
from pathlib import Path

import ascend_sim as sim
from ascend_sim.case_writing import Settings
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.generate import write_set
from ascend_sim.operators import kit_named
from ascend_sim.specs import load_spec
from ascend_sim.stimulus.defaults import Case
from ascend_sim.stimulus.distributions import Bits


def redrawn(recipe, source_of):
    call = recipe.validate(ASCEND950)
    inputs = {name: replace(tensor, stimulus=source_of(call, name)) for name, tensor in recipe.inputs.items()}
    undefined = {"on_undefined": "x86"} if "on_undefined" in call.op.attribute_help else {}
    return replace(recipe, inputs=inputs, attrs=recipe.attrs | undefined, settled=False)


def main():
    directed = load_spec("bringup", ASCEND950).recipes
    suites = {
        "bringup": directed,
        "default stimulus": [
            redrawn(recipe, lambda call, name: Case(call, {}, kit_named(call.op.name).stimuli).default(name))
            for recipe in directed
        ],
        "random bits": [redrawn(recipe, lambda call, name: Bits()) for recipe in directed],
    }
    for title, recipes in suites.items():
        with tempfile.TemporaryDirectory() as folder:
            measured = sim.coverage(write_set(recipes, Path(folder, "set"), Settings(ASCEND950)).folder)
        bins = [hit for each in measured.operators.values() for hit in each.bins.values()]
        caught = len(measured.faults) - len(measured.missed_faults)
        print(f"{title}: {sum(bins):,} of {len(bins):,} bins, {caught} of {len(measured.faults)} faults")


if __name__ == "__main__":
    main()
