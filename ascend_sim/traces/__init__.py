"""Whole model runs: the calls that a device made, each judged on the inputs that the device gave it."""
