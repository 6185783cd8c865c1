"""For each operator, `f(draw, rng, chip)` gives the inputs and attributes of a random valid call."""

ARGUMENTS = {}
