"""The sources of the C reference, installed as ascend_sim.c_ref for test benches that compile them."""
