"""Inputs for cases. The same seed, case name and input name give the same bits on every machine."""
